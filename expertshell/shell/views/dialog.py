"""The dialog: a question, what an answer set off, and the result."""

from expertshell.consultation.agenda import Agenda
from expertshell.consultation.firings import Firing, newly_fired
from expertshell.consultation.outcome import conclusions, conflict_texts, contenders, value_text
from expertshell.consultation.prompts import number_wanted, observations_wanted
from expertshell.consultation.session import Consultation
from expertshell.consultation.tracks import shares_in, shares_text
from expertshell.errors import counted
from expertshell.files.numbers import figure
from expertshell.inference.evaluation import Evaluation
from expertshell.language.answers import choices_of, is_numbered
from expertshell.language.rulebase import Fact, RuleBase, Variable
from expertshell.language.syntax import Calculus, Kind
from expertshell.shell.output import Line, Part, line, width
from expertshell.shell.views.bars import bars, columns, more

HOW_SURE = "How sure, 0 to 1? (Enter is 1)"
CALCULI = {Calculus.BAYES: "Bayesian odds", Calculus.CERTAINTY: "certainty factors"}
MAX_FIRINGS = 6
MAX_BARS = 5
MAX_VERDICTS = 8
_MENU_WIDTH = 60


def welcome() -> list[Line]:
    return [
        line(("expertshell", "bold"), " asks questions, weighs the answers by rules, and explains itself."),
        line(
            "Try ",
            ("consult weather", "cyan"),
            ", ",
            ("examples", "cyan"),
            " or ",
            ("help", "cyan"),
            ". Tab completes; Ctrl-D leaves.",
        ),
    ]


def summary(base: RuleBase) -> str:
    counts = {
        "rule": len(base.rules),
        "table": len(base.tables) + len(base.decisions),
        "question": len(base.questions),
    }
    return ", ".join(
        [*(counted(count, noun) for noun, count in counts.items() if count), CALCULI[base.calculus]]
    )


def heading(base: RuleBase) -> list[Line]:
    return [line((base.title or base.name, "bold")), line((summary(base), "dim"))]


def next_steps() -> list[Line]:
    return [
        line(),
        line(("Now try how, whynot X, flip, set NAME=ANSWER, facts or save. Ctrl-D leaves.", "dim")),
    ]


def status(consultation: Consultation | None) -> str:
    """The toolbar."""
    if consultation is None:
        return " no rule base │ examples · help · Ctrl-D leaves"
    base, running = consultation.base, consultation.agenda.running
    leading = [f"{base.label(fact)} {figure(running.belief(fact), 2)}" for fact in contenders(running)[:1]]
    left = len(consultation.agenda.needed)
    return " " + " │ ".join(
        [base.name, base.calculus, *leading, f"≤ {left} to go · done · help" if left else "help"]
    )


def question(variable: Variable) -> list[Line]:
    asked = variable.question
    assert asked
    lines = [line(), line((asked.text, "bold"))]
    if asked.help:
        lines.append(line((asked.help, "dim"), indent=2))
    unknown = "unknown" + (f" (taken as {asked.default.text})" if asked.default else "")
    if variable.kind is Kind.NUMBER:
        return [*lines, line(number_wanted(asked), (f", or {unknown}", "dim"), indent=2)]
    if variable.tracker and variable.tracker.hidden:
        step, manner = observations_wanted(variable.tracker)
        return [*lines, line(step, indent=2), line((f"({manner}; or {unknown})", "dim"), indent=2)]
    choices = list(choices_of(variable).values())
    entries: list[list[Part]] = [
        [(f"{number} ", "cyan"), choice] if is_numbered_menu else [choice]
        for is_numbered_menu in [is_numbered(variable)]
        for number, choice in enumerate(choices, 1)
    ]
    notes = [f"or {unknown}"]
    if variable.kind is Kind.ANY_OF:
        notes.insert(0, "any that apply, with commas")
    if asked.uncertain:
        notes.append(f"or say how sure: {choices[0]} 0.8")
    hint = (f"({'; '.join(notes)})", "dim")
    if sum(width(choice) + 5 for choice in choices) + len(hint[0]) > _MENU_WIDTH + 16:
        return [*lines, *(line(*entry, indent=2) for entry in entries), line(hint, indent=2)]
    return [*lines, line(*(part for entry in entries for part in (*entry, "   ")), hint, indent=2)]


