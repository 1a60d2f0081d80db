"""`learn` and `score`: rules from a table of cases, and how well rules do on one."""

import os
import warnings
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from numbers import Integral, Real
from pathlib import Path
from typing import Any, Literal, TypeAlias

from expertshell.api.cases import read_cases
from expertshell.api.learning_results import LearnedRules, Score
from expertshell.api.rules import Enough, Rules, StrategyName, load
from expertshell.authoring import evaluation
from expertshell.errors import ExpertShellError, Notify, counted, listing
from expertshell.files.notation import PLAIN, Notation, parse_locale
from expertshell.files.tables import Block
from expertshell.inference.network import Network
from expertshell.kernels import Progress, unobserved
from expertshell.syntax import settings

# Given the name of a stage of the work, such as "Fitting", it opens a progress report for that stage.
StageProgress: TypeAlias = Callable[[str], AbstractContextManager[Progress]]
RulesOrPath: TypeAlias = Rules | str | os.PathLike[str]

MAX_SMOOTHING = 1e9
MAX_CUT_POINTS = 50


def _warn(notice: str) -> None:
    warnings.warn(notice, stacklevel=2)


def _no_progress(stage: str) -> AbstractContextManager[Progress]:
    return nullcontext(unobserved)


def learn(
    table: Any,
    target: str,
    *,
    refit: RulesOrPath | None = None,
    goal: str | None = None,
    weights: Literal["auto", "counted", "joint"] = "auto",
    smoothing: float | None = None,
    ignore: str | Iterable[str] = (),
    keep: str | Iterable[str] = (),
    cuts: int | None = None,
    positive: object = None,
    credit: str | None = None,
    questions: StrategyName | None = None,
    enough: Enough | None = None,
    locale: str | Notation | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    notify: Notify = _warn,
    progress: StageProgress = _no_progress,
) -> LearnedRules:
    """Rules that conclude the column `target` from the other columns; or new weights for the rules `refit`.

    `table` is a file's path, a DataFrame of polars or pandas, or a dict of columns. The other arguments are
    the options of the `learn` command. `notify` is told of each row and column that is left out.
    """
    # Imported here because scipy is slow to load, and `score` does not need it.
    from expertshell.authoring.learning import findings, refitting, writing
    from expertshell.authoring.learning.cuts import MAX_CUTS
    from expertshell.authoring.learning.weights import FitMethod, fit

    _check_fitting(weights, smoothing, cuts)
    method, ignored, kept = FitMethod(weights), _names(ignore), _names(keep)
    if refit is not None:
        _refuse_with_refit(
            ignore=ignored,
            keep=kept,
            cuts=cuts,
            positive=positive,
            credit=credit,
            questions=questions,
            enough=enough,
        )
        if locale:
            raise ExpertShellError("`locale` does not go with `refit`", "give it to `load`, with those rules")
    elif goal:
        raise ExpertShellError("--goal needs --refit", "learned rules conclude the target")
    options = settings.Options(
        questions=None if questions is None else settings.parse_strategy(str(questions)),
        enough=None if enough is None else settings.parse_enough(str(enough)),
    )
    network = None if refit is None else _network(refit)
    block, column = _cases(table, target, network, locale, encoding, sheet, notify, progress)
    inputs = [Path(table)] if isinstance(table, str | os.PathLike) else []

    if network:
        conclusion = _conclusion(network, goal, column)
        text, size, fits = refitting.refit(network, block, column, conclusion, method, smoothing, notify)
        heading = f"Fitted the weights of {network.base.name} to {counted(size, 'case')}."
        return LearnedRules(text, heading, size, fits, inputs=[*inputs, *network.base.files])

    choices = findings.ColumnOptions(
        column, None if positive is None else str(positive), ignored, kept, cuts or MAX_CUTS
    )
    with progress("Counting") as report:
        cases = findings.read_cases(block, choices, notify, report)
    classes, size = list(cases.target.values), len(cases.labels)
    with progress("Fitting") as report:
        evidence = [each.evidence for each in cases.findings]
        fitted = fit(evidence, cases.labels, len(classes), method, smoothing, progress=report)
    used = writing.used_columns(cases, fitted, notify)
    text = writing.rule_file(cases, fitted, str(credit or ""), options)
    heading = (
        f"Learned {counted(len(used), 'question')} from {counted(size, 'case')}, "
        f"to tell {len(classes)} values of `{column}` apart."
    )
    return LearnedRules(text, heading, size, {column: fitted}, inputs, classes, used, dict(cases.left_out))


