"""The rule language the slow, obvious way: recursion, plain floats and the textbook formulas.

It takes the parsed statements and shares nothing with the evaluator. Answers map a name to a number,
or to a certainty for each of its values ("" for a yes/no name).
"""

import math
import operator
from functools import reduce

from expertshell.inference.sources.formulas import LetFormulas
from expertshell.inference.sources.hypotheses import HypothesesTables
from expertshell.syntax.printer import expression_text
from expertshell.syntax.tree import Call, Comparison, Is, Junction, Known, Not, Word
from tests.oracle_ranges import ANY, Cases, compared, computed, hull, is_belief, point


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
        is_probability = self.base.calculus == "bayes" or isinstance(
            self.base.variables[fact[0]].source, HypothesesTables
        )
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
                return compared(sign.key, self.span(left, own), self.span(right, own))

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
        return point(self.span(formula, own))

    def span(self, formula, own=()):
        """The least and the greatest of a formula; None if it may have no value."""
        if isinstance(formula, Word):
            fact = (formula.key, "")
            return (
                (float(formula.text),) * 2 if formula.type == "NUMBER" else self.range_of(fact, fact in own)
            )
        if is_belief(formula):
            (about,) = formula.arguments
            fact, _ = self.fact(*about) if isinstance(about, Is) else self.fact(about, None)
            belief = self.belief(fact, fact in own)
            return None if belief is None else (belief, belief)
        return computed(formula.function.key, [self.span(argument, own) for argument in formula.arguments])

    def range_of(self, fact, early=False):
        variable = self.base.variables[fact[0]]
        if (answer := self.stated(variable)) is not None:
            return answer, answer
        if variable.question:
            return ANY if self.applies(variable) else None
        if isinstance(variable.source, LetFormulas):
            return self.span(next(let.formula for let in self.base.lets if let.name.key == variable.key))
        branches = self.branches(fact, early)
        if any(each.operator != "=" for _, _, each, _ in branches):
            return reduce(
                lambda total, branch: computed("+", [total, self.points(*branch)]), branches, (0, 0)
            )
        given = [
            self.number(each.formula, own)
            for tests, own, each, _ in branches
            if self.holds(self.all_of(tests, own))
        ]
        if given := [number for number in given if number is not None]:
            return (min(given),) * 2 if math.isclose(min(given), max(given), rel_tol=1e-13) else None
        claims = [(tests, own, expression_text(each.formula)) for tests, own, each, _ in branches]
        if not self.holds(-Cases(self, claims).failure()):
            return None
        return hull(
            [
                self.span(each.formula, own)
                for tests, own, each, _ in branches
                if not self.holds(-self.all_of(tests, own))
            ]
        )

    def points(self, tests, own, conclusion, _):
        points = self.span(conclusion.formula, own)
        points = computed("-", [points]) if conclusion.operator == "-=" else points
        if self.holds(self.all_of(tests, own)):
            return points
        return (
            hull([(0, 0), points])
            if all(self.may_become(test, holds, own) for test, holds in tests)
            else (0, 0)
        )

    def may_become(self, test, is_true, own):
        """Whether a test is true (or false), or hangs on a question that applies and has no answer."""
        if isinstance(test, Not):
            return self.may_become(test.operand, not is_true, own)
        if isinstance(test, Junction) and test.operator != "unless":
            parts = [self.may_become(part, is_true, own) for part in test.operands]
            return all(parts) if (test.operator == "and") == is_true else any(parts)
        if isinstance(test, Word | Is):
            fact, sign = self.fact(*test) if isinstance(test, Is) else self.fact(test, None)
            if branches := self.definition(fact, fact in own):
                wanted = is_true == (sign > 0)
                ways = [
                    (all if wanted else any)(
                        self.may_become(each, holds == wanted, its) for each, holds in tests
                    )
                    for tests, its in branches
                ]
                return any(ways) if wanted else all(ways)
        certainty = self.condition(test, own) * (1 if is_true else -1)
        return self.holds(certainty) or (not self.holds(-certainty) and self.awaits_answer(test))

    def awaits_answer(self, expression):
        for variable in self.base.variables.values():
            if not any(self.reads(expression, fact) for fact in variable.facts):
                continue
            if variable.question and self.stated(variable) is None and not self.barred(variable):
                return True
            behind = [let.formula for let in self.base.lets if let.name.key == variable.key]
            for tests, _, conclusion, _ in (
                each for fact in variable.facts for each in self.branches(fact, True)
            ):
                behind += [conclusion.formula, *(test for test, _ in tests)]
            if any(map(self.awaits_answer, behind)):
                return True
        return False

    def applies(self, variable):
        return variable.question.guard is None or self.holds(self.condition(variable.question.guard))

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
        return self.default(variable) if given is None and not variable.source.is_derived else given

    def default(self, variable):
        default = variable.question and variable.question.default
        return plain_answer(variable, default.text) if default and not self.barred(variable) else None

    def belief(self, fact, early=False):
        if (fact, early) not in self.memo:
            self.memo[fact, early] = self.work_out(fact, early)
        return self.memo[fact, early]

    def work_out(self, fact, early):
        variable = self.base.variables[fact[0]]
        if variable.type.is_scalar:
            return point(self.range_of(fact, early))
        answer = self.stated(variable)
        if answer is None and variable.source.is_concluded:
            if self.default(variable) is None or self.known(
                variable, lambda each: self.by_rules(each, early)
            ):
                return self.by_rules(fact, early)
            answer = self.default(variable)
        if answer is not None:
            return answer[fact[1]] if self.prior(fact) is None else towards(self.prior(fact), answer[fact[1]])
        if isinstance(variable.source, HypothesesTables):
            return self.by_table(next(table for table in self.base.tables if table.name.key == variable.key))[
                fact[1]
            ]
        if variable.source.is_decision:
            utilities = self.utilities(variable)
            return (
                0
                if None in utilities.values()
                else 1
                if math.isclose(utilities[fact[1]], max(utilities.values()))
                else -1
            )
        return 0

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

    def branches(self, fact, early):
        """Each branch that concludes a fact: its tests, its rule's facts, the conclusion, and its rule."""
        found = []
        for rule in self.base.rules:
            own = {self.fact(each.name, each.value)[0] for each in rule.conclusions}
            read = [branch.condition for branch in rule.branches] + [
                each.formula for each in rule.conclusions
            ]
            if fact not in own or (early and any(self.reads(each, fact) for each in read)):
                continue
            for number, (condition, conclusions) in enumerate(rule.branches):
                tests = [(each.condition, False) for each in rule.branches[:number]]
                tests += [(condition, True)] if condition else []
                found += [
                    (tests, own, each, rule)
                    for each in conclusions
                    if self.fact(each.name, each.value)[0] == fact
                ]
        return found

    def all_of(self, tests, own):
        return min(self.condition(test, own) * (1 if holds else -1) for test, holds in tests)

    def sign(self, conclusion):
        return self.fact(conclusion.name, conclusion.value)[1] * (-1 if conclusion.negated else 1)

    def definition(self, fact, early):
        """The branches of a fact that rules without weights define; none for any other fact."""
        variable, conclusions = (
            self.base.variables[fact[0]],
            [each for _, _, each, _ in self.branches(fact, False)],
        )
        if (
            variable.question
            or self.prior(fact)
            or any(self.sign(each) < 0 or each.weights.weighted for each in conclusions)
        ):
            return []
        return [(tests, own) for tests, own, _, _ in self.branches(fact, early)]

    def by_rules(self, fact, early):
        branches = self.branches(fact, early)
        drawn = [(self.all_of(tests, own), self.sign(each), each, own) for tests, own, each, _ in branches]
        # Branches of one rule that draw the same conclusion, of which one must hold.
        for rule, sign in {(id(rule), self.sign(each)) for _, _, each, rule in branches}:
            alike = [
                each
                for each in branches
                if (id(each[3]), self.sign(each[2])) == (rule, sign) and not each[2].weights.weighted
            ]
            if len({len(tests) - tests[-1][1] for tests, *_ in alike}) > 1 and not any(
                self.holds(self.all_of(*each[:2])) for each in alike
            ):
                certainty = -Cases(self, [(tests, own, "") for tests, own, _, _ in alike]).failure()
                drawn += [(certainty, sign, alike[0][2], ())] if self.holds(certainty) else []
        defined = bool(self.definition(fact, False))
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
                and (one_of.question or isinstance(one_of.source, HypothesesTables))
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