def _step_line(source: str, subject: str, figures: str) -> Line:
    return Line([(source, "cyan"), f"  {subject}: ", (figures, "dim")], ["  "], "      ")


def firing_lines(fired: list[Firing]) -> list[Line]:
    return [_step_line(each.rule, each.conclusion, each.arithmetic) for each in fired]


def _model_lines(before: Agenda | None, after: Agenda) -> list[Line]:
    lines = []
    for variable in after.running.network.base.tracked:
        tracker = variable.tracker
        assert tracker
        shares = shares_in(after.running, variable)
        if shares != (shares_in(before.running, variable) if before else tracker.prior.tolist()):
            lines.append(
                _step_line(tracker.title, f"{variable.name} {tracker.time}", shares_text(variable, shares))
            )
    return lines


def progress(before: Agenda | None, after: Agenda) -> list[Line]:
    """The rules that fired since `before`, and the beliefs, unless the result is about to show them."""
    fired, weaker = newly_fired(before, after, MAX_FIRINGS)
    lines = _model_lines(before, after) + firing_lines(fired) + more(weaker, "`trace` lists all")
    return lines + standings(after.running, MAX_BARS) if after.ready else lines


def belief_bars(evaluation: Evaluation, facts: list[Fact], places: int = 2) -> list[Line]:
    label = evaluation.network.base.label
    return bars(
        [
            (label(fact), evaluation.belief(fact) or 0, figure(evaluation.belief(fact), places))
            for fact in facts
        ]
    )


def value_lines(values: dict[str, float | str | None]) -> list[Line]:
    return [
        line(f"{name}: " if isinstance(value, str) else f"{name} = ", (value_text(value), "bold"), indent=2)
        for name, value in values.items()
    ]


def standings(evaluation: Evaluation, most: int) -> list[Line]:
    facts = contenders(evaluation)
    goals = {goal.name for goal in evaluation.network.base.goals}
    values = {
        name: value for name, value in evaluation.results.items() if name in goals and value is not None
    }
    lines = belief_bars(evaluation, facts[:most]) + more(len(facts) - most, "`beliefs` lists all")
    return lines + value_lines(dict(list(values.items())[:most]))


def utility_lines(evaluation: Evaluation) -> list[Line]:
    return [
        each
        for name, utilities in evaluation.utilities.items()
        for each in [line()] * bool(evaluation.beliefs)
        + columns(
            (
                (action, value_text(value))
                for action, value in sorted(utilities.items(), key=lambda item: -(item[1] or 0))
            ),
            (name, "expected utility"),
        )
    ]


def result(evaluation: Evaluation, title: str = "Result") -> list[Line]:
    facts = contenders(evaluation)
    lines = [line(), line((title, "bold"))] if title else []
    lines += belief_bars(evaluation, facts[:MAX_VERDICTS]) + more(
        len(facts) - MAX_VERDICTS, "`beliefs` lists all"
    )
    lines += utility_lines(evaluation)
    lines += [line()] * bool(facts or evaluation.utilities)
    conflicts = conflict_texts(evaluation)
    lines += [Line([text], [("Conflict: ", "bold red")]) for text in conflicts[:MAX_VERDICTS]]
    lines += more(len(conflicts) - MAX_VERDICTS)
    found = conclusions(evaluation)
    for each in found[:MAX_VERDICTS]:
        lines.append(Line([(each.subject, "bold"), each.ending], (), "  "))
        lines += [line((text, "green"), indent=2) for text in each.advice]
    if not evaluation.network.base.goals:
        lines.append(line("There are no rules, so there is nothing to conclude."))
    return lines + more(len(found) - MAX_VERDICTS)
