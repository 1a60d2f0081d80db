"""The question page and the result page. Jinja escapes all that goes into them."""

import re
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from expertshell.api.consulting import question_of
from expertshell.consultation import how, outcome, whatif
from expertshell.consultation.prompts import number_wanted, observations_wanted
from expertshell.consultation.reasons import is_barred
from expertshell.consultation.session import Consultation
from expertshell.consultation.why import why
from expertshell.errors import ExpertShellError, counted, listing
from expertshell.files.numbers import figure
from expertshell.language.answers import HEDGES, Answer, choices_of, parse_picks
from expertshell.language.rulebase import Variable
from expertshell.language.syntax import Kind
from expertshell.web.forms import Served, Visit, hidden_fields, is_typed

MAX_BARS = 8
MAX_VERDICTS = 20

_HEDGE_FOR = {level: word for word, level in HEDGES.items()}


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
    variable: Variable
    answer: str
    applies: bool


def _spoken(variable: Variable, answer: Answer) -> str:
    """In the words of the controls: `dim (probably)` for `dim 0.6`."""
    if answer.unknown:
        return "I don’t know"
    picks = [] if is_typed(variable) else parse_picks(variable, answer.text, in_full=True)
    levels = {pick.sureness or 1 for pick in picks}
    if len(levels) != 1 or (level := levels.pop()) == 1 or level not in _HEDGE_FOR:
        return answer.text
    return f"{', '.join(choices_of(variable)[pick.choice] for pick in picks)} ({_HEDGE_FOR[level]})"


def _standing(consultation: Consultation) -> dict[str, object]:
    base, running = consultation.base, consultation.agenda.running
    facts, goals = outcome.contenders(running), {goal.name for goal in base.goals}
    return {
        "beliefs": [(base.label(fact), running.belief(fact)) for fact in facts[:MAX_BARS]],
        "weaker": max(0, len(facts) - MAX_BARS),
        "certainties": any(base.probability_prior(fact) is None for fact in facts),
        "figures": {
            name: value for name, value in running.results.items() if name in goals and value is not None
        },
        "utilities": running.utilities,
        "said": [
            Said(variable, _spoken(variable, answer), not is_barred(consultation, variable))
            for key, answer in consultation.answers.items()
            for variable in [base.variables[key]]
        ],
    }


def _asking(consultation: Consultation, variable: Variable) -> dict[str, object]:
    assert variable.question
    wanted = ""
    if variable.kind is Kind.NUMBER:
        wanted = number_wanted(variable.question)
    elif variable.tracker and variable.tracker.hidden:
        wanted = "; ".join(observations_wanted(variable.tracker))
    changing = variable.key in consultation.answers
    return {
        "question": question_of(variable),
        "wanted": wanted,
        "choices": choices_of(variable),
        "own_choices": variable.choices,
        "hedges": HEDGES,
        "changing": changing,
        "left": len(consultation.agenda.needed - {variable.key}),
        "why": why(consultation, variable) if consultation.question is variable else [],
    }


def _flipping(consultation: Consultation) -> dict[str, object] | None:
    try:
        goal = whatif.goal_to_flip(consultation, "")
    except ExpertShellError:  # every goal is a number
        return None
    search = whatif.flip(consultation, goal)
    return {
        "now": whatif.leader_text(consultation.agenda.final, goal),
        "summary": search.summary,
        "ways": [
            (whatif.changes_text(consultation, changes), whatif.leader_text(result, goal))
            for changes, result in search.flips
        ],
    }


def _concluding(consultation: Consultation) -> dict[str, object]:
    final = consultation.agenda.final
    return {
        "conclusions": outcome.conclusions(final),
        "conflicts": outcome.conflict_texts(final),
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
