"""`how`: the proof of a belief. A conclusion that many rules read is proved once."""

import math
from collections.abc import Sequence

from expertshell.consultation.explain.firings import (
    Firing,
    firings,
    has_fired,
    outcome_of,
    strength,
    worth_showing,
)
from expertshell.consultation.explain.reasons import (
    concluded_in,
    is_answered,
    is_inapplicable,
    is_worked_out,
    reads_of_test,
    source_of,
    sources_of,
    standing,
    tests_in,
)
from expertshell.consultation.outcome import ranked
from expertshell.consultation.session import Consultation
from expertshell.errors import counted
from expertshell.files.numbers import figure, short
from expertshell.inference.effects import Effect
from expertshell.inference.expressions import Clause
from expertshell.inference.reasons import Reason, capped, note, today_in, truth
from expertshell.inference.sources.base import belief_source
from expertshell.inference.sources.conclusions import Definition, Points
from expertshell.inference.tables.rows import TableCase
from expertshell.rulebase.base import Fact, Variable
from expertshell.rulebase.dependencies import Read, Way
from expertshell.rulebase.reads import reads_of
from expertshell.syntax.printer import conclusion_text, expression_text
from expertshell.syntax.tree import Expression, Junction, Lookup, Not, Rule

MAX_DEPTH = 5
MAX_LINES = 70
MAX_RULES = 5
MAX_TESTS = 6


