"""Findings and their weights as a rule file for people to read."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, pairwise
from pathlib import Path

import numpy as np

from expertshell.authoring.learning.evidence import NumericFinding
from expertshell.authoring.learning.findings import TrainingCases, one_line
from expertshell.authoring.learning.weights import WeightFit
from expertshell.errors import ExpertShellError, Notify, counted, listing
from expertshell.files.numbers import exact
from expertshell.syntax.formatter import format_text
from expertshell.syntax.lexer import CLAUSES, NAME, OPENERS
from expertshell.syntax.settings import Options
from expertshell.syntax.tree import Strategy
from expertshell.values.choices import OneOf, YesNo
from expertshell.values.numbers import PERCENT_UNIT
from expertshell.values.words import key_of, quoted

_WIDTH = 108
# What would be read as a number, a keyword, or a slip of syntax.
_MISREAD = re.compile(
    rf"^(?:\d|(?:{'|'.join([*OPENERS, *CLAUSES])})\b)"
    r"| (?:uncertain|from model|default|when|cf|ls|ln|prior)(?![a-z])",
    re.IGNORECASE,
)


def rounded(number: float) -> str:
    """Three digits, or two of what is tiny."""
    return np.format_float_positional(float(f"{number:.{3 if number >= 0.001 else 2}g}"), trim="-")


def probability(share: float) -> str:
    """Rounded, but never to 1, since its complement is a weight too."""
    return rounded(share) if share < 0.99 else exact(round(1 - float(f"{1 - share:.2g}"), 15))


def comment(*paragraphs: str) -> list[str]:
    return [
        f"# {row}"
        for text in paragraphs
        for row in textwrap.wrap(one_line(text), _WIDTH, break_on_hyphens=False)
    ]


def _word(text: str) -> str:
    return text if re.fullmatch(NAME, text) and not _MISREAD.search(text) else quoted(text)


def has_no_weight(fit: WeightFit, finding: int) -> bool:
    """Whether a finding's rounded weights are the same for every class."""
    if len(fit.priors) == 2:
        return set(map(rounded, fit.ratios(finding))) == {"1"}
    return all(len(set(map(rounded, row))) == 1 for row in fit.likelihoods[finding])


