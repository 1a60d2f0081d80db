"""The dialog file: one YAML format for recording, saving, resuming, replay and rule tests."""

import os
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from expertshell.consultation.expectations import leader
from expertshell.consultation.session import Consultation
from expertshell.errors import ExpertShellError, Source
from expertshell.files import examples
from expertshell.files.documents import Item, parse_document
from expertshell.files.examples import RULES, locate
from expertshell.files.text import STDIN, read_source
from expertshell.rulebase.base import LoadRequest
from expertshell.syntax import settings

MAX_EXPECTED = 8

_KEYS = ("rulebase", "rules", "calculus", "questions", "enough", "today", "dialog", "cases")
_SHAPE = "a dialog file has `rulebase:`, and `dialog:` or `cases:`"


class DialogStep(NamedTuple):
    """One entry under `dialog:`. It has `ask` and `answer`, or a command in `do` and what it `shows`."""

    place: Item
    ask: Item | None
    answer: Item | None
    do: Item | None
    shows: list[Item]
    expect: list[tuple[Item, Item]]


class Case(NamedTuple):
    """One entry under `cases:`: answers given by name, and the result that they should lead to."""

    place: Item
    name: str
    answers: list[tuple[Item, Item]]
    expect: list[tuple[Item, Item]]
    refused: Item | None  # a part of the text with which the answers must be refused


class Dialog(NamedTuple):
    """A parsed dialog file. `typed` is the text under `rules:`, and `steps` is None without `dialog:`."""

    path: Path
    source: Source
    rulebase: Item | None
    typed: str
    options: settings.Options
    steps: list[DialogStep] | None
    cases: list[Case]

    def load_request(self, other: Path | None = None) -> LoadRequest:
        """What to load. `other` stands in for the rule file, or for `rules` if that is all there is."""
        if other or self.rulebase is None:
            return LoadRequest(other, "" if other and self.rulebase is None else self.typed, self.options)
        with self.rulebase.blamed():
            return LoadRequest(locate(self.rulebase.text, RULES, self.path.parent), self.typed, self.options)


def read_dialog(path: Path) -> Dialog:
    return parse_dialog(read_source(path), path)


def parse_dialog(source: Source, path: Path) -> Dialog:
    document = parse_document(source)
    keys = {key.text.lower() for key, _ in document.pairs} if document.is_map else set()
    if keys.isdisjoint(_KEYS):
        raise document.fault("this is not a dialog file", _SHAPE)
    fields = document.fields(_KEYS)
    if keys.isdisjoint(("rulebase", "rules")) or keys.isdisjoint(("dialog", "cases")):
        raise document.fault("this dialog file is incomplete", _SHAPE)
    options: dict[str, Any] = {}
    for name in fields.keys() & settings.Options._fields:
        with fields[name].blamed():
            options[name] = settings.PARSERS[name](fields[name].text)
    return Dialog(
        path,
        source,
        fields.get("rulebase"),
        fields["rules"].text if "rules" in fields else "",
        settings.Options(**options),
        [_step(item) for item in fields["dialog"].items] if "dialog" in fields else None,
        [
            _case(item, number)
            for number, item in enumerate(fields["cases"].items if "cases" in fields else (), 1)
        ],
    )


def _answer(item: Item) -> Item:
    """An answer as it would be typed: a list or mapping of choices is joined, and `null` becomes `?`."""
    if item.is_null:
        return Item(item.span, "?")
    if isinstance(item.value, str):
        return item
    if item.is_map:
        return Item(item.span, ", ".join(f"{choice.text} {sure.text}" for choice, sure in item.pairs))
    return Item(item.span, ", ".join(choice.text for choice in item.items) or "none")


def _step(item: Item) -> DialogStep:
    fields = item.fields(("ask", "answer", "do", "shows", "expect"))
    if not fields or ("do" in fields and "answer" in fields) or ("shows" in fields and "do" not in fields):
        raise item.fault(
            "this step is not one that can be played", "write `ask` with `answer`, or `do` with `shows`"
        )
    shows = []
    if (wanted := fields.get("shows")) is not None:
        shows = [wanted] if isinstance(wanted.value, str) else wanted.items
    return DialogStep(
        item,
        fields.get("ask"),
        _answer(fields["answer"]) if "answer" in fields else None,
        fields.get("do"),
        shows,
        fields["expect"].pairs if "expect" in fields else [],
    )


