"""New weights for an author's own rules. Nothing in the file changes but the numbers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from expertshell.authoring.evaluation import Target, findings_in
from expertshell.authoring.learning.evidence import CodedFinding
from expertshell.authoring.learning.weights import FitMethod, WeightFit, fit
from expertshell.authoring.learning.writing import probability, rounded
from expertshell.errors import ExpertShellError, Notify, Source, Span, counted, listing
from expertshell.files.tables import Block
from expertshell.inference.calculi import cf_from_ls
from expertshell.inference.columns import Answered, evaluated
from expertshell.inference.effects import Effect
from expertshell.inference.network import Network
from expertshell.kernels import Floats, Integers
from expertshell.rulebase.base import Fact
from expertshell.rulebase.findings import findings_of
from expertshell.syntax import lexer
from expertshell.syntax.faults import Faults
from expertshell.syntax.formatter import format_text
from expertshell.syntax.parser import parse
from expertshell.syntax.printer import weights_text
from expertshell.syntax.tree import (
    TYPED,
    Conclusion,
    Expression,
    Hypotheses,
    Is,
    Prior,
    Rule,
    Weights,
    Word,
    first_word,
)
from expertshell.syntax.weights import parse_weights

# Rows × rules. A longer table is sampled.
MAX_CELLS = 40_000_000


class Edit(NamedTuple):
    start: int
    end: int
    text: str


class Refitted(NamedTuple):
    text: str
    cases: int
    fits: dict[str, WeightFit]  # by conclusion


def _tokens(span: Span) -> list[Word]:
    found = next(lexer.statements(span.text))
    return [each._replace(start=each.start + span.start, end=each.end + span.start) for each in found]


def _outcomes(holds: Floats, unweighted: tuple[int, ...] = ()) -> CodedFinding:
    """The most certain outcome of each case. `holds` has the certainties, by outcome and case."""
    sureness = holds.max(axis=0)
    codes = np.where(sureness > 0, holds.argmax(axis=0), -1).astype(np.int16)
    return CodedFinding(codes, len(holds), unweighted=unweighted, sureness=sureness)


def _unweighted_outcomes(weights: Weights) -> tuple[int, ...]:
    """Which outcomes of a rule's condition carry no weight: 0 is true, and 1 is false."""
    outcomes = []
    if weights.ls is None and weights.cf is None:
        outcomes.append(0)
    if weights.ln in (None, 1):
        outcomes.append(1)
    return tuple(outcomes)


def _rule_edits(rule: Rule, fitted: dict[int, Weights]) -> Iterator[Edit]:
    """The edits that put new weights into a rule. `fitted` has them by where their conclusion starts."""
    tokens = _tokens(rule.span)
    ends = [*(token.start for token in tokens if token.type == "_ELSE"), rule.span.end]
    for start, end, (_, conclusions) in zip([0, *ends], ends, rule.branches, strict=False):
        if not any(each.name.start in fitted for each in conclusions):
            continue
        blocks = [token for token in tokens if token.type == "WEIGHTS" and start <= token.start < end]
        if len(conclusions) == 1:
            for block in blocks:
                pairs = zip(parse_weights(block.text), fitted[conclusions[0].name.start], strict=True)
                weights = Weights(*(None if old is None else new for old, new in pairs))
                yield Edit(block.start, block.end, weights_text(weights).strip())
            continue
        # Conclusions that shared their weights now need their own.
        text = rule.span.source.text
        yield from (Edit(block.start - (text[block.start - 1] == " "), block.end, "") for block in blocks)
        for each in conclusions:
            after = (each.value or each.name).end
            yield Edit(after, after, weights_text(fitted.get(each.name.start, each.weights)))