class _Writer:
    def __init__(self, cases: TrainingCases, fit: WeightFit) -> None:
        self.cases, self.fit = cases, fit
        self.findings = {
            number: each for number, each in enumerate(cases.findings) if not has_no_weight(fit, number)
        }
        self.classes = list(cases.target.values)
        target = one_line(cases.target.column)
        # A question may not be named as what a concluded name starts with, before ` is `.
        self._taken = {"", key_of(target).partition(" is ")[0]} - {key_of(target)}
        self._columns = {key_of(each.column) for each in cases.findings}
        self.target = self._unused_name(target)
        self.names = {number: self._unused_name(each.column) for number, each in self.findings.items()}
        self.goal = _word(self.target)
        if len(self.classes) == 2 and cases.target.kind is not YesNo:
            self.goal += f" is {_word(self.classes[0])}"

    def _unused_name(self, wish: str) -> str:
        name = wish = one_line(wish)
        if key_of(name) in self._taken:
            others = (f"{wish} {number}".strip() for number in count(2))
            name = next(each for each in others if key_of(each) not in self._taken | self._columns)
        self._taken.add(key_of(name))
        return name

    def _has_bands(self, number: int) -> bool:
        return len(self.classes) > 2 and len(self.fit.evidence[number].cuts) > 1

    def header(self, credit: str, options: Options) -> Iterator[str]:
        cases, fit, file = self.cases, self.fit, one_line(Path(self.cases.file).name)
        yield from comment(
            f"Learned from {counted(len(cases.labels), 'case')} in {file}, with smoothing {fit.smoothing:g}.",
            credit,
            fit.summary,
            fit.comparison,
            *left_out(cases),
        )
        title = self.target.replace("_", " ")
        yield f"\ntitle {quoted(f'{title[0].upper()}{title[1:]}, learned from {file}')}"
        if any(map(self._has_bands, self.findings)):
            yield "calculus certainty  # only for the rules that name ranges; the table is Bayes' rule"
        yield f"questions {options.questions or Strategy.BEST}"
        if options.enough:
            yield f"enough {options.enough}"
        yield f"goal {_word(self.target)}\n"

    def question(self, number: int) -> str:
        finding, name = self.findings[number], self.names[number]
        spoken = one_line(name.replace("_", " ").rstrip("?")) or name
        text = (
            f"{spoken[0].upper()}{spoken[1:]}?"
            if finding.kind is YesNo or name.endswith("?")
            else f"What is {spoken}?"
        )
        if finding.is_percent and not PERCENT_UNIT.search(text):
            text = f"{text[:-1]}, in %?"
        # A table's column also answers the question whose text it is.
        text = text if name == one_line(finding.column) else one_line(finding.column)
        kind = finding.kind.keyword
        if finding.kind is OneOf:
            kind += f" {', '.join(map(_word, finding.values))}"
        if isinstance(finding.evidence, NumericFinding):
            low, high = (float(f"{end(finding.evidence.values):.6g}") for end in (np.nanmin, np.nanmax))
            kind += f'\nhelp "The cases run from {exact(low)} to {exact(high)}."'
        return f"ask {_word(name)} {quoted(text)} {kind}"

    def _tests(self, number: int) -> list[str]:
        """The condition for each outcome."""
        finding, name = self.findings[number], _word(self.names[number])
        if finding.kind is YesNo:
            return [name, f"not {name}"]
        if finding.kind is OneOf:
            return [f"{name} is {_word(value)}" for value in finding.values]
        cuts = list(map(exact, self.fit.evidence[number].cuts))
        between = [f"{name} > {low} and {name} <= {high}" for low, high in pairwise(cuts)]
        return [f"{name} <= {cuts[0]}", *between, f"{name} > {cuts[-1]}"]

    def rules(self) -> Iterator[str]:
        own, other = np.bincount(self.cases.labels).tolist()
        yield ""
        yield f"prior {self.goal} = {probability(self.fit.priors[0])}  # {own:,} of {own + other:,} cases"
        if self.cases.target.kind is not YesNo:
            yield f"advice not {self.goal} {quoted(f'More likely, {self.target} is {self.classes[1]}.')}"
        yield ""
        groups = [f"where {self.target} is {each}" for each in self.classes]
        yield from comment(f"Beside each rule: how often it holds {' and '.join(groups)}.")
        for number, finding in self.findings.items():
            ratios, counts = self.fit.ratios(number), self.fit.counts[number]
            weights = {outcome: f"LS {rounded(ratio)}" for outcome, ratio in enumerate(ratios)}
            if len(ratios) == 2:
                first = int(ratios[1] > ratios[0] and finding.kind is not YesNo)
                weights = {first: f"{weights[first]}, LN {rounded(ratios[1 - first])}"}
            yield ""
            tests = self._tests(number)
            for outcome, text in weights.items():
                shares = ", ".join(
                    f"{part:.0f}/{whole:.0f}"
                    for part, whole in zip(counts[outcome], counts.sum(axis=0), strict=True)
                )
                yield f"if {tests[outcome]} then {self.goal} {{{text}}}  # {shares}"

    def table(self) -> Iterator[str]:
        """A table counts a false row as 1 − p, so ranges come from rules, which leave the others unknown."""
        rows = [
            _row("", map(_word, self.classes)),
            _row("prior", map(rounded, self.fit.priors), np.bincount(self.cases.labels)),
        ]
        for number, finding in self.findings.items():
            tests = self._tests(number)
            if self._has_bands(number):
                band = _word(self._unused_name(f"{self.names[number]} range"))
                bands = [f"{band} is {_word(each)}" for each in _band_names(self.fit.evidence[number].cuts)]
                yield ""
                yield from (
                    f"if {test} then {each} {{cf 1}}" for test, each in zip(tests, bands, strict=True)
                )
                tests = bands
            outcomes = range(len(tests)) if finding.kind is OneOf or len(tests) > 2 else [0]
            for outcome in outcomes:
                shares = map(probability, self.fit.likelihoods[number][outcome].tolist())
                rows.append(_row(tests[outcome], shares, self.fit.counts[number][outcome]))
        yield "\n# Beside each row: the number of such cases in each column."
        yield f"hypotheses {_word(self.target)}"
        yield from rows


def _band_names(cuts: Sequence[float]) -> list[str]:
    ends = list(map(exact, cuts))
    return [
        f"up to {ends[0]}",
        *(f"over {low} up to {high}" for low, high in pairwise(ends)),
        f"over {ends[-1]}",
    ]


def _row(head: str, cells: Iterable[str], counts: Iterable[float] = ()) -> str:
    tally = " ".join(f"{each:.0f}" for each in counts)
    row = f"| {head} | {' | '.join(cells)} |"
    return f"{row}  # {tally}" if tally else row


def left_out(cases: TrainingCases) -> list[str]:
    return [
        f"Left out ({reason}): {listing((f'`{each}`' for each in names), most=20)}."
        for reason, names in cases.left_out.items()
    ]


def used_columns(cases: TrainingCases, fit: WeightFit, notify: Notify) -> list[str]:
    """The columns that become questions. Those with no weight join `cases.left_out`, which is reported."""
    used = []
    for number, finding in enumerate(cases.findings):
        if has_no_weight(fit, number):
            cases.left_out["no bearing"].append(finding.column)
        else:
            used.append(finding.column)
    for notice in left_out(cases):
        notify(notice)
    if not used:
        raise ExpertShellError(
            f"no column of {cases.file} says anything about `{cases.target.column}`",
            "each row is a case, and each column a finding",
        )
    return used


def rule_file(cases: TrainingCases, fit: WeightFit, credit: str, options: Options) -> str:
    writer = _Writer(cases, fit)
    body = writer.rules() if len(writer.classes) == 2 else writer.table()
    return format_text(
        "\n".join([*writer.header(credit, options), *map(writer.question, writer.findings), *body])
    )
