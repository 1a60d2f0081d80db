"""`whynot`: each rule for a conclusion, and the clause that stopped it."""

from expertshell.consultation.explain.firings import firings, has_fired, strength, worth_showing
from expertshell.consultation.explain.how import how
from expertshell.consultation.explain.reasons import (
    concluded_in,
    is_answered,
    reads_of_test,
    sources_of,
    standing,
    tests_in,
)
from expertshell.consultation.outcome import ranked
from expertshell.consultation.session import Consultation
from expertshell.errors import listing
from expertshell.files.numbers import short
from expertshell.inference.calculi import ROUNDING
from expertshell.inference.effects import Effect
from expertshell.inference.expressions import Clause
from expertshell.inference.reasons import Reason, capped, note, truth
from expertshell.inference.sources.conclusions import Odds
from expertshell.inference.sources.hypotheses import Likelihood
from expertshell.inference.tables.rows import TableCase
from expertshell.rulebase.base import Fact
from expertshell.rulebase.dependencies import Way
from expertshell.syntax.printer import expression_text
from expertshell.syntax.tree import Expression, Junction, Not

MAX_DEPTH = 2
MAX_RULES = 12
MAX_BLOCKERS = 3


class _Inquiry:
    def __init__(self, consultation: Consultation, whole: bool) -> None:
        self.consultation = consultation
        self.agenda = consultation.agenda
        self.base = consultation.base
        self.whole = whole
        self._seen: set[Fact] = set()

    def explain(self, fact: Fact) -> Reason:
        variable = self.base.variables[fact[0]]
        has_effects = variable.source.is_concluded or self.consultation.network.wiring.effects_on[fact]
        if not has_effects or is_answered(self.consultation, variable):
            return how(self.consultation, [fact])[0]
        text = standing(self.consultation, fact)
        verdicts = self.agenda.running.verdicts(variable)
        if leading := [
            variable.choices[each.fact[1]]
            for each in verdicts
            if len(variable.facts) > 1 and each.fact != fact
        ]:
            text += f"; {listing(leading, most=3)} {'leads' if len(leading) == 1 else 'lead'}"
        figures = {"belief": self.agenda.running.belief(fact)}
        return Reason("belief", self.base.label(fact), text, self._rules(fact, 0), figures)

    def _rules(self, fact: Fact, depth: int) -> list[Reason]:
        self._seen.add(fact)
        effects = worth_showing(self.agenda, fact)
        most = len(effects) if self.whole and not depth else MAX_BLOCKERS if depth else MAX_RULES
        # What speaks against comes first, then what came nearest to firing.
        values = self.agenda.running.values
        telling = sorted(
            effects,
            key=lambda each: (
                min(strength(self.agenda, each), 0) if each.is_weight else 0,
                -values[each.clauses[0].row],
            ),
        )
        shown = sorted(telling[:most], key=lambda effect: effect.row)
        fired = [effect for effect in shown if has_fired(self.agenda, effect)]
        steps = dict(
            zip(
                (effect.row for effect in fired),
                firings(self.agenda, fact, fired) if fired else (),
                strict=True,
            )
        )
        reasons = []
        for effect in shown:
            step = steps.get(effect.row)
            if isinstance(effect, Likelihood) and step:
                side = "speaks against it" if step.gives < 1 else "speaks for it"
                reasons.append(
                    Reason(
                        "rule", step.rule, f"{side}: {short(step.gives)} times as likely with it as overall"
                    )
                )
            elif step and step.certainty > 0:
                side = "fired against it" if strength(self.agenda, effect) < 0 else "fired"
                reasons.append(Reason("rule", step.rule, f"{side}: {step.arithmetic}"))
            elif (case := TableCase.of(effect.clauses[0], values)) and not self.agenda.waiting[effect.row]:
                reasons += [self._stopped_row(case, row, depth) for row in case.nearest_rows(MAX_BLOCKERS)]
            else:
                reasons.append(self._stopped(effect, f": {step.arithmetic}" if step else "", depth))
        if len(effects) > len(shown):
            hint = "" if depth else " (`whynot --all` lists them)"
            reasons.append(note(f"and {len(effects) - len(shown):,} more rules{hint}"))
        return reasons or [note("no rule concludes it")]

    def _stopped_row(self, case: TableCase, row: int, depth: int) -> Reason:
        """A row of a decision table, with the cells that fail or else the row that counts instead."""
        table = case.table
        cells = [
            (test.condition(column.header), case.certainty(row, column))
            for column, test in table.tests_of(row)
        ]
        failed = [cell for cell in cells if cell[1] < 0] or [cell for cell in cells if cell[1] == 0]
        if failed:
            return Reason(
                "rule", table.row_title(row), "is stopped by", [self._test(*cell, depth) for cell in failed]
            )
        others = [each for each in case.possible_rows() if each != row]
        rival = table.row_title(others[0]) if others else "another row"
        text = (
            f"gives way to {rival}"
            if len(others) <= 1 and case.holding
            else "counts only if no other row does"
        )
        return Reason("rule", table.row_title(row), text)

    def _stopped(self, effect: Effect, arithmetic: str, depth: int) -> Reason:
        clause = effect.clauses[0]
        title = effect.title if clause.lookup else effect.title_for(clause, self.agenda.running.values)
        certainty = float(self.agenda.running.values[clause.row])
        if self.agenda.waiting[effect.row] and (certainty >= 0 or isinstance(effect, Odds)):
            pending = dict.fromkeys(
                read.name.key for read in effect.reads if read.name.key in self.agenda.needed
            )
            return Reason(
                "rule", title, f"waits for {listing(self.base.variables[key].name for key in pending)}"
            )
        blockers = self._blockers(clause, True)
        tests = [
            self._test(
                test.expression,
                float(self.agenda.running.values[test.row]),
                depth if place < MAX_BLOCKERS else MAX_DEPTH,
            )
            for place, test in enumerate(blockers)
        ]
        text = f"does not hold{arithmetic}" if arithmetic else "is stopped by"
        return Reason("rule", title, text, capped(tests, MAX_BLOCKERS, "tests"), {"certainty": certainty})

    def _blockers(self, clause: Clause, wanted: bool) -> list[Clause]:
        """The tests that keep a condition from being true or, if that is not wanted, from being false."""
        if list(tests_in(clause)) == [clause]:
            return [clause]
        if isinstance(clause.expression, Not):
            return self._blockers(clause.parts[0], not wanted)
        assert isinstance(clause.expression, Junction)
        values, operator = self.agenda.running.values, clause.expression.operator
        if operator == "unless":
            level = self.base.threshold + ROUNDING
            exceptions = [part for part in clause.parts[1:] if values[part.row] > level]
            if wanted and (exceptions or values[clause.parts[0].row] > level):
                return self._blockers((exceptions or clause.parts[1:])[0], False)
            return self._blockers(clause.parts[0], wanted)
        if (operator == "and") == wanted:
            return self._blockers(
                next(part for part in clause.parts if values[part.row] == values[clause.row]), wanted
            )
        return [test for part in clause.parts for test in self._blockers(part, wanted)]

    def _test(self, test: Expression, certainty: float, depth: int) -> Reason:
        reads = reads_of_test(test)
        text = truth(certainty) + sources_of(self.consultation, reads)
        if 0 < certainty <= self.base.threshold + ROUNDING:
            text += f", not above the threshold of {short(self.base.threshold)}"
        facts = concluded_in(self.consultation, reads)
        parts: list[Reason] = []
        if reads and reads[0].way is Way.KNOWN:
            if certainty == 0:
                text += ", until more is answered"
        elif reads and (reads[0].way is Way.BELIEF or self.base.variables[reads[0].name.key].type.is_scalar):
            parts = [
                Reason("belief", self.base.label(fact), standing(self.consultation, fact)) for fact in facts
            ]
        elif facts and depth < MAX_DEPTH and facts[0] not in self._seen and len(self._seen) < MAX_RULES:
            parts = (
                self._rules(facts[0], depth + 1)
                if self.base.variables[facts[0][0]].source.is_concluded
                else []
            )
        return Reason("condition", expression_text(test), text, parts, {"certainty": certainty})


def whynot(consultation: Consultation, facts: list[Fact], whole: bool = False) -> list[Reason]:
    return [_Inquiry(consultation, whole).explain(fact) for fact in facts]


def facts_to_query(consultation: Consultation, text: str) -> list[Fact]:
    """The facts that a user names, or else the runners-up."""
    base, running = consultation.base, consultation.agenda.running
    leading = {each.fact for goal in base.goals for each in running.verdicts(goal) if not each.denied}
    others = [fact for goal in base.goals for fact in goal.facts if fact not in leading]
    return ranked(running, base.facts_named(text) if text else others or leading)
