"""From a posted form to the consultation that it carries, and back.

A page holds each earlier answer in a hidden field, so the server remembers nothing.
"""

from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import sha256
from typing import NamedTuple, TypeAlias
from urllib.parse import parse_qs

from expertshell.api.results import Shared
from expertshell.consultation.alternatives import Alternatives
from expertshell.consultation.session import Consultation
from expertshell.errors import ExpertShellError, listing
from expertshell.files.notation import Notation, without_locale_hint
from expertshell.inference.evaluation import RefusedError
from expertshell.inference.network import Network
from expertshell.rulebase.answers import parse_answer
from expertshell.rulebase.base import Variable
from expertshell.values.base import UNKNOWN, Answer
from expertshell.values.choices import Menu
from expertshell.values.sureness import HEDGES, parse_sureness

Form: TypeAlias = dict[str, list[str]]

_EARLIER = "answer:"


class Served(Shared):
    """The rule base that is served to all visitors. `edition` is a hash that changes with its rules."""

    def __init__(self, network: Network) -> None:
        super().__init__(network)
        self.base = network.base
        self.questions = {each.name: each for each in self.base.questions.values()}
        self._alternatives = Alternatives(network)
        texts = [source.text for source in self.base.sources]
        self.edition = sha256(ascii([texts, self.base.load_request.options]).encode()).hexdigest()[:16]

    def __reduce__(self) -> tuple[object, ...]:
        return Served, (self.network,)

    def consultation(self, answers: dict[str, Answer], halted: bool, checked: bool) -> Consultation:
        """A consultation with these answers. If `checked`, raise for any that a dialog would refuse."""
        consultation = Consultation(self.network)
        consultation.alternatives = self._alternatives
        consultation.set(answers, checked=checked and not halted)
        if halted:
            consultation.halt(checked=checked)
        return consultation


class Entry(NamedTuple):
    """What the controls of a question hold: ticked choices or a typed text, and how sure."""

    values: tuple[str, ...] = ()
    sure: str = next(iter(HEDGES))


@dataclass
class Visit:
    """What the next page shows. Without a question, that is the result."""

    consultation: Consultation
    question: Variable | None = None
    entry: Entry = field(default_factory=Entry)
    error: ExpertShellError | None = None
    edited: bool = False  # the form was made from other rules
    misfits: list[str] = field(default_factory=list)  # answers that were dropped


def parse_form(body: bytes) -> Form:
    try:
        return parse_qs(body.decode(), keep_blank_values=True, strict_parsing=True, errors="strict")
    except ValueError:
        raise ExpertShellError("this is not a form of this page", "programs post JSON to /api") from None


def hidden_fields(served: Served, visit: Visit) -> dict[str, str]:
    """The state of the consultation, as the fields that a page posts back."""
    consultation = visit.consultation
    fields = {"edition": served.edition}
    if consultation.halted:
        fields["halted"] = "yes"
    if visit.question:
        fields["question"] = visit.question.name
    for key, answer in consultation.answers.items():
        fields[_EARLIER + served.base.variables[key].name] = "" if answer.unknown else answer.text
    return fields


def _one(form: Form, name: str, default: str = "") -> str:
    return form.get(name, [default])[-1]


def restored(served: Served, form: Form) -> Visit:
    """Rebuild a consultation from a form's hidden fields. Answers that no longer fit go to `misfits`."""
    earlier = {name.removeprefix(_EARLIER): _one(form, name) for name in form if name.startswith(_EARLIER)}
    answers = {}
    for name, text in list(earlier.items()):
        with suppress(ExpertShellError):
            if question := served.questions.get(name):
                answers[question.key] = parse_answer(question, text, in_full=True) if text else UNKNOWN
                del earlier[name]
    misfits = [f"{name[:60]} = {text[:60] or 'unknown'}" for name, text in earlier.items()]
    try:
        consultation = served.consultation(answers, "halted" in form and _one(form, "do") != "resume", True)
    except ExpertShellError:
        # The rules or the date have changed. Taken one by one, the answers show which no longer fit.
        unchecked = served.consultation(answers, halted=False, checked=False)
        consultation, refused = unchecked.moved_to(served.network)
        misfits += refused
    return Visit(
        consultation,
        edited=_one(form, "edition", served.edition) != served.edition,
        misfits=misfits,
    )


def submitted(served: Served, form: Form) -> Visit:
    """Act on the button that was pressed in a form, and return what to show next."""
    visit, action = restored(served, form), _one(form, "do")
    consultation, notation = visit.consultation, served.base.load_request.notation
    entry = Entry(tuple(filter(str.strip, form.get("value", ()))), _one(form, "sure", Entry().sure))
    if changing := served.questions.get(_one(form, "change")):
        visit.question = changing
        visit.entry = _entry_of(changing, consultation.answers.get(changing.key), notation)
        return visit
    # Whoever ticks a choice and then finishes early means both.
    if action in ("answer", "unknown") or (action == "done" and entry.values):
        if question := served.questions.get(name := _one(form, "question")):
            try:
                consultation.set(
                    {question.key: UNKNOWN if action == "unknown" else _answer(question, entry, notation)}
                )
            except ExpertShellError as error:
                visit.question, visit.entry, visit.error = question, entry, without_locale_hint(error)
                return visit
        else:
            visit.misfits.append(f"{name[:60]} = {listing(entry.values)[:60] or 'unknown'}")
    if action == "done":
        try:
            consultation.halt()
        except RefusedError as error:
            visit.error = error
    visit.question = consultation.question
    return visit


def _answer(variable: Variable, entry: Entry, notation: Notation) -> Answer:
    if not entry.values:
        verb = "choose" if isinstance(variable.type, Menu) else "type"
        is_required = variable.question and variable.question.required
        raise ExpertShellError(
            f"{verb} an answer" if is_required else f"{verb} an answer, or press “I don’t know”"
        )
    return variable.type.from_form(entry.values, parse_sureness(entry.sure[:60]), notation)


def _entry_of(variable: Variable, answer: Answer | None, notation: Notation) -> Entry:
    if answer is None or answer.unknown:
        return Entry()
    values, sureness = variable.type.to_form(answer, notation)
    return Entry(values, min(HEDGES, key=lambda word: abs(HEDGES[word] - sureness)))
