"""`why`: the rules from the open question up to a goal, and what each answer would do."""

import numpy as np

from expertshell.consultation.explain.reasons import reads_of_test, tests_in
from expertshell.consultation.explain.whatif import shifts
from expertshell.consultation.session import Consultation
from expertshell.errors import counted, listing
from expertshell.inference.calculi import Array
from expertshell.inference.effects import Effect
from expertshell.inference.evaluation import Evaluation, standing_rows
from expertshell.inference.network import Answers
from expertshell.inference.reasons import Reason, capped, note, truth
from expertshell.inference.sources.base import belief_source
from expertshell.inference.tables.rows import TableCase
from expertshell.rulebase.base import Variable
from expertshell.syntax.printer import conclusion_text, expression_text
from expertshell.syntax.tree import Rule, Strategy
from expertshell.values.states import Observations

MAX_CHAIN = 5
MAX_ANSWERS = 8
MAX_SHIFTS = 2


def why(consultation: Consultation, question: Variable) -> list[Reason]:
    network, agenda = consultation.network, consultation.agenda
    first_row = network.wiring.inputs[question.key][0]
    path = next((path for path in agenda.paths() if path[-1] == first_row), None)
    naming = [
        each for at in dict.fromkeys(agenda.planner.named_by[question.key]) for each in network.groups[at]
    ]
    live = [effect for effect in naming if agenda.low[effect.row] < agenda.high[effect.row]]
    if path is None:
        readers = f"; it is read by {_titles(naming)}" if naming else ""
        text = f"it cannot change a goal any more, but `questions all` asks everything{readers}"
        return [Reason("belief", f"Why {question.name}", text)]
    guarded = {rows[0]: key for key, rows in network.wiring.inputs.items()}
    chain = belief_source(question).purpose(question)
    for row in reversed(path[:-1]):
        if row in network.effect_at:
            chain.append(_link(consultation, network.effect_at[row]))
        elif row in guarded:
            chain.append(_question_link(consultation, guarded[row], path[path.index(row) + 1]))
    if len(chain) > MAX_CHAIN:
        chain[MAX_CHAIN - 2 : -1] = [note(f"and up through {len(chain) - MAX_CHAIN + 1:,} more rules")]
    on_path = {effect.title for row in path if (effect := network.effect_at.get(row))}
    if others := [effect for effect in live if effect.title not in on_path]:
        chain.append(note(f"it also bears on {_titles(others)}"))
    text = _purpose(consultation, path[0])
    if consultation.base.strategy is Strategy.BEST:
        text += ", and should tell more than any other question"
    return [Reason("belief", f"Why {question.name}", text, chain), _outlook(consultation, question, live)]


def _titles(effects: list[Effect], most: int = 2) -> str:
    return _listed([effect.title for effect in effects], most)


def _listed(titles: list[str], most: int) -> str:
    titles = list(dict.fromkeys(titles))
    return listing(titles) if len(titles) <= most + 1 else counted(len(titles), "rule")


def _purpose(consultation: Consultation, root: int) -> str:
    """What the row is for at which the path to a question starts."""
    network, base = consultation.network, consultation.base
    if effect := network.effect_at.get(root):
        return f"it bears on the goal `{base.variables[effect.fact[0]].name}`"
    for goal in base.goals:
        if root in standing_rows(network, goal):
            return f"it bears on the goal `{goal.name}`"
    if root in network.wiring.refusals:
        refusal = base.refusals[network.wiring.refusals.index(root)]
        return f"the answers are refused when {expression_text(refusal.condition)}"
    return "a refusal would show it" if root in consultation.planner.refusal_rows else "the advice shows it"


def _question_link(consultation: Consultation, key: str, read_row: int) -> Reason:
    name = consultation.base.variables[key].name
    if read_row in consultation.planner.shown_by[key]:
        return note(f"the question about {name} shows it")
    return note(f"that decides whether {name} is asked")


