"""How well a rule base does on cases whose outcome is known."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from expertshell.consultation.session import Consultation
from expertshell.errors import ExpertShellError, Notify, counted, did_you_mean, listing
from expertshell.files.names import folded
from expertshell.files.tables import Block
from expertshell.inference.columns import (
    Answered,
    Conventions,
    answering,
    conventions_in,
    evaluated,
    read_answers,
    refusals_in,
    refuse_faults,
    with_notations,
)
from expertshell.inference.evaluation import is_lone, leaders, outcomes_of, standing_rows
from expertshell.inference.network import Network
from expertshell.kernels import Floats, Integers, Progress, unobserved
from expertshell.rulebase.answers import column_key, parse_answer
from expertshell.rulebase.base import SOMETHING_ELSE, RuleBase
from expertshell.values.base import UNKNOWN, UNKNOWN_WORDS
from expertshell.values.choices import TRUTH_CELLS
from expertshell.values.words import key_of

NO_CLASS = -1
# Without `enough`, dialogs are run only to find the mean number of questions. They stop after this many.
COUNTED_QUESTIONS = 10_000

_FEW_DIALOGS = 20
_MAX_NOTICES = 5
_LEAST_PROBABILITY = 1e-15
_CALIBRATION_EDGES = (0, 0.5, 0.6, 0.7, 0.8, 0.9, 0.99, 1)


def with_outcome(
    block: Block, column: str, has_outcome: np.typing.NDArray[np.bool_], notify: Notify
) -> Block:
    """The rows that have an outcome."""
    if not has_outcome.any():
        raise ExpertShellError(f"{block.file} has no row with a value for `{column}`")
    if has_outcome.all():
        return block
    notify(f"Left out: {counted(int((~has_outcome).sum()), 'row')} with no `{column}`.")
    return block.reordered(np.flatnonzero(has_outcome))


def findings_in(network: Network, block: Block, target: str, notify: Notify) -> list[Answered]:
    """The answers in each column but the target's.

    A category that the rules lack counts as `something else` if that is a choice, and otherwise as unknown.
    """
    base = network.base
    columns = answering(base, block.file, [name for name in block.cells.columns if name != target], notify)
    (block,) = with_notations(base, columns, [block], lambda: [block])
    answered = read_answers(base, block, columns)
    Conventions(block.file).add(conventions_in(answered))
    refusals: dict[int, str] = {}
    for part, values in evaluated(network, answered, block.cells.height) if base.refusals else ():
        refusals |= refusals_in(network, answered, part, values)
    refuse_faults(block, [each for each in answered if not each.variable.choices], refusals)
    unseen = [each for each in answered if each.faults]
    for each in unseen[:_MAX_NOTICES]:
        fate = f"counts as `{SOMETHING_ELSE}`" if SOMETHING_ELSE in each.variable.choices else "is skipped"
        fault = block.fault(each.bad_rows[0], *each.cause(each.bad_rows[0]))
        notify(f"{fault.message}; that finding {fate} in {counted(len(each.bad_rows), 'row')}.")
    if others := listing(f"`{each.column}`" for each in unseen[_MAX_NOTICES:]):
        notify(f"There are more such cells in {others}.")
    return list(map(_with_something_else, answered))


def _with_something_else(column: Answered) -> Answered:
    if SOMETHING_ELSE not in column.variable.choices:
        return column
    other, table = parse_answer(column.variable, SOMETHING_ELSE), column.table.copy()
    table[:, list(column.faults)] = np.array(other.values)[:, None]
    return column._replace(table=table)


class Target:
    """The conclusion that is compared with a column of true outcomes, and its classes.

    If the rules conclude only one value (`is_lone`), there are two classes: that value and its denial.
    """

    def __init__(self, base: RuleBase, name: str) -> None:
        concluded = [
            each for each in base.variables.values() if each.source.is_derived and not each.type.is_scalar
        ]
        named = [each for each in concluded if each.key == key_of(name)] or [
            each for each in concluded if column_key(each.name) == column_key(name)
        ]
        named = named or [each for each in concluded if each in base.goals]
        if len(named) != 1:
            names = [each.name for each in named or concluded]
            hint = did_you_mean(name, names) or f"name one of {listing(names, 'or')} with --goal"
            raise ExpertShellError(f"no conclusion of {base.name} is named `{name}`", hint)
        self.goal = goal = named[0]
        self.is_lone, self.classes = is_lone(goal), outcomes_of(goal)
        self.has_probabilities = all(base.probability_prior(fact) is not None for fact in goal.facts)

    def cases(self, block: Block, column: str, notify: Notify) -> tuple[Block, Integers]:
        """The rows with an outcome, and its place in `classes`, which grow by values that the rules lack."""
        texts, codes = block.coded(block.cells[column])
        numbers, found = {key_of(name): number for number, name in enumerate(self.classes)}, []
        for code, text in enumerate(texts):
            if self._is_unknown(text):
                found.append(NO_CLASS)
                continue
            key = key_of(text)
            if not self.goal.choices:
                if folded(text) not in TRUTH_CELLS:
                    message = f"column `{column}`: `{text[:60]}` is neither yes nor no"
                    raise block.fault(
                        int(np.argmax(codes == code)), message, f"`{self.goal.name}` is a yes/no name"
                    )
                key = "yes" if TRUTH_CELLS[folded(text)] else "no"
            key = key.removesuffix(".0") if key not in numbers and key.removesuffix(".0") in numbers else key
            if key not in numbers:
                if self.is_lone:
                    numbers[key] = 1  # any other outcome is the denial
                else:
                    numbers[key] = len(self.classes)
                    self.classes.append(text)
            found.append(numbers[key])
        truth = np.array([*found, NO_CLASS])[codes]
        return with_outcome(block, column, truth != NO_CLASS, notify), truth[truth != NO_CLASS]

    def _is_unknown(self, outcome: str) -> bool:
        """Whether a cell is a gap or a word for unknown, and not a value of the goal."""
        if key_of(outcome) in self.goal.choices or (not self.goal.choices and folded(outcome) in TRUTH_CELLS):
            return False
        return self.goal.type.is_gap(outcome) or key_of(outcome) in UNKNOWN_WORDS

    def guesses(self, network: Network, values: Floats) -> tuple[Integers, Floats]:
        """Each case's leader, and by class and case the beliefs, scaled to add up to 1.

        The leader is NO_CLASS where nothing stands out, and where several values tie.
        """
        leading, beliefs = leaders(network, self.goal, values), values[standing_rows(network, self.goal)]
        beliefs = np.concatenate([beliefs, 1 - beliefs]) if self.is_lone else beliefs
        with np.errstate(all="ignore"):
            shares = beliefs / beliefs.sum(axis=0)
        return np.where(leading.sum(axis=0) == 1, leading.argmax(axis=0), NO_CLASS), shares


class CalibrationBin(NamedTuple):
    """The cases whose leader had a probability in this range."""

    low: float
    high: float
    cases: int
    mean_belief: float
    accuracy: float


class Performance(NamedTuple):
    guesses: Integers
    log_loss: float | None  # None where beliefs are no probabilities
    calibration: list[CalibrationBin]
    mean_questions: float
    dialogs: int  # how many cases that mean is of


def _dialogs(consultation: Consultation, answered: Sequence[Answered], rows: Integers) -> Iterator[Integers]:
    """Run the dialog of every row, and yield each group of rows while `consultation` holds its end.

    Rows share a dialog for as long as they answer alike, so this is a depth-first walk of a tree of answers.
    """
    columns = {each.variable.key: each for each in answered}
    todo = [(rows, 0, UNKNOWN)]
    while todo:
        rows, depth, answer = todo.pop()
        while len(consultation.asked) >= max(depth, 1):
            consultation.undo()
        if depth:
            consultation.answer(answer, checked=False)
        if (question := consultation.question) is None:
            yield rows
        elif (column := columns.get(question.key)) is None:
            todo.append((rows, depth + 1, UNKNOWN))
        elif len(rows) == 1:
            todo.append((rows, depth + 1, column.answer(rows[0])))
        else:
            _, which = np.unique(column.table[:, column.codes[rows]], axis=1, return_inverse=True)
            groups = np.split(
                rows[np.argsort(which.ravel(), kind="stable")], np.cumsum(np.bincount(which.ravel()))[:-1]
            )
            todo += [(group, depth + 1, column.answer(group[0])) for group in groups]


def score(
    network: Network,
    answered: Sequence[Answered],
    target: Target,
    truth: Integers,
    progress: Progress = unobserved,
) -> Performance:
    """Consult every case. `truth` has each case's place in `target.classes`."""
    rows = np.arange(len(truth))
    groups, wanted = [rows], len(rows)
    guesses, beliefs = np.zeros(len(truth), np.intp), np.zeros((len(target.classes), len(truth)))

    def keep(own: Integers, values: Floats) -> None:
        guesses[own], found = target.guesses(network, values)
        beliefs[: len(found), own] = found

    if not network.base.enough:
        for part, values in evaluated(network, answered, len(rows)):
            keep(rows[part], values)
        most = COUNTED_QUESTIONS // len(network.base.questions)
        sample = np.random.default_rng(0).permutation(rows)[: max(_FEW_DIALOGS, most)]
        # Dialogs that may be very long are held one by one, so that any number of them is a fair sample.
        groups, wanted = [sample] if most >= _FEW_DIALOGS else list(sample[:, None]), len(sample)
    questions, done, dialog = 0, 0, Consultation(network)
    for group in groups:
        for own in _dialogs(dialog, answered, group):
            if network.base.enough:
                keep(own, dialog.agenda.final.values[:, None])
            questions, done = questions + len(own) * len(dialog.asked), done + len(own)
            progress(done / wanted)
        if questions >= COUNTED_QUESTIONS:
            break
    beliefs = np.nan_to_num(beliefs)
    if not target.has_probabilities:
        return Performance(guesses, None, [], questions / done, done)
    loss = -np.log(np.maximum(beliefs[truth, rows], _LEAST_PROBABILITY)).mean()
    has_leader = guesses != NO_CLASS
    calibration = _calibration(beliefs.max(axis=0)[has_leader], (guesses == truth)[has_leader])
    return Performance(guesses, float(loss), calibration, questions / done, done)


def _calibration(beliefs: Floats, right: np.typing.NDArray[np.bool_]) -> list[CalibrationBin]:
    bands = np.searchsorted(_CALIBRATION_EDGES[1:-1], beliefs, "right")
    return [
        CalibrationBin(
            _CALIBRATION_EDGES[band],
            _CALIBRATION_EDGES[band + 1],
            int((bands == band).sum()),
            float(beliefs[bands == band].mean()),
            float(right[bands == band].mean()),
        )
        for band in np.unique(bands).tolist()
    ]