def _case(item: Item, number: int) -> Case:
    fields = item.fields(("name", "answers", "expect", "refused"))
    answers = (
        [(name, _answer(answer)) for name, answer in fields["answers"].pairs] if "answers" in fields else []
    )
    name = fields["name"].text if "name" in fields else f"case {number}"
    return Case(
        item, name, answers, fields["expect"].pairs if "expect" in fields else [], fields.get("refused")
    )


class _Dumper(yaml.SafeDumper):
    pass


class _OneLine(dict[str, object]):
    pass


_Dumper.add_representer(
    Decimal, lambda dumper, number: dumper.represent_scalar("tag:yaml.org,2002:float", f"{number:f}")
)
_Dumper.add_representer(
    _OneLine, lambda dumper, pairs: dumper.represent_mapping("tag:yaml.org,2002:map", pairs, True)
)


def _dump(value: object) -> str:
    return yaml.dump(value, Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=100)


class Recorder:
    """Writes a consultation as the dialog that leads straight to its answers, so that it always replays.

    Changed and forgotten answers leave no trace in it. Its steps are reused while answers are only added.
    """

    def __init__(self) -> None:
        self._played: Consultation | None = None
        self._steps: list[str] = []

    def text(self, consultation: Consultation, path: Path) -> str:
        """The dialog file for a consultation. The rule file is named relative to `path`."""
        answers, played = consultation.answers, self._played
        self._played = None  # until its steps are complete, in case of an interruption
        if (
            played is None
            or played.network is not consultation.network
            or not played.answers.items() <= answers.items()
        ):
            played, self._steps = Consultation(consultation.network), []
        while len(played.answers) < len(answers):
            question = played.question
            if question is not None and question.key in answers:
                played.answer(answers[question.key], checked=False)
                step: dict[str, object] = {"ask": question.name, "answer": answers[question.key].text}
            else:
                key = next(key for key in answers if key not in played.answers)
                played.set({key: answers[key]}, checked=False)
                step = {"do": f"set {played.base.variables[key].name}={answers[key].text}"}
            self._steps.append(_dump([step | _expectation(played)]))
        self._played = played
        steps = list(self._steps)
        if consultation.halted:
            steps.append(_dump([{"do": "done"} | _expectation(consultation)]))
        load_request = consultation.base.load_request
        header = {
            "rulebase": load_request.path and _reference(load_request.path, path.parent),
            "rules": load_request.typed,
        }
        options = load_request.options._replace(today=consultation.base.today)
        header |= {name: value and str(value) for name, value in options._asdict().items()}
        body = "".join(f"  {line}\n" for step in steps for line in step.rstrip("\n").split("\n"))
        return _dump({key: value for key, value in header.items() if value}) + (
            f"dialog:\n{body}" if body else "dialog: []\n"
        )


def _reference(rules: Path, folder: Path) -> str:
    """How a dialog file in `folder` names its rules: by a shipped example's name, or by a path."""
    if rules == STDIN:
        raise ExpertShellError(
            "a dialog cannot be saved for rules that came from stdin", "put them in a file"
        )
    rules, folder = rules.resolve(), folder.resolve()
    if (
        rules.parent == examples.FOLDER.resolve() != folder
        and locate(rules.stem, RULES, folder).resolve() == rules
    ):
        return rules.stem
    return Path(os.path.relpath(rules, folder) if rules.drive == folder.drive else rules).as_posix()


def _expectation(consultation: Consultation) -> dict[str, object]:
    """The `expect:` entry for the present step, with the goals' values and highest beliefs."""
    running, base = consultation.agenda.running, consultation.base
    goals = [goal for goal in base.goals if goal.source.is_derived]
    results = running.results
    beliefs = {
        fact: running.belief(fact)
        for goal in goals
        if goal.name not in results and not goal.type.is_scalar
        for fact in goal.facts
    }
    leading = sorted(beliefs, key=lambda fact: -(beliefs[fact] or 0))[:MAX_EXPECTED]
    expected: dict[str, float | str | None] = {
        base.label(fact): beliefs[fact] for fact in leading if beliefs[fact] != 0
    }
    expected |= {goal.name: results[goal.name] for goal in goals if results.get(goal.name) is not None}
    if not consultation.agenda.ready:
        # A value without a figure here could take the lead unnoticed, so the last step names the leader.
        contested = [goal for goal in goals if len(goal.facts) > 1 and goal.name not in results]
        expected |= {goal.name: leader(running, goal) for goal in contested[:MAX_EXPECTED]}
    written = {
        name: Decimal(f"{value:.4f}") if isinstance(value, float) else value
        for name, value in expected.items()
    }
    return {"expect": _OneLine(written)} if written else {}
