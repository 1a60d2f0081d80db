"""Rules that cannot do what they say: they never fire, never pass the threshold, or pull only one way."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from expertshell.authoring.checks.logic import FALSE, TRUE, Logic, Requirement
from expertshell.authoring.checks.places import extent, place_in_table, place_of
from expertshell.errors import Span
from expertshell.inference.calculi import ROUNDING
from expertshell.inference.effects import Effect
from expertshell.inference.sources.conclusions import Odds
from expertshell.rulebase.base import Fact, RuleBase
from expertshell.syntax.faults import Faults
from expertshell.syntax.tree import Expression, Is, Junction, Not, Rule, Word


def check_sides(base: RuleBase, faults: Faults) -> None:
    """Warn of a rule whose LS and LN are both above 1, or both below 1."""
    for rule in base.rules:
        for branch in rule.branches:
            for conclusion in branch.conclusions:
                ls, ln = conclusion.weights[:2]
                if ls is None or ln is None or not (min(ls, ln) > 1 or max(ls, ln) < 1):
                    continue
                side, way, other = ("above", "for", "below") if ls > 1 else ("below", "against", "above")
                faults.add(
                    "same-side",
                    rule.span,
                    place_in_table(rule) if rule.heading else extent(branch.condition or conclusion.name),
                    f"LS {ls:g} and LN {ln:g} are both {side} 1, so the rule speaks {way} its conclusion"
                    " whether this is true or false",
                    f"with LS {side} 1, LN lies {other} 1; leave LN out if a false condition says nothing",
                )


def check_firing(logic: Logic, faults: Faults) -> list[Effect]:
    """Warn of rules that never fire. Return the effects that can, in the order of the file."""
    return _Firing(logic, faults).check()


def _name_tests(expression: Expression | None, negated: bool = False) -> Iterator[tuple[Word | Is, bool]]:
    """Yield each test of a name in a condition, and whether it stands under `not`."""
    if isinstance(expression, Word | Is):
        yield expression, negated
    elif isinstance(expression, Not):
        yield from _name_tests(expression.operand, not negated)
    elif isinstance(expression, Junction):
        for place, operand in enumerate(expression.operands):
            yield from _name_tests(operand, negated and not (place and expression.operator == "unless"))


class _Firing:
    """Finds rules that never fire, questions that are never asked and goals that are never believed."""

    def __init__(self, logic: Logic, faults: Faults) -> None:
        self.logic, self.faults = logic, faults
        self.base, self.wiring = logic.base, logic.network.wiring
        # Facts that cannot be believed because a rule never fires. Only that first rule is reported.
        self.unprovable: set[Fact] = set()

    def check(self) -> list[Effect]:
        written = [effect for effect in self.wiring.effects if not effect.is_shared]
        dead = [effect for effect in written if effect.conclusion and not self._fires(effect)]
        lacking = {effect.fact for effect in dead}
        denying = {
            rule.span
            for rule in self.base.rules
            for branch in rule.branches
            if self._check_denials(rule.span, branch.condition, lacking)
        }
        for effect in sorted(dead, key=lambda effect: self.logic.network.step_of[effect.row]):
            tests = ((name, value) for _, name, value in effect.reads)
            if effect.origin.span not in denying and not self._follows(tests):
                self._report(effect)
            if not self.logic.can((self.wiring.value[effect.fact], TRUE), self.logic.level):
                self.unprovable.add(effect.fact)
        self._check_guards(lacking)
        self._check_goals(lacking)
        rows = {effect.row for effect in dead}
        return [effect for effect in written if effect.row not in rows]

    def _fires(self, effect: Effect) -> bool:
        row = effect.clauses[0].row
        if not isinstance(effect, Odds):
            return self.logic.can((row, TRUE), self.logic.level)
        ls, ln, _ = effect.factors
        # A hypothesis that can only fall is never true, and yet the rule acts on it by its LN.
        acts_if_false = ls == 1 or (
            ln != 1 and self.logic.reach((row, TRUE)) <= ROUNDING and self._reads_hypothesis(effect)
        )
        return self.logic.can((row, TRUE)) or (acts_if_false and self.logic.can((row, FALSE)))

    def _reads_hypothesis(self, effect: Effect) -> bool:
        facts = (self.base.variables[name.key].fact(value)[0] for _, name, value in effect.reads)
        return any(self.base.probability_prior(fact) is not None for fact in facts)

    def _follows(self, tests: Iterable[tuple[Word, Word | None]]) -> bool:
        """Whether any of these (name, value) tests reads a fact already found unprovable."""
        variables = self.base.variables
        return any(variables[name.key].fact(value)[0] in self.unprovable for name, value in tests)

    def _check_denials(self, span: Span, condition: Expression | None, lacking: set[Fact]) -> bool:
        """Warn of each `not x` where nothing can make x false. Return whether there was one.

        The facts in `lacking` are skipped, since a rule for them never fires and is reported itself.
        """
        found = False
        for test, negated in _name_tests(condition):
            name, value = test if isinstance(test, Is) else (test, None)
            variable = self.base.variables[name.key]
            if not variable.source.is_concluded or variable.type.is_scalar:
                continue
            fact, denied = variable.fact(value)
            if (
                denied != negated
                and fact not in lacking
                and not self.logic.can((self.wiring.value[fact], FALSE))
            ):
                label, found = self.base.label(fact), True
                message = f"nothing can make `{label}` false, so this test never holds"
                hint = f"write `unless {label}`, which holds while it is unknown; or add a rule against it"
                self.faults.add("never-false", span, extent(test), message, hint)
        return found

    def _report(self, effect: Effect) -> None:
        assert isinstance(effect.origin, Rule)
        requirement = effect.clauses[0].row, TRUE
        if effect.origin.heading and (isinstance(effect, Odds) or not self.logic.can(requirement)):
            return  # the checks of tables tell of rows that never hold
        title = "this branch" if effect.origin.branches[1:] else "this rule"
        if not isinstance(effect, Odds) and self.logic.can(requirement):
            code, hint = "below-threshold", "raise the weights that lead to it, or lower `threshold`"
            message = f"{title} never fires: its condition {self._at_most(requirement)}"
        else:
            code, hint = "never-fires", self._obstacle(requirement)
            message = f"the condition of {title} can never hold"
        self.faults.add(code, effect.origin.span, place_of(effect), message, hint)

    def _at_most(self, requirement: Requirement) -> str:
        return f"reaches {self.logic.reach(requirement):.3g} at most, and must exceed {self.base.threshold:g}"

    @cached_property
    def _fact_at(self) -> dict[int, Fact]:
        return {
            row: fact for fact, row in self.wiring.value.items() if self.base.variables[fact[0]].has(fact)
        }

    def _obstacle(self, requirement: Requirement) -> str:
        """A hint that says why a requirement cannot be met, found by following its impossible parts."""
        logic, seen = self.logic, set()
        while requirement not in seen:
            seen.add(requirement)
            logic.needs_of(requirement)
            if requirement in logic.clashes:
                return self._clash(logic.clashes[requirement], alone=bool(logic.cause(requirement).test))
            fact = self._fact_at.get(requirement[0])
            if fact and fact[0] not in self.base.questions and requirement[1] in (TRUE, FALSE):
                return (
                    f"nothing can make `{self.base.label(fact)}` {'true' if requirement[1] > 0 else 'false'}"
                )
            requirement = next(
                (part for part in logic.cause(requirement).parts if not logic.can(part)), requirement
            )
        return "whatever is answered, it is false or unknown"

    def _clash(self, subject: int, alone: bool) -> str:
        """A hint about a subject with no possible value. `alone` says that a single test is to blame."""
        variable, fact = self.logic.questions.get(subject), self._fact_at.get(subject)
        if variable:
            name = f"`{variable.name}`"
        elif fact:
            name = f"`{self.base.label(fact)}`"
        else:
            name = "one number"
        if not alone:
            return f"it needs values of {name} that exclude each other"
        scale = self.logic.scales.get(subject)
        if scale and scale.quantity.limits and None not in scale.quantity.limits:
            low, high = map(scale.quantity.written, (scale.quantity.low, scale.quantity.high))
            if scale.quantity.decimals != 0:
                return f"{name if variable else 'a belief'} lies between {low} and {high}"
        if scale and variable:
            return f"{name} is {variable.type.wanted}"
        return f"{name} has no other choice"

    def _check_guards(self, lacking: set[Fact]) -> None:
        """Warn of each question whose `when` can never hold."""
        for key, variable in self.base.questions.items():
            question = variable.question
            if not question or not question.guard or variable.source.is_concluded:
                continue
            requirement = self.wiring.askable[key], TRUE
            if self._check_denials(question.span, question.guard, lacking) or self.logic.can(requirement):
                continue
            tests = (
                test if isinstance(test, Is) else (test, None) for test, _ in _name_tests(question.guard)
            )
            if not self._follows(tests):
                message = f"`{variable.name}` is never asked, since its `when` can never hold"
                self.faults.add(
                    "never-fires", question.span, extent(question.guard), message, self._obstacle(requirement)
                )

    def _check_goals(self, lacking: set[Fact]) -> None:
        """Warn of a goal's value whose belief can never pass the threshold.

        Such a value still ranks among the others. So it is reported only if all the goal's values are that
        weak, or if it has advice, which would never be given.
        """
        logic = self.logic
        for goal in self.base.goals:
            if not goal.source.is_concluded or goal.type.is_scalar:
                continue
            requirements = {fact: (self.wiring.value[fact], TRUE) for fact in goal.facts}
            hopeless = all(logic.reach(requirement) <= logic.level for requirement in requirements.values())
            for fact, requirement in requirements.items():
                weak = (
                    ROUNDING < logic.reach(requirement) <= logic.level
                    and self.base.probability_prior(fact) is None
                )
                if weak and fact not in lacking and (hopeless or (fact, False) in self.base.advice):
                    effect = max(self.wiring.effects_on[fact], key=lambda each: logic.high[each.row])
                    assert effect.conclusion
                    message = f"`{self.base.label(fact)}` is never believed: it {self._at_most(requirement)}"
                    hint = "raise its weights, or lower `threshold`"
                    self.faults.add(
                        "below-threshold", effect.origin.span, effect.conclusion.name, message, hint
                    )
