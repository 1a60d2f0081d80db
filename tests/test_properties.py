"""What must hold for any rule base, on random ones."""

import math
from functools import reduce
from itertools import combinations, product
from pathlib import Path

import numpy as np
import pytest
from hypothesis import assume, given, note
from hypothesis import strategies as st

from expertshell.consultation.dialogs import Recorder, read_dialog
from expertshell.consultation.explain.flipping import flip
from expertshell.consultation.explain.how import how
from expertshell.consultation.replay import replay, resume
from expertshell.consultation.session import Consultation
from expertshell.inference.evaluation import Evaluation, evaluate
from expertshell.inference.sources.formulas import LetFormulas
from expertshell.inference.sources.hypotheses import HypothesesTables
from expertshell.inference.sources.rules import IfThenRules
from expertshell.rulebase.answers import parse_answer
from expertshell.rulebase.base import LoadRequest
from expertshell.shell.state import perform
from expertshell.syntax.printer import rule_text
from expertshell.values.base import UNKNOWN
from tests import oracle
from tests.generators import calculi, random_answer, random_answers, random_rules, randoms
from tests.helpers import askable, compiled, consulted, parsed

strategies = st.sampled_from(["needed", "best", "all"])


def setting(random, *options, **shape):
    rules = random_rules(random, **shape)
    network = compiled(rules, *options)
    answers = random_answers(random, network.base)
    note(f"{rules}\n{answers}")
    return rules, network, answers


def close(value):
    return value if value is None else pytest.approx(value, abs=1e-9)


def goal_beliefs(evaluation):
    return {fact: evaluation.belief(fact) for goal in evaluation.network.base.goals for fact in goal.facts}


def leaders(evaluation, goals):
    return [[(each.fact, each.denied) for each in evaluation.verdicts(goal)] for goal in goals]


@given(randoms, calculi)
def test_beliefs_agree_with_the_oracle(random, calculus):
    _, network, answers = setting(random, calculus)
    base = network.base
    for variable in base.variables.values():
        if (
            isinstance(variable.source, IfThenRules | HypothesesTables | LetFormulas)
            and random.random() < 0.15
        ):
            answers[variable.key] = random_answer(random, variable).replace("none", "a")
    note(answers)
    evaluation, slow = evaluate(network, parsed(network, answers)), oracle.Oracle(base, answers)
    for variable in base.variables.values():
        if variable.source.is_decision:
            assert list(evaluation.utilities[variable.name].values()) == list(
                map(close, slow.utilities(variable).values())
            )
        for fact in variable.facts:
            assert evaluation.belief(fact) == close(slow.belief(fact)), fact


@given(randoms, calculi)
def test_many_cases_at_once_agree_with_one_at_a_time(random, calculus):
    _, network, answers = setting(random, calculus)
    given = parsed(network, answers)
    changes = [parsed(network, random_answers(random, network.base)) for _ in range(random.choice([3, 12]))]
    together = network.run(network.vary(given, changes))
    for change, column in zip(changes, together.T, strict=True):
        alone = evaluate(network, given | change)
        # The ends of a range count only where the number is unknown.
        rows = np.setdiff1d(np.arange(len(column)), list(network.wiring.graph.ends.values()))
        np.testing.assert_allclose(column[rows], alone.values[rows], atol=1e-12)
        assert Evaluation(network, column).ranges == alone.ranges


@given(randoms, calculi)
def test_the_order_of_rules_and_answers_changes_no_bit(random, calculus):
    rules, network, answers = setting(random, calculus)
    shuffled = compiled(rules._replace(rules=random.sample(rules.rules, len(rules.rules))), calculus)
    consultation = Consultation(shuffled)
    for key in random.sample(list(answers), len(answers)):
        consultation.set(parsed(shuffled, {key: answers[key]}))
    expected = evaluate(network, parsed(network, answers))
    assert list(consultation.agenda.final.beliefs.items()) == list(expected.beliefs.items())
    assert consultation.agenda.final.results == expected.results


@given(randoms, calculi)
def test_rules_written_back_as_text_mean_the_same(random, calculus):
    rules, network, answers = setting(random, calculus)
    written = [f"{rule_text(rule)}  # allow: counted-twice" for rule in network.base.rules]
    again = compiled(rules._replace(rules=written), calculus)
    assert evaluate(again, parsed(again, answers)).beliefs == {
        label: close(belief) for label, belief in evaluate(network, parsed(network, answers)).beliefs.items()
    }


