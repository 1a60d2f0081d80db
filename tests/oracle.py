"""The rule language the slow, obvious way: recursion, plain floats and the textbook formulas.

It takes the parsed statements and shares nothing with the evaluator. Answers map a name to a number,
or to a certainty for each of its values ("" for a yes/no name).
"""

import math
import operator
from functools import reduce

from expertshell.language.rulebase import Origin
from expertshell.language.syntax import Call, Comparison, Is, Junction, Known, Not, Word

SIGNS = {
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}
FUNCTIONS = {
    "+": operator.add,
    "*": operator.mul,
    "/": operator.truediv,
    "^": math.pow,
    "min": min,
    "max": max,
    "abs": abs,
    "sqrt": math.sqrt,
    "log": math.log,
    "exp": math.exp,
    "-": lambda a, b=None: -a if b is None else a - b,
}


def combine(a, b):
    if a >= 0 and b >= 0:
        return a + b - a * b
    if a <= 0 and b <= 0:
        return a + b + a * b
    return (a + b) / (1 - min(abs(a), abs(b)))


def odds(p):
    return math.inf if p >= 1 else p / (1 - p)


def probability(ratio):
    return 1.0 if ratio == math.inf else ratio / (1 + ratio)


def mb_md(p, prior):
    return (p - prior) / (1 - prior) if p > prior else (p - prior) / prior


def towards(prior, certainty):
    return prior + certainty * (1 - prior if certainty > 0 else prior)


def plain_answer(variable, text):
    """The few forms of answer that the tests use, by the table in the manual."""
    if text == "unknown":
        return None
    if variable.type.is_scalar:
        return float(text)
    named = {}
    for part in text.casefold().split(", "):
        choice, _, last = part.rpartition(" ")
        is_sureness = choice and last.replace(".", "").isdigit()
        named[choice if is_sureness else part] = float(last) if is_sureness else 1.0
    if variable.type.keyword == "yes/no":
        return {"": named["yes"] if "yes" in named else -named["no"]}
    other = -1.0 if variable.type.keyword == "any of" else -max(named.values())
    return dict.fromkeys(variable.choices, other) | named


