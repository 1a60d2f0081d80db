"""A consultation as a Markdown report."""

import re
from collections.abc import Iterable, Iterator, Sequence

from expertshell.consultation import outcome
from expertshell.consultation.explain.how import how, leading_facts
from expertshell.consultation.open_points import OpenPoints
from expertshell.consultation.session import Consultation
from expertshell.errors import listing
from expertshell.files.display import visible
from expertshell.files.numbers import figure
from expertshell.inference.reasons import Reason
from expertshell.shell.views import dialog

_MARKUP = re.compile(r"[\\`*_\[\]<>|&~$#@]|^[-+=]|(?<=\w):(?=//)|(?<=www)\.")
_LIST_NUMBER = re.compile(r"^([0-9]+)([.)])(?=\s|$)")


def _escaped(text: str) -> str:
    return _LIST_NUMBER.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", visible(text).strip()))


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    body = [f"| {' | '.join(map(_escaped, row))} |" for row in rows]
    return [f"| {' | '.join(header)} |", "|---" * len(header) + "|", *body] if body else ["None."]


def _outline(reasons: Iterable[Reason], depth: int = 0) -> Iterator[str]:
    for reason in reasons:
        text = f"*{_escaped(reason.text)}*" if reason.kind == "because" else _escaped(reason.text)
        subject = (
            f"**{_escaped(reason.subject)}**"
            if reason.kind in ("belief", "rule")
            else _escaped(reason.subject)
        )
        share = reason.figures.get("share")
        yield (
            "  " * depth
            + "- "
            + ": ".join(filter(None, [subject, text]))
            + ("" if share is None else f" ({share:+.0%} of the weight)")
        )
        yield from _outline(reason.parts, depth + 1)


def report(consultation: Consultation) -> str:
    base, agenda = consultation.base, consultation.agenda
    running = agenda.running
    lines = [
        f"# {_escaped(base.title or base.name)}",
        "",
        f"A consultation of {_escaped(base.name)} ({dialog.summary(base)}).",
    ]
    if agenda.pending:
        pending = listing(base.variables[key].name for key in agenda.pending)
        lines += ["", f"It is not finished. Still to ask: {_escaped(pending)}."]
    lines += ["", "## Result", ""]
    lines += [f"- **Conflict**: {_escaped(text)}" for text in outcome.conflict_texts(running)]
    for subject, words, advice in outcome.conclusions(running):
        lines += [
            f"- **{_escaped(subject)}**" + (words and f": {words}"),
            *(f"  - {_escaped(text)}" for text in advice),
        ]
    lines += [f"- {_escaped(note)}" for note in OpenPoints(running).notes]
    answers = [
        (
            base.variables[key],
            base.variables[key].type.spoken(answer) if base.variables[key].type.is_scalar else answer.text,
        )
        for key, answer in consultation.answers.items()
    ]
    lines += ["", "## Answers", ""]
    lines += _table(
        ("Question", "Answer"),
        (
            (running.filled(each.question.text) if each.question else each.name, text)
            for each, text in answers
        ),
    )
    facts = outcome.ranked(running, consultation.network.conclusions.values())
    rows = [(base.label(fact), figure(running.belief(fact))) for fact in facts if running.belief(fact) != 0]
    rows += outcome.shown_results(running).items()
    lines += ["", "## Beliefs", "", *_table(("Conclusion", "Belief"), rows)]
    lines += ["", "## Reasons", "", *_outline(how(consultation, leading_facts(consultation), whole=True))]
    return "\n".join(lines) + "\n"