class Prover:
    """Proves conclusions down to a given depth. `whole` lists every rule and every test."""

    def __init__(self, consultation: Consultation, deepest: int, whole: bool, hints: bool) -> None:
        self.consultation = consultation
        self.agenda = consultation.agenda
        self.base = consultation.base
        self.whole, self.hints = whole, hints
        self._proved: set[Fact] = set()
        self.deepest = deepest
        self.cut_short = False

    def prove(self, fact: Fact, depth: int = 0) -> Reason:
        variable = self.base.variables[fact[0]]
        source, running = belief_source(variable), self.agenda.running
        prior = self.base.probability_prior(fact)
        figures = {"belief": running.belief(fact), "prior": prior}
        line = Reason("belief", self.base.label(fact), standing(self.consultation, fact), (), figures)
        line = source.headline(running, fact, line)
        if not is_worked_out(self.consultation, variable):
            return line._replace(text=f"{line.text} ({source_of(self.consultation, variable)})")
        if fact in self._proved:
            return line._replace(text=f"{line.text} (shown above)")
        if depth >= self.deepest:
            self.cut_short = True
            return line._replace(text=line.text + self._hint(" (`how` goes on from here)"))
        self._proved.add(fact)
        if prior is not None:
            line = line._replace(text=f"{line.text}, from a prior of {short(prior)}")
        return source.explain(_ProofAtDepth(self, depth), fact, line)

    def _hint(self, text: str) -> str:
        return text if self.hints else ""

    def prove_inputs(self, reads: list[Read], depth: int) -> list[Reason]:
        variables = self.base.variables
        facts = dict.fromkeys(variables[read.name.key].fact(read.value)[0] for read in reads)
        return capped([self.prove(fact, depth + 1) for fact in facts], MAX_TESTS, "names")

    def prove_effects(self, fact: Fact, depth: int) -> list[Reason]:
        effects = worth_showing(self.agenda, fact)
        fired = [effect for effect in effects if has_fired(self.agenda, effect)]
        values = self.agenda.running.values
        idle = [effect for effect in fired if effect.is_idle(values)]
        working = [effect for effect in fired if not effect.is_idle(values)]
        if effects and isinstance(effects[0], Definition) and (self.agenda.running.belief(fact) or 0) < 0:
            working = effects  # it is false because they all are
        strongest = sorted(working, key=lambda effect: -abs(strength(self.agenda, effect)))
        most = len(working) if self.whole else MAX_RULES if depth else 2 * MAX_RULES
        shown = sorted(strongest[:most], key=lambda effect: effect.row)
        steps = firings(self.agenda, fact, shown) if shown else []
        shares = _shares([strength(self.agenda, effect) for effect in working])
        share_of = {effect.row: share for effect, share in zip(working, shares, strict=True)}
        reasons = []
        if weaker := len(working) - len(shown):
            text = counted(weaker, "weaker rule") + self._hint(" (`how --all` lists them)")
            together = steps[0].before if shown[0].is_weight else None
            text += "" if together is None else f" → {figure(together)}"
            reasons.append(Reason("note", "", text, (), {"after": together}))
        reasons += [
            self._rule(each, step, share_of[each.row], depth) for each, step in zip(shown, steps, strict=True)
        ]
        if possible := self._still_possible(fact, effects):
            reasons += [self._open_branch(each, depth) for each in possible[:MAX_RULES]]
            if possible[MAX_RULES:]:
                reasons.append(note(f"and {len(possible) - MAX_RULES:,} more that are still possible"))
            return reasons
        waiting = sum(bool(self.agenda.waiting[effect.row]) for effect in effects)
        silent = len(effects) - len(working) - len(idle) - waiting
        counts = {
            "still waiting for an answer": waiting,
            "with a ratio of 1": len(idle),
            "that did not fire": silent,
        }
        noun = effects[0].noun if effects else "rule"
        if (depth == 0 or not reasons) and any(counts.values()):
            others = [f"{counted(count, noun)} {state}" for state, count in counts.items() if count]
            reasons.append(note(", ".join(others) + self._hint("; see `whynot`")))
        return reasons

    def _still_possible(self, fact: Fact, effects: list[Effect]) -> list[Effect]:
        """The undecided rules of a number that has a range, or that has a value although none has fired."""
        running, variable = self.agenda.running, self.base.variables[fact[0]]
        if not variable.type.is_scalar:
            return []
        is_known = running.belief(fact) is not None
        has_fired_rule = any(
            has_fired(self.agenda, effect) or isinstance(effect, Points) for effect in effects
        )
        if not running.range_of(variable) and (not is_known or has_fired_rule):
            return []
        return [each for each in effects if abs(running.values[each.clauses[0].row]) <= self.base.threshold]

    def _open_branch(self, effect: Effect, depth: int) -> Reason:
        assert effect.conclusion
        values = self.agenda.running.values
        if case := TableCase.of(effect.clauses[0], values):
            return Reason("rule", effect.title, "has rows that are still possible", self._rows(case, depth))
        tests = [
            test
            for test in tests_in(effect.clauses[0])
            if values[test.row] == 0 and reads_of_test(test.expression)
        ]
        parts = [self._test(test, depth) for test in tests[-MAX_TESTS:]]
        return Reason("rule", effect.title, f"may still give {conclusion_text(effect.conclusion)}", parts)

    def _rule(self, effect: Effect, firing: Firing, share: float, depth: int) -> Reason:
        values, clause = self.agenda.running.values, outcome_of(self.agenda, effect)
        case, conclusion = TableCase.of(clause, values), effect.stated(values)
        parts = self._rows(case, depth) if case else self._condition(effect, clause, depth)
        if conclusion and conclusion.formula is not None and not isinstance(conclusion.formula, Lookup):
            parts += self.prove_inputs(reads_of(conclusion.formula, numeric=True), depth)
            parts += today_in(self.base, conclusion.formula)
        figures: dict[str, float | None] = {"certainty": firing.certainty, "gives": firing.gives}
        figures |= {"before": firing.before, "after": firing.after}
        if effect.is_weight:
            figures["share"] = share
        return Reason("rule", firing.rule, firing.arithmetic, parts, figures)

    def _rows(self, case: TableCase, depth: int) -> list[Reason]:
        """The cells of the row that counts; or if several may, a line for each with its cells below."""
        table, output, rows = case.table, case.lookup.output, case.counting_rows()
        lines = []
        for row in rows[: None if self.whole else MAX_RULES]:
            cells = [
                self._tested(test.condition(column.header), case.certainty(row, column), depth)
                for column, test in table.tests_of(row)
            ]
            if row == table.tested_rows:
                cells = [note("no other row holds" if len(rows) == 1 else "if no other row holds")]
            if len(rows) == 1:
                return cells
            gives = conclusion_text(output.conclusions[output.cell_of_row[row]])
            lines.append(Reason("rule", table.row_title(row), gives, cells))
        if len(rows) > len(lines):
            lines.append(note(f"and {len(rows) - len(lines):,} more rows"))
        return lines

    def _condition(self, effect: Effect, clause: Clause, depth: int) -> list[Reason]:
        """A rule's `because`, and the tests of its condition."""
        parts = []
        if isinstance(effect.origin, Rule):
            if effect.origin.because:
                parts.append(Reason("because", "", self.agenda.running.filled(effect.origin.because)))
            if not _is_plain(clause) and not effect.is_shared:
                parts.append(note(f"if {expression_text(clause.expression)}"))
        tests = list({test.row: test for test in tests_in(clause)}.values())
        if effect.is_shared:
            tests = [
                test
                for test in tests
                if reads_of_test(test.expression) and not isinstance(test.expression, Not)
            ] or tests
        if isinstance(effect.origin, Rule) or concluded_in(self.consultation, effect.reads):
            hidden = [] if self.whole or len(tests) <= MAX_TESTS + 1 else tests[MAX_TESTS:]
            parts += [self._test(test, depth) for test in tests[: len(tests) - len(hidden)]]
            if hidden:
                parts.append(note(f"and {len(hidden):,} more tests"))
        return parts

    def _test(self, test: Clause, depth: int) -> Reason:
        return self._tested(test.expression, float(self.agenda.running.values[test.row]), depth)

    def _tested(self, expression: Expression, certainty: float, depth: int) -> Reason:
        """One test with its certainty, and the proofs of what it reads."""
        reads = reads_of_test(expression)
        subject, text = (
            expression_text(expression),
            truth(certainty) + sources_of(self.consultation, reads),
        )
        facts = concluded_in(self.consultation, reads)
        if reads and reads[0].way is Way.KNOWN:
            facts = [
                fact
                for fact in facts
                if fact not in self._proved and (self.agenda.running.belief(fact) or 0) > 0
            ]
        proofs = [self.prove(fact, depth + 1) for fact in facts[:MAX_TESTS]]
        if len(proofs) == 1 and proofs[0].subject == subject:
            return proofs[0]._replace(figures={**proofs[0].figures, "certainty": certainty})
        proofs += today_in(self.base, expression)
        return Reason("condition", subject, text, proofs, {"certainty": certainty})


