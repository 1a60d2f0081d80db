"""`questions best`: the needed question that is expected to tell most about the goals.

Each answer to each question is evaluated as a case. What it tells is the relative entropy between the
beliefs after and before, which for a `hypotheses` table averages to the expected fall in entropy. An answer
may only rule things out without moving a belief yet, so narrowing a conclusion's bounds counts too.
"""

from collections import Counter, defaultdict

import numpy as np

from expertshell.consultation.agenda import Agenda, Planner
from expertshell.consultation.alternatives import Alternatives
from expertshell.inference.calculi import Array
from expertshell.inference.effects import Effect
from expertshell.inference.network import Answers, Network
from expertshell.inference.sources.hypotheses import HypothesesTables
from expertshell.rulebase.base import Fact
from expertshell.rulebase.dependencies import Way
from expertshell.syntax.tree import Calculus
from expertshell.values.base import Answer

# Rows × cases for one choice of question. Past it, the questions that most rules name are compared,
# and a question with more answers than that is judged by a sample of them.
MAX_CELLS = 4_000_000
_FEWEST_ANSWERS = 8
_NARROWING = 0.5
_TINY = 1e-12


def best_question(planner: Planner, alternatives: Alternatives, agenda: Agenda, answers: Answers) -> str:
    """The key of the ready question with the highest expected information about the goals."""
    network = planner.network
    askable = network.wiring.askable
    # A question that other answers could still take off the agenda waits its turn.
    first, *others = agenda.in_order(agenda.ready)
    others = [key for key in others if key not in askable or agenda.low[askable[key]] > 0]
    # So does one that shows a name which is still to be asked for.
    is_open = agenda.low < agenda.high
    keys = [first, *(key for key in others if not any(is_open[row] for row in planner.shown_by[key]))]
    facts = _goal_facts(network, agenda)
    if len(keys) == 1 or not facts:
        return keys[0]
    trials: dict[str, list[Answer]] = {}
    room = most = max(MAX_CELLS // len(network.blank), _FEWEST_ANSWERS)
    for key in sorted(keys, key=lambda key: -len(planner.named_by[key])):
        question = network.base.variables[key]
        trials[key] = alternatives.typical(
            question, slice(0, None, -(-alternatives.count(question) // most) or 1)
        )
        if (room := room - len(trials[key])) <= 0:
            break
    changes = [{key: answer} for key, tried in trials.items() for answer in tried]
    findings = _findings_by_question(network)
    outcomes = sorted(
        {clause.row for key in trials for effects in findings[key] for clause in effects[0].clauses}
    )
    chunks = [changes[start : start + network.chunk] for start in range(0, len(changes), network.chunk)]
    results = np.concatenate(
        [_evaluate_changes(network, agenda, answers, chunk, facts, outcomes) for chunk in chunks], axis=1
    )
    certainties = dict(zip(outcomes, results[2:], strict=True))

    scores = {}
    start = 0
    for key, tried in trials.items():
        cases = slice(start, start := start + len(tried))
        information, moved = results[:2, cases]
        if findings[key]:
            chances = _predicted(agenda, findings[key], certainties, cases)
        elif network.base.calculus is Calculus.BAYES and len(tried) == 2 and moved.all():
            chances = 1 / moved  # at which the two answers' beliefs average to the present one
        else:
            chances = np.ones(len(tried))
        scores[key] = round(float(information @ chances / max(chances.sum(), _TINY)), 12)
    return max(keys, key=lambda key: scores.get(key, -1))


def _goal_facts(network: Network, agenda: Agenda) -> list[Fact]:
    """The facts whose beliefs matter: the values of the goals, and those that their decisions weigh."""
    base = network.base
    wanted = {goal.key for goal in agenda.goals}
    decisions = [goal for goal in agenda.goals if goal.source.is_decision]
    reads = [read for goal in decisions for read in base.dependencies.declared_reads[goal.key]]
    weighed = {read.name.key for read in reads if read.way is Way.BELIEF}
    variables = [base.variables[key] for key in sorted(wanted | weighed)]
    return [
        fact
        for variable in variables
        if not variable.type.is_scalar and not variable.source.is_decision
        for fact in variable.facts
    ]


def _evaluate_changes(
    network: Network,
    agenda: Agenda,
    answers: Answers,
    changes: list[dict[str, Answer]],
    facts: list[Fact],
    kept: list[int],
) -> Array:
    """Evaluate each change, which is one further answer, and return a column for each.

    Row 0 is the information gained, and row 1 how far the beliefs move in total. The remaining rows are the
    values of the network's rows in `kept`.
    """
    base = network.base
    rows = np.array([network.wiring.belief[fact] for fact in facts])
    ruled = np.array([not isinstance(base.variables[name].source, HypothesesTables) for name, _ in facts])
    floor = np.array([[-1.0 if base.probability_prior(fact) is None else 0.0] for fact in facts])

    def chance(values: Array) -> Array:
        scaled: Array = (values[rows].reshape(len(rows), -1) - floor) / (1 - floor)
        return np.nan_to_num(scaled, copy=False, nan=0.5).clip(_TINY, 1 - _TINY)

    cases = network.vary(answers, changes)
    information = np.zeros(len(changes))
    if ruled.any():
        open_rows = np.repeat(agenda.open_rows[:, None], len(changes), axis=1)
        for column, (key,) in enumerate(changes):
            open_rows[network.wiring.inputs[key], column] = False
        low, high = network.bound(cases, open_rows)
        narrowed = chance(agenda.high) - chance(agenda.low) - chance(high) + chance(low)
        information += _NARROWING * narrowed[ruled].sum(axis=0)
    values = network.run(cases)
    before, after = chance(agenda.final.values), chance(values)
    information += (after * np.log(after / before)).sum(axis=0)
    information += ((1 - after) * np.log((1 - after) / (1 - before)))[ruled].sum(axis=0)
    return np.vstack([information, np.abs(after - before).sum(axis=0), values[kept]])


def _findings_by_question(network: Network) -> dict[str, list[tuple[Effect, ...]]]:
    """The findings of tables that read one name alone; each has an effect for each column."""
    found = defaultdict(list)
    for table in network.base.tables:
        columns = [network.wiring.effects_on[fact] for fact in network.base.variables[table.name.key].facts]
        for effects in zip(*columns, strict=True):
            if len(names := {read.name.key for read in effects[0].reads}) == 1:
                found[names.pop()].append(effects)
    return found


def _predicted(
    agenda: Agenda, findings: list[tuple[Effect, ...]], certainties: dict[int, Array], cases: slice
) -> Array:
    """How likely each answer is, by the likelihoods and present beliefs of the first table that reads it."""
    findings = [effects for effects in findings if effects[0].origin is findings[0][0].origin]
    held = [
        np.argmax([certainties[clause.row][cases] for clause in effects[0].clauses], axis=0)
        for effects in findings
    ]
    joint = np.array([[agenda.final.belief(effect.fact) or 0.0] for effect in findings[0]])
    for effects, outcome in zip(findings, held, strict=True):
        joint = joint * np.array([effect.factors for effect in effects])[:, outcome]
    # Answers that the table cannot tell apart share their outcome's chance.
    alike = list(zip(*held, strict=True))
    counts = Counter(alike)
    chances: Array = joint.sum(axis=0) / [counts[each] for each in alike]
    return chances