def _link(consultation: Consultation, effect: Effect) -> Reason:
    agenda = consultation.agenda
    clause = effect.clauses[0]
    if not isinstance(effect.origin, Rule) or effect.conclusion is None:
        columns = consultation.network.effects_beside(effect)
        leading = sorted(columns, key=lambda each: -(agenda.running.belief(each.fact) or 0))[:4]
        choices = consultation.base.variables[effect.fact[0]].choices
        chances = ", ".join(f"{each.factors[0]:g} with {choices[each.fact[1]]}" for each in leading)
        return Reason(
            "rule", effect.title, f"the chance of {expression_text(clause.expression)} is {chances}"
        )
    if case := TableCase.of(clause, agenda.running.values):
        left = counted(len(case.possible_rows()), "row")
        return Reason(
            "rule", effect.title, f"concludes {case.lookup.output.name.text}, with {left} still possible"
        )
    known, unsettled = [], []
    for test in tests_in(clause):
        text = expression_text(test.expression)
        if agenda.low[test.row] < agenda.high[test.row] and reads_of_test(test.expression):
            unsettled.append(text)
        else:
            certainty = float(agenda.final.values[test.row])
            known.append(text if certainty == 1 else f"{text} ({truth(certainty)})")
    parts = (
        [Reason("because", "", agenda.running.filled(effect.origin.because))] if effect.origin.because else []
    )
    parts += [
        Reason("condition", name, _first_few(texts))
        for name, texts in (("known", known), ("open", unsettled))
        if texts
    ]
    drawn = conclusion_text(effect.conclusion) + effect.weights_text()
    return Reason("rule", effect.title, f"if {expression_text(clause.expression)} then {drawn}", parts)


def _holds(effect: Effect, values: Array) -> bool:
    """Whether its condition is true. For a decision table, it must also be known which row counts."""
    if values[effect.clauses[0].row] <= 0:
        return False
    case = TableCase.of(effect.clauses[0], values)
    return case is None or bool(case.holding) or len(case.counting_rows()) == 1


def _first_few(texts: list[str]) -> str:
    return ", ".join(texts if len(texts) <= MAX_ANSWERS else [*texts[:MAX_ANSWERS], "…"])


def _is_refused_at_once(consultation: Consultation, answers: Answers) -> bool:
    """Unlike a refusal that would wait for further answers."""
    return bool(consultation.network.is_refused(consultation.planner.plan(answers, finished=False).low))


def _outlook(consultation: Consultation, question: Variable, live: list[Effect]) -> Reason:
    network, final = consultation.network, consultation.agenda.final
    tried = consultation.alternatives.typical(question, slice(MAX_ANSWERS + 1))
    values = network.run(network.vary(consultation.answers, [{question.key: answer} for answer in tried]))
    rules = [effect for effect in live if isinstance(effect.origin, Rule)]
    threshold = consultation.base.threshold
    # What a fallback would give with the rest unknown says nothing about this question.
    fallbacks = {
        consultation.base.label(effect.fact) for effect in network.wiring.effects if effect.reads_own_fact
    }
    lines = []
    for answer, case in zip(tried, np.ascontiguousarray(values.T), strict=True):
        held = [each for each in rules if _holds(each, case)]
        fired = [each for each in held if each.fires(case[each.clauses[0].row], threshold)]
        failed = [
            each
            for each in rules
            if not each.clauses[0].lookup and case[each.clauses[0].row] < 0 and not each.is_supplementary
        ]
        then = Evaluation(network, case, {**consultation.answers, question.key: answer})
        if network.is_refused(case) and _is_refused_at_once(consultation, then.answers):
            lines.append(Reason("condition", answer.text, "is refused"))
            continue
        moved = [shift for shift in shifts(final, then) if shift.name not in fallbacks]
        steps = []
        if summary := belief_source(question).summary(then, question):
            steps.append(summary)
            moved = [shift for shift in moved if shift.name not in map(network.base.label, question.facts)]
        if fired:
            titles = [each.title_for(each.clauses[0], case) for each in fired]
            steps.append(f"fires {_listed(titles, 1)}")
        steps += [str(shift) for shift in moved[:MAX_SHIFTS]]
        steps += [f"rules out {_titles(failed, 1)}"] if failed and not moved else []
        lines.append(Reason("condition", answer.text, "; ".join(steps) or "settles nothing by itself"))
    lines += [note("")] * (consultation.alternatives.count(question) - len(tried))
    some = "some answers" if isinstance(question.type, Observations) else "each answer"
    return Reason(
        "belief", f"What {some} would do", "with the rest unknown", capped(lines, MAX_ANSWERS, "answers")
    )