class _Refitter:
    def __init__(
        self, network: Network, values: dict[int, Floats], method: FitMethod, smoothing: float | None
    ) -> None:
        self.network, self.base, self.values = network, network.base, values
        self.method, self.smoothing = method, smoothing
        self.fits: dict[str, WeightFit] = {}
        self.untested: list[str] = []
        self._priors: dict[Fact, float] = {}
        self._weights: dict[int, Weights] = {}

    def conclusion(self, fact: Fact, holds: np.typing.NDArray[np.bool_]) -> None:
        """The values of one name are independent, so each is fitted against all the others."""
        tested, evidence, offsets = [], [], np.zeros((len(holds), 2))
        effects = self.network.wiring.effects_on[fact]
        for effect in effects:
            assert effect.conclusion
            weights, certainty = effect.conclusion.weights, self.values[effect.clauses[0].row]
            if weights.weighted and (certainty > 0).any() and (certainty < 0).any():
                tested.append(effect.conclusion)
                evidence.append(_outcomes(np.stack([certainty, -certainty]), _unweighted_outcomes(weights)))
            elif weights.weighted:
                self.untested.append(effect.title)
                offsets[:, 0] += np.clip(self.values[effect.row], -30, 30) * weights.has_ratio
        # Certainty factors do not combine as odds do, so a joint fit of odds would not suit them.
        method = self.method if self.base.probability_prior(fact) else FitMethod.COUNTED
        found = self.fits[self.base.label(fact)] = fit(
            evidence, (~holds).astype(np.int8), 2, method, self.smoothing, offsets
        )
        self._priors[fact] = float(found.priors[0])
        for number, conclusion in enumerate(tested):
            self._weights[conclusion.name.start] = self._reweighed(conclusion, fact, *found.ratios(number))

    def _reweighed(self, conclusion: Conclusion, fact: Fact, ls: float, ln: float) -> Weights:
        old, cf = conclusion.weights, cf_from_ls(ls, self._priors[fact])
        if self.base.concluded_fact(conclusion)[1]:
            ls, ln, cf = 1 / ls if ls else np.inf, 1 / ln if ln else np.inf, -cf
        return old._replace(
            ls=None if old.ls is None else float(rounded(ls)),
            ln=old.ln if old.ln in (None, 1) else float(rounded(ln)),
            cf=None if old.cf is None else round(cf, 3) + 0.0,
        )

    def rule_edits(self, source: Source) -> Iterator[Edit]:
        for statement in parse(source, Faults()):
            if isinstance(statement, Prior):
                fact, denied = self.base.concluded_fact(statement.about)
                if prior := self._priors.get(fact):
                    tokens = _tokens(statement.span)
                    first = next(after for token, after in pairwise(tokens) if token.type == "EQUALS")
                    written = float(probability(prior))
                    text = repr(round(1 - written if denied else written, 15))
                    yield Edit(first.start, statement.span.end, text)
            elif isinstance(statement, Rule):
                for conclusion in (each for branch in statement.branches for each in branch.conclusions):
                    if not conclusion.weights.prior:
                        continue
                    if prior := self._priors.get(self.base.concluded_fact(conclusion)[0]):
                        weights = self._weights.get(conclusion.name.start, conclusion.weights)
                        self._weights[conclusion.name.start] = weights._replace(
                            prior=float(probability(prior))
                        )
                yield from _rule_edits(statement, self._weights)

    def _table_findings(
        self, table: Hypotheses, effects: Sequence[Effect]
    ) -> Iterator[tuple[Sequence[Expression], Floats, Sequence[Effect]]]:
        """Each finding's rows, the certainty of each outcome, and its effects on the first column."""
        bands: dict[str, list[Effect]] = defaultdict(list)
        for finding, effect in zip(findings_of(table, self.base), effects, strict=True):
            holds = np.stack([self.values[clause.row] for clause in effect.clauses])
            first = finding.conditions[0]
            if (
                isinstance(first, Is)
                and self.base.variables[first.name.key].question is None
                and len(finding.conditions) == 1
                and (holds[0] >= 0).all()
            ):
                bands[first.name.key].append(effect)
            else:
                yield finding.conditions, holds, [effect]
        # Rules that only ever affirm a value leave the others unknown, so these rows are counted together.
        for group in bands.values():
            tests = [each.clauses[0] for each in group]
            yield (
                [each.expression for each in tests],
                np.stack([self.values[each.row] for each in tests]),
                group,
            )

    def table_edits(self, table: Hypotheses, labels: Integers) -> Iterator[Edit]:
        effects = self.network.wiring.effects_on[table.name.key, table.columns[0].key]
        rows, evidence, offsets = [], [], np.zeros((len(labels), len(table.columns)))
        for conditions, holds, own in self._table_findings(table, effects):
            if len(holds) > 1 and (holds > 0).any():
                rows.append(conditions)
                evidence.append(_outcomes(holds))
                continue
            self.untested.append(f"the rows on `{first_word(conditions[0]).text}`")
            for effect in own:
                offsets += np.clip(
                    [self.values[each.row] for each in self.network.effects_beside(effect)], -30, 30
                ).T
        found = self.fits[table.name.text] = fit(
            evidence, labels, len(table.columns), self.method, self.smoothing, offsets
        )
        cells = {
            first_word(condition).start: list(map(probability, shares))
            for conditions, likelihoods in zip(rows, found.likelihoods, strict=True)
            for condition, shares in zip(conditions, likelihoods.tolist(), strict=False)
        }
        grid: list[list[list[Word]]] = []
        for token in _tokens(table.span)[2:]:
            if token.type == "ROW":
                grid.append([[]])
            elif token.type == "_BAR":
                grid[-1].append([])
            else:
                grid[-1][-1].append(token)
        for head, *others in grid[1:]:
            is_prior = [(each.type, each.key) for each in head] == [("NAME", "prior")]
            texts = (
                list(map(rounded, found.priors))
                if is_prior
                else next((cells[each.start] for each in head if each.start in cells), [])
            )
            yield from (
                Edit(cell[0].start, cell[-1].end, text) for cell, text in zip(others, texts, strict=False)
            )