@given(randoms, calculi, strategies)
def test_skipped_questions_never_change_a_goal(random, calculus, strategy):
    _, network, answers = setting(random, calculus, strategy)
    slow = oracle.Oracle(network.base, askable(network, answers))
    for fact, belief in goal_beliefs(consulted(network, answers).agenda.final).items():
        assert belief == close(slow.belief(fact)), fact


@given(randoms, calculi)
def test_skipping_holds_for_questions_that_rules_also_conclude(random, calculus):
    rules, network, _ = setting(random, calculus)
    answers = {key: random_answer(random, variable) for key, variable in network.base.questions.items()}
    note(answers)
    everything = goal_beliefs(consulted(compiled(rules, calculus, "all"), answers).agenda.final)
    assert goal_beliefs(consulted(network, answers).agenda.final) == {
        fact: close(each) for fact, each in everything.items()
    }


@given(randoms, calculi)
def test_bounds_hold_whatever_else_is_answered(random, calculus):
    _, network, answers = setting(random, calculus)
    some = {key: text for key, text in answers.items() if random.random() < 0.5}
    open_rows = np.zeros(len(network.blank), bool)
    open_rows[[row for key in answers.keys() - some.keys() for row in network.wiring.inputs[key]]] = True
    low, high = network.bound(network.encode(parsed(network, some)), open_rows)
    rows = np.setdiff1d(np.arange(len(low)), list(network.wiring.graph.ends.values()))
    low, high = low[rows], high[rows]
    assert (np.isnan(low) == np.isnan(high)).all()
    for _ in range(8):
        values = evaluate(network, parsed(network, random_answers(random, network.base) | some)).values[rows]
        assert not ((values < low - 1e-9) | (values > high + 1e-9)).any()
        np.testing.assert_allclose(values[~(low < high)], low[~(low < high)], atol=1e-9)


@given(randoms, calculi, strategies)
def test_settled_never_names_another_leader_than_asking_everything(random, calculus, strategy):
    rules, network, answers = setting(random, calculus, strategy, "settled")
    everything = consulted(compiled(rules, calculus, "all"), answers).agenda.final
    goals = network.base.goals
    assert leaders(consulted(network, answers).agenda.final, goals) == leaders(everything, goals)


def rebuilt(reason, calculus):
    """A belief from nothing but the figures of its proof, by the textbook formulas."""
    gives = [part.figures["gives"] for part in reason.parts if part.kind == "rule"]
    prior = reason.figures["prior"]
    if prior is not None:
        return (
            None
            if 0 in gives and math.inf in gives
            else oracle.probability(oracle.odds(prior) * math.prod(gives))
        )
    if not any("share" in part.figures for part in reason.parts):
        return max(gives, default=0)
    certain = {each for each in gives if abs(each) == 1}
    return None if len(certain) == 2 else certain.pop() if certain else reduce(oracle.combine, gives, 0)


@given(randoms, calculi)
def test_the_figures_in_how_rebuild_the_belief(random, calculus):
    _, network, answers = setting(random, calculus)
    consultation = Consultation(network)
    consultation.set(parsed(network, {key: text for key, text in answers.items() if random.random() < 0.8}))
    running = consultation.agenda.running
    for variable in network.base.variables.values():
        proofs = [how(consultation, [fact], whole=True)[0] for fact in variable.facts]
        if isinstance(variable.source, HypothesesTables):
            joint = [
                each.figures["prior"] * math.prod(part.figures.get("gives", 1) for part in each.parts)
                for each in proofs
            ]
            expected = [share / sum(joint) if sum(joint) else None for share in joint]
        elif variable.source.is_concluded and not variable.type.is_scalar and not variable.question:
            expected = [rebuilt(proof, calculus) for proof in proofs]
        else:
            continue
        assert [running.belief(fact) for fact in variable.facts] == list(map(close, expected)), variable.name
        for proof, belief in zip(proofs, expected, strict=True):
            steps = [part.figures for part in proof.parts if "share" in part.figures]
            if steps and belief is not None:
                assert steps[-1]["after"] == close(belief)


def every_sure_answer(variable):
    if variable.type.keyword == "yes/no":
        return ["yes", "no", "unknown"]
    sizes = (1, 2, 3) if variable.type.keyword == "any of" else (1,)
    sets = [", ".join(some) for size in sizes for some in combinations(variable.choices, size)]
    return sets + ["none"] * (variable.type.keyword == "any of") + ["unknown"]