def score(
    rules: RulesOrPath,
    table: Any,
    target: str,
    *,
    goal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    notify: Notify = _warn,
    progress: StageProgress = _no_progress,
) -> Score:
    """Consult every row of `table`, and compare the conclusions with the true outcomes in `target`.

    `goal` names the conclusion, if the column is named otherwise. The rest is as for `learn`.
    Numbers and dates are read in the locale that the rules were loaded with.
    """
    network = _network(rules)
    block, column = _cases(table, target, network, None, encoding, sheet, notify, progress)
    scored = evaluation.Target(network.base, _conclusion(network, goal, column))
    known = list(scored.classes)
    block, truth = scored.cases(block, column, notify)
    if truth.min() >= len(known):
        raise ExpertShellError(
            f"no value of `{column}` is one of `{scored.goal.name}`", f"those are {listing(known)}"
        )
    answered = evaluation.findings_in(network, block, column, notify)
    if foreign := [f"`{each}`" for each in scored.classes[len(known) :]]:
        notify(f"The rules never conclude {listing(foreign, 'or')}.")
    with progress("Consulting") as report:
        performance = evaluation.score(network, answered, scored, truth, report)
    return Score(scored.classes, truth, performance, len(network.base.questions))


def _network(rules: RulesOrPath) -> Network:
    if isinstance(rules, str | os.PathLike):
        rules = load(rules)
    if not isinstance(rules, Rules):
        raise ExpertShellError(
            f"a {type(rules).__name__} is not a rule base",
            "give a file's path, what `load` returns, or the `.rules` of what `learn` returns",
        )
    return rules._shared.up_to_date().network


def _conclusion(network: Network, goal: str | None, column: str) -> str:
    return network.base.variable(str(goal)).name if goal else column


def _cases(
    table: Any,
    target: str,
    network: Network | None,
    locale: str | Notation | None,
    encoding: str | None,
    sheet: str | None,
    notify: Notify,
    progress: StageProgress,
) -> tuple[Block, str]:
    """All rows of the table, and the target's column as the table spells it."""
    if network:
        notation = network.base.load_request.notation
    elif isinstance(locale, Notation):
        notation = locale
    else:
        notation = parse_locale(str(locale)) if locale else PLAIN
    with progress("Reading") as report:
        block = read_cases(
            table, network.base if network else None, str(target), notify, encoding, sheet, report
        )
    return block._replace(locale=notation), block.named(str(target))


def _names(columns: str | Iterable[str]) -> list[str]:
    if isinstance(columns, str) or not isinstance(columns, Iterable):
        return [] if columns is None else [str(columns)]
    return list(map(str, columns))


def _check_fitting(weights: object, smoothing: object, cuts: object) -> None:
    if weights not in ("auto", "counted", "joint"):
        raise ExpertShellError(f"`{weights}` is not a value of `weights`", "write auto, counted or joint")
    if smoothing is not None and not (isinstance(smoothing, Real) and 0 <= float(smoothing) <= MAX_SMOOTHING):
        raise ExpertShellError(f"`smoothing` is a number from 0 to {MAX_SMOOTHING:,.0f}, not `{smoothing}`")
    if cuts is not None and not (isinstance(cuts, Integral) and 1 <= int(cuts) <= MAX_CUT_POINTS):
        raise ExpertShellError(f"`cuts` is a whole number from 1 to {MAX_CUT_POINTS}, not `{cuts}`")


def _refuse_with_refit(**options: object) -> None:
    for name, value in options.items():
        if value:
            raise ExpertShellError(
                f"--{name} does not go with --refit", "that changes nothing but the weights"
            )