def _certainties(
    network: Network, answered: list[Answered], rows: Integers, effects: list[Effect]
) -> dict[int, Floats]:
    """For these cases, the values of the effects and of their conditions, by row of the network."""
    kept = sorted(
        {row for effect in effects for row in (effect.row, *(clause.row for clause in effect.clauses))}
    )
    chosen = [each._replace(codes=each.codes[rows]) for each in answered]
    values = np.hstack([part[kept].astype(np.float32) for _, part in evaluated(network, chosen, len(rows))])
    return dict(zip(kept, np.nan_to_num(values, copy=False), strict=True))


def _own_source(network: Network, target: Target, effects: list[Effect]) -> Source:
    """The one file that holds the weights."""
    base, name = network.base, target.goal.name
    weighted = [each for each in effects if not each.conclusion or each.conclusion.weights.weighted]
    if not weighted:
        raise ExpertShellError(
            f"no rule of {base.name} gives `{name}` a weight",
            "give each rule to be fitted a first guess, such as `{cf 0.5}`",
        )
    own_name = str(base.load_request.path) if base.load_request.path else TYPED
    for effect in weighted:
        if isinstance(effect.origin, Rule) and effect.origin.heading:
            raise ExpertShellError(
                f"{effect.origin.heading} holds weights for `{name}`, and those of a table cannot be fitted",
                "write its rows as rules",
            )
        if (file := effect.origin.span.source.name) != own_name:
            raise ExpertShellError(
                f"{file}, which is included, holds weights for `{name}`", "refit that file, or move them"
            )
    return weighted[0].origin.span.source


def refit(
    network: Network,
    block: Block,
    column: str,
    goal: str,
    method: FitMethod,
    smoothing: float | None,
    notify: Notify,
) -> Refitted:
    """The text of the rule file, with the weights for `goal` fitted to the outcomes in `column`."""
    base, target = network.base, Target(network.base, goal)
    effects = [effect for fact in target.goal.facts for effect in network.wiring.effects_on[fact]]
    source, known = _own_source(network, target, effects), len(target.classes)
    block, truth = target.cases(block, column, notify)
    is_table = target.goal.source.is_distribution
    if is_table and (truth >= known).any():
        row = int(np.argmax(truth >= known))
        raise block.fault(
            row,
            f"`{target.goal.name}` has no column for `{target.classes[truth[row]]}`",
            f"add one, or use {listing(target.classes[:known], 'or')}",
        )
    rows = np.arange(len(truth))
    most = max(1000, MAX_CELLS // len(effects))
    if len(rows) > most:
        notify(f"The weights are fitted to a sample of {counted(most, 'row')}.")
        rows = np.random.default_rng(0).permutation(rows)[:most]
    truth = truth[rows]
    if lacking := [f"`{name}`" for number, name in enumerate(target.classes[:known]) if number not in truth]:
        raise ExpertShellError(
            f"{block.file} has no case in which `{column}` is {listing(lacking, 'or')}",
            "weights need cases of every outcome",
        )
    values = _certainties(network, findings_in(network, block, column, notify), rows, effects)
    refitter = _Refitter(network, values, method, smoothing)
    if is_table:
        table = next(each for each in base.tables if each.name.key == target.goal.key)
        edits = list(refitter.table_edits(table, truth))
    else:
        for number, fact in enumerate(target.goal.facts):
            refitter.conclusion(fact, truth == number)
        edits = list(refitter.rule_edits(source))
    if refitter.untested:
        notify(f"No case tests {listing(dict.fromkeys(refitter.untested), 'or')}, so those weights stay.")
    pieces, position = [], 0
    for start, end, text in sorted(edits):
        pieces += [source.text[position:start], text]
        position = end
    text = "".join([*pieces, source.text[position:]])
    return Refitted(
        format_text(text) if format_text(source.text) == source.text else text, len(rows), refitter.fits
    )