@given(randoms, calculi)
def test_flip_flips_and_brute_force_finds_nothing_smaller(random, calculus):
    _, network, answers = setting(random, calculus, questions=3, numbers=False)
    assume(len(network.base.questions) <= 3)
    consultation = Consultation(network)
    # With no question left to open, only these answers can change.
    consultation.set(given := dict.fromkeys(network.base.questions, UNKNOWN) | parsed(network, answers))
    answers = {key: answer.text for key, answer in given.items()}
    goal = random.choice(network.base.goals)
    now = leaders(consultation.agenda.final, [goal])
    sizes = []
    for texts in product(
        *([text, *every_sure_answer(network.base.variables[key])] for key, text in answers.items())
    ):
        other = parsed(network, dict(zip(answers, texts, strict=True)))
        if leaders(evaluate(network, other), [goal]) != now:
            sizes.append(sum(other[key] != given[key] for key in given))
    search = flip(consultation, goal)
    assert bool(search.flips) == bool(sizes)
    for changes, _ in search.flips:
        assert len(changes) == min(sizes)
        assert leaders(evaluate(network, given | changes), [goal]) != now


def state(consultation):
    question = consultation.question
    return (
        dict(consultation.answers),
        question and question.key,
        consultation.halted,
        consultation.agenda.running.values.tobytes(),
    )


def wander(random, consultation):
    """One random change."""
    roll, base = random.random(), consultation.base
    if consultation.question and roll < 0.6:
        consultation.answer(parse_answer(consultation.question, random_answer(random, consultation.question)))
    elif consultation.answers and roll < 0.7:
        consultation.forget(base.variables[random.choice(list(consultation.answers))])
    elif roll < 0.9:
        variable = random.choice([each for each in base.variables.values() if not each.source.is_decision])
        consultation.set({variable.key: parse_answer(variable, random_answer(random, variable))})
    else:
        random.choice([consultation.restart, consultation.halt])()


@given(randoms, calculi, strategies)
def test_undo_restores_exactly(random, calculus, strategy):
    consultation = Consultation(setting(random, calculus, strategy)[1])
    states = []
    for _ in range(6):
        states.append((state(consultation), consultation.asked))
        wander(random, consultation)
    for earlier in reversed(states):
        consultation.undo()
        assert (state(consultation), consultation.asked) == earlier


@given(randoms, calculi, strategies)
def test_a_saved_consultation_replays_and_resumes_exactly(random, calculus, strategy):
    consultation, recorder, path = (
        Consultation(setting(random, calculus, strategy)[1]),
        Recorder(),
        Path("saved.yaml"),
    )
    for _ in range(4):
        wander(random, consultation)
        path.write_text(recorder.text(consultation, path), encoding="utf-8")
    dialog = read_dialog(path)
    resumed, misfits = resume(dialog, LoadRequest(), perform)
    going_on = Consultation(consultation.network)  # a `done` is not resumed
    going_on.set(consultation.answers, checked=False)
    assert (state(resumed), misfits) == (state(going_on), [])
    assert [outcome.failures for outcome in replay(dialog, consultation.network, perform)] == [[]]


@given(randoms, calculi, strategies)
def test_explaining_works_at_any_point_and_changes_nothing(random, calculus, strategy):
    _, network, answers = setting(random, calculus, strategy)
    consultation = Consultation(network)
    for _ in range(random.randint(0, 5)):
        wander(random, consultation)
    before = state(consultation)
    name = random.choice(list(network.base.variables))
    key, text = random.choice(list(answers.items()))
    commands = [
        "why",
        "how",
        "trace",
        "facts",
        "beliefs",
        "rules",
        "compare",
        "report",
        f"whatif {key}={text}",
    ]
    commands += [f"how {name}", f"whynot {name}", f"rules {name}"]
    commands += ["flip"] * any(not goal.type.is_scalar for goal in network.base.goals)
    for command in commands:
        shown = perform(consultation, command)
        assert shown.strip()
        assert "nan" not in shown
        assert "NaN" not in perform(consultation, f"{command} --json")
    assert state(consultation) == before
    assert (
        Evaluation(network, consultation.agenda.final.values).beliefs
        == evaluate(network, consultation.answers).beliefs
    )
