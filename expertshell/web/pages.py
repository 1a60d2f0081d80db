"""The question page and the result page. Jinja escapes all that goes into them."""

import re
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from expertshell.api.consulting import question_of
from expertshell.consultation import outcome
from expertshell.consultation.explain import flipping, how
from expertshell.consultation.explain.reasons import is_inapplicable
from expertshell.consultation.explain.why import why
from expertshell.consultation.open_points import OpenPoints
from expertshell.consultation.session import Consultation
from expertshell.errors import ExpertShellError, counted, listing
from expertshell.files.numbers import figure
from expertshell.rulebase.base import Variable
from expertshell.values.base import Answer, ValueType
from expertshell.values.choices import Menu
from expertshell.values.numbers import Number
from expertshell.values.sureness import HEDGES
from expertshell.web.forms import Served, Visit, hidden_fields

MAX_BARS = 8
MAX_VERDICTS = 20


def _marked(text: str) -> Markup:
    """Messages put names in backticks."""
    return Markup(re.sub("`([^`]+)`", r"<q>\1</q>", str(escape(text))))


def _sentence(text: str) -> str:
    """Unlike `capitalize`, this spares a word such as pH, and all later ones."""
    return text[:1].upper() + text[1:] if text.partition(" ")[0].islower() else text


_TEMPLATES = Environment(
    loader=PackageLoader("expertshell.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters.update(
    marked=_marked,
    sentence=_sentence,
    figure=figure,
    counted=counted,
    listing=listing,
    value=outcome.value_text,
)


class Said(NamedTuple):
    name: str
    question: str
    answer: str
    applies: bool


def _said(consultation: Consultation, variable: Variable, answer: Answer) -> Said:
    text = question_of(variable, consultation.agenda.running).text
    spoken = "I don’t know" if answer.unknown else variable.type.spoken(answer)
    return Said(variable.name, text, spoken, not is_inapplicable(consultation, variable))


def _standing(consultation: Consultation) -> dict[str, object]:
    base, running = consultation.base, consultation.agenda.running
    facts = outcome.contenders(running)
    return {
        "beliefs": [(base.label(fact), running.belief(fact)) for fact in facts[:MAX_BARS]],
        "weaker": max(0, len(facts) - MAX_BARS),
        "certainties": any(base.probability_prior(fact) is None for fact in facts),
        "figures": outcome.goal_results(running),
        "utilities": running.utilities,
        "said": [
            _said(consultation, base.variables[key], answer) for key, answer in consultation.answers.items()
        ],
    }


def _keypad(value_type: ValueType) -> str:
    """A phone's keypads have no minus sign, so they fit only numbers that cannot be negative."""
    if not isinstance(value_type, Number) or value_type.low < 0:
        return ""
    return "numeric" if value_type.decimals == 0 else "decimal"


def _asking(consultation: Consultation, variable: Variable) -> dict[str, object]:
    value_type = variable.type
    changing = variable.key in consultation.answers
    return {
        "question": question_of(variable, consultation.agenda.running),
        "control": value_type.control,
        "wanted": "" if isinstance(value_type, Menu) else value_type.wanted,
        "keypad": _keypad(value_type),
        "choices": value_type.menu,
        "own_choices": variable.choices,
        "hedges": HEDGES,
        "changing": changing,
        "left": len(consultation.agenda.needed - {variable.key}),
        "why": why(consultation, variable) if consultation.question is variable else [],
    }


def _flipping(consultation: Consultation) -> dict[str, object] | None:
    try:
        goal = flipping.goal_to_flip(consultation, "")
    except ExpertShellError:  # every goal is a number
        return None
    search = flipping.flip(consultation, goal)
    return {
        "now": flipping.leader_text(consultation.agenda.final, goal),
        "summary": search.summary,
        "ways": [
            (flipping.flip_text(consultation, search, changes), flipping.leader_text(result, goal))
            for changes, result in search.flips
        ],
    }


def _concluding(consultation: Consultation) -> dict[str, object]:
    final = consultation.agenda.final
    return {
        "conclusions": outcome.conclusions(final),
        "conflicts": outcome.conflict_texts(final),
        "notes": OpenPoints(final).notes,
        "most": MAX_VERDICTS,
        "unasked": consultation.halted and consultation.planner.plan(consultation.answers, False).ready,
        "proof": how.how(consultation, how.leading_facts(consultation), hints=False),
        "flip": _flipping(consultation) if consultation.answers else None,
    }


def page(served: Served, visit: Visit) -> str:
    consultation, question = visit.consultation, visit.question
    return _TEMPLATES.get_template("question.html" if question else "result.html").render(
        _asking(consultation, question) if question else _concluding(consultation),
        title=served.base.title or served.base.name,
        visit=visit,
        hidden=hidden_fields(served, visit),
        **_standing(consultation),
    )