class Oracle:
    def __init__(self, base, answers):
        self.base = base
        self.answers = {key: plain_answer(base.variables[key], text) for key, text in answers.items()}
        self.memo = {}

    def holds(self, certainty):
        return round(certainty, 12) > self.base.threshold

    def fact(self, name, value):
        if self.base.variables[name.key].choices:
            return (name.key, value.key), 1
        return (name.key, ""), -1 if value and value.key == "no" else 1

    def prior(self, fact):
        is_probability = self.base.calculus == "bayes" or self.base.variables[fact[0]].origin is Origin.TABLE
        return self.base.priors.get(fact) if is_probability else None

    def condition(self, test, own=()):
        match test:
            case Word() | Is():
                fact, sign = self.fact(*test) if isinstance(test, Is) else self.fact(test, None)
                return sign * self.certainty(fact, self.belief(fact, fact in own))
            case Not(inner):
                return -self.condition(inner, own)
            case Junction("unless", (first, *exceptions)):
                return (
                    -1
                    if any(self.holds(self.condition(each, own)) for each in exceptions)
                    else self.condition(first, own)
                )
            case Junction(word, parts):
                return (min if word == "and" else max)(self.condition(part, own) for part in parts)
            case Known(name):
                variable = self.base.variables[name.key]
                early = any(fact in own for fact in variable.facts)
                said_none = (
                    "none" in (self.stated(variable) or {}) if variable.type.keyword == "any of" else False
                )
                return 1 if said_none or self.known(variable, lambda fact: self.belief(fact, early)) else -1
            case Comparison(sign, left, right):
                a, b = self.number(left, own), self.number(right, own)
                if a is None or b is None:
                    return 0
                return 1 if SIGNS[sign.key](a, a if math.isclose(a, b, rel_tol=1e-13) else b) else -1

    def known(self, variable, belief_of):
        if variable.type.is_scalar:
            return belief_of((variable.key, "")) is not None
        certainties = [self.certainty(fact, belief_of(fact)) for fact in variable.facts]
        return any(
            self.holds(abs(each) if variable.type.keyword == "yes/no" else each) for each in certainties
        )

    def certainty(self, fact, belief):
        prior = self.prior(fact)
        return 0 if belief is None else belief if prior is None else mb_md(belief, prior)

    def number(self, formula, own=()):
        match formula:
            case Word("NUMBER", text):
                return float(text)
            case Word():
                return self.belief((formula.key, ""), (formula.key, "") in own)
            case Call(Word(key="belief"), (about,)):
                fact, _ = self.fact(*about) if isinstance(about, Is) else self.fact(about, None)
                return self.belief(fact, fact in own)
            case Call(function, arguments):
                numbers = [self.number(argument, own) for argument in arguments]
                try:
                    return None if None in numbers else FUNCTIONS[function.key](*numbers)
                except (ArithmeticError, ValueError):
                    return None

    def barred(self, variable):
        guard = variable.question and variable.question.guard
        if guard is None or self.holds(certainty := self.condition(guard)):
            return False
        read = [
            each
            for each in self.base.questions.values()
            if any(self.reads(guard, fact) for fact in each.facts)
        ]
        return round(certainty, 12) < 0 or any(map(self.barred, read))

    def stated(self, variable):
        """The answer that counts: the given one or, for a name that no rule concludes, its default."""
        if self.barred(variable):
            return None
        given = self.answers.get(variable.key)
        return self.default(variable) if given is None and variable.origin is Origin.ANSWER else given

    def default(self, variable):
        default = variable.question and variable.question.default
        return plain_answer(variable, default.text) if default and not self.barred(variable) else None

    def belief(self, fact, early=False):
        if (fact, early) not in self.memo:
            self.memo[fact, early] = self.work_out(fact, early)
        return self.memo[fact, early]

    def work_out(self, fact, early):
        variable = self.base.variables[fact[0]]
        answer = self.stated(variable)
        if answer is None and variable.origin is Origin.RULES:
            if self.default(variable) is None or self.known(
                variable, lambda each: self.by_rules(each, early)
            ):
                return self.by_rules(fact, early)
            answer = self.default(variable)
        if answer is not None:
            if variable.type.is_scalar:
                return answer
            return answer[fact[1]] if self.prior(fact) is None else towards(self.prior(fact), answer[fact[1]])
        if variable.origin is Origin.LET:
            return self.number(next(let.formula for let in self.base.lets if let.name.key == variable.key))
        if variable.origin is Origin.TABLE:
            return self.by_table(next(table for table in self.base.tables if table.name.key == variable.key))[
                fact[1]
            ]
        if variable.origin is Origin.DECISION:
            utilities = self.utilities(variable)
            return (
                0
                if None in utilities.values()
                else 1
                if math.isclose(utilities[fact[1]], max(utilities.values()))
                else -1
            )
        return None if variable.type.is_scalar else 0

    def reads(self, expression, fact):
        match expression:
            case Word() | Is():
                name, value = expression if isinstance(expression, Is) else (expression, None)
                return name.type != "NUMBER" and self.fact(name, value)[0] == fact
            case Known(name):
                return name.key == fact[0]
            case Not(inner):
                return self.reads(inner, fact)
            case Junction(_, parts) | Call(_, parts):
                return any(self.reads(part, fact) for part in parts)
            case Comparison(_, left, right):
                return self.reads(left, fact) or self.reads(right, fact)
        return False

    def by_rules(self, fact, early):
        variable = self.base.variables[fact[0]]
        drawn, defined = [], variable.question is None
        for rule in self.base.rules:
            conclusions = [each for branch in rule.branches for each in branch.conclusions]
            own = {self.fact(each.name, each.value)[0] for each in conclusions}
            if fact not in own:
                continue
            read = [branch.condition for branch in rule.branches] + [each.formula for each in conclusions]
            skipped = early and any(self.reads(each, fact) for each in read)
            for number, branch in enumerate(rule.branches):
                for conclusion in branch.conclusions:
                    about, sign = self.fact(conclusion.name, conclusion.value)
                    if about != fact:
                        continue
                    sign *= -1 if conclusion.negated else 1
                    defined &= sign > 0 and not conclusion.weights.weighted
                    if not skipped:
                        parts = [-self.condition(each.condition, own) for each in rule.branches[:number]]
                        parts += [self.condition(branch.condition, own)] if branch.condition else []
                        drawn.append((min(parts), sign, conclusion, own))
        if variable.type.is_scalar:
            numbers = [
                self.number(each.formula, own) for certainty, _, each, own in drawn if self.holds(certainty)
            ]
            numbers = [number for number in numbers if number is not None]
            return (
                min(numbers) if numbers and math.isclose(min(numbers), max(numbers), rel_tol=1e-13) else None
            )
        if self.prior(fact) is not None:
            return self.by_odds(self.prior(fact), drawn)
        if defined:
            strongest = max((certainty for certainty, *_ in drawn), default=0)
            return strongest if strongest < 0 or self.holds(strongest) else 0
        results = [
            certainty * sign * self.cf(fact, each.weights)
            for certainty, sign, each, _ in drawn
            if self.holds(certainty)
        ]
        if 1 in results or -1 in results:
            return None if 1 in results and -1 in results else 1 if 1 in results else -1
        return reduce(combine, results, 0)

    def cf(self, fact, weights):
        if weights.cf is not None or not weights.has_ratio:
            return 1 if weights.cf is None else weights.cf
        prior = self.base.priors[fact]
        return mb_md(probability(odds(prior) * (1 if weights.ls is None else weights.ls)), prior)

    def by_odds(self, prior, drawn):
        ratios = []
        for certainty, sign, conclusion, _ in drawn:
            weight = conclusion.weights.ls if certainty >= 0 else conclusion.weights.ln
            far = probability(odds(prior) * (1 if weight is None else weight))
            ratio = odds(far if abs(certainty) == 1 else prior + abs(certainty) * (far - prior)) / odds(prior)
            ratios.append(ratio if sign > 0 else math.inf if ratio == 0 else 1 / ratio)
        return None if 0 in ratios and math.inf in ratios else probability(odds(prior) * math.prod(ratios))

    def by_table(self, table):
        variables = {}
        for number, (test, shares) in enumerate(table.rows):
            one_of = isinstance(test, Is) and self.base.variables[test.name.key]
            one_of = (
                one_of
                and one_of.type.keyword == "one of"
                and (one_of.question or one_of.origin is Origin.TABLE)
            )
            variables.setdefault(test.name.key if one_of else number, []).append(
                (self.condition(test), shares)
            )
        joint = list(table.priors)
        for key, rows in variables.items():
            if isinstance(key, int) or len(rows) < len(self.base.variables[key].choices):
                rest = [
                    max(0, round(1 - sum(column), 15))
                    for column in zip(*(shares for _, shares in rows), strict=True)
                ]
                rows.append((-max(certainty for certainty, _ in rows), rest))
            held = [(certainty, shares) for certainty, shares in rows if certainty > 0]
            unsure = max(0, 1 - sum(certainty for certainty, _ in held))
            moved = [unsure * prior for prior in table.priors]
            for certainty, shares in held:
                after = [prior * share for prior, share in zip(table.priors, shares, strict=True)]
                moved = [
                    was + certainty * now / (sum(after) or 1) for was, now in zip(moved, after, strict=True)
                ]
            joint = [was * now / prior for was, now, prior in zip(joint, moved, table.priors, strict=True)]
        return {
            column.key: share / sum(joint) if sum(joint) else None
            for column, share in zip(table.columns, joint, strict=True)
        }

    def utilities(self, variable):
        decision = next(each for each in self.base.decisions if each.name.key == variable.key)
        chances = []
        for outcome in filter(None, decision.outcomes):
            fact, _ = self.fact(*outcome) if isinstance(outcome, Is) else self.fact(outcome, None)
            belief = self.belief(fact)
            chances.append(
                belief if belief is None or self.prior(fact) else towards(self.base.priors[fact], belief)
            )
        if None in decision.outcomes:
            chances.append(None if None in chances else 1 - sum(chances))
        utilities = {}
        for action, cells in decision.actions:
            numbers = [self.number(cell) for cell in cells]
            utilities[action.key] = (
                None if None in chances + numbers else sum(map(operator.mul, chances, numbers))
            )
        return utilities