class _ProofAtDepth:
    """The `Proof` that a source gets for a belief this many levels below the first."""

    def __init__(self, prover: Prover, depth: int) -> None:
        self._prover, self._depth = prover, depth
        self.evaluation, self.whole = prover.agenda.running, prover.whole

    def inputs(self, reads: list[Read]) -> list[Reason]:
        return self._prover.prove_inputs(reads, self._depth)

    def effects(self, fact: Fact) -> list[Reason]:
        return self._prover.prove_effects(fact, self._depth)

    def answer(self, variable: Variable) -> tuple[str, str]:
        consultation, text = self._prover.consultation, ""
        if is_answered(consultation, variable):
            text = consultation.answers[variable.key].text
        elif variable.question and variable.question.otherwise and is_inapplicable(consultation, variable):
            text = variable.question.otherwise.text
        return text, source_of(consultation, variable)


def _is_plain(clause: Clause) -> bool:
    """Whether listing a condition's tests says it all, as it does when they are joined by `and`."""
    tests = list(tests_in(clause))
    junction = clause.expression
    return tests == [clause] or (
        isinstance(junction, Junction) and junction.operator == "and" and tests == list(clause.parts)
    )


def _shares(weights: list[float]) -> list[float]:
    """Each weight's part of all the weight, for or against. Certain rules share it all."""
    if any(map(math.isinf, weights)):
        weights = [math.copysign(math.isinf(weight), weight) for weight in weights]
    whole = math.fsum(map(abs, weights))
    return [weight / whole if whole else 0.0 for weight in weights]


def how(
    consultation: Consultation, facts: list[Fact], whole: bool = False, hints: bool = True
) -> list[Reason]:
    """The proofs, to the greatest depth that still fits a screen or two. `hints` point to commands."""
    fitting: list[Reason] = []
    for depth in range(MAX_DEPTH if whole else 1, MAX_DEPTH + 1):
        prover = Prover(consultation, depth, whole, hints)
        proofs = [prover.prove(fact) for fact in facts]
        if fitting and _length(proofs) > MAX_LINES:
            break
        fitting = proofs
        if not prover.cut_short:
            break
    return fitting


def _length(reasons: Sequence[Reason]) -> int:
    return sum(1 + _length(reason.parts) for reason in reasons)


def leading_facts(consultation: Consultation, variables: Sequence[Variable] = ()) -> list[Fact]:
    """What `how` proves when it is given whole names, or none: their leaders and their conflicts."""
    running = consultation.agenda.running
    facts = []
    for variable in variables or consultation.base.goals:
        leading = [verdict.fact for verdict in running.verdicts(variable)]
        leading += [fact for fact in variable.facts if running.in_conflict(fact)]
        facts += leading or sorted(variable.facts, key=lambda fact: -(running.belief(fact) or 0))[:1]
    return sorted(facts, key=lambda fact: -min(running.belief(fact) or 0, 1))[:MAX_RULES]


def facts_to_prove(consultation: Consultation, text: str) -> list[Fact]:
    """The facts that a user names. A name with many values stands for its leader."""
    facts = consultation.base.facts_named(text) if text else ()
    variable = consultation.base.variables[facts[0][0]] if facts else None
    if variable is None or (facts == variable.facts and (len(facts) > 2 or not variable.source.is_concluded)):
        return leading_facts(consultation, [variable] if variable else [])
    return ranked(consultation.agenda.running, facts)
