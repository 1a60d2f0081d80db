"""The dialog: a question, what an answer set off, and the result."""

from expertshell.consultation.agenda import Agenda
from expertshell.consultation.explain.firings import Firing, newly_fired
from expertshell.consultation.outcome import contenders, goal_results, value_text
from expertshell.consultation.result_display import result_elements
from expertshell.consultation.session import Consultation
from expertshell.errors import counted
from expertshell.files.numbers import figure
from expertshell.inference.evaluation import Evaluation
from expertshell.inference.sources.markov import MarkovModels, model_in, shares_in, shares_text
from expertshell.rulebase.base import Fact, RuleBase, Variable
from expertshell.shell.output import Line, Part, line, width
from expertshell.shell.views.bars import bars, columns, more
from expertshell.shell.views.elements import lines_of
from expertshell.syntax.tree import Calculus
from expertshell.values.choices import AnyOf, Menu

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
        "rule": len(base.written_rules),
        "table": len(base.tables) + len(base.decisions) + len(base.decision_tables),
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
    """The text of the toolbar: the rule base, the leading belief and how many questions may remain."""
    if consultation is None:
        return " no rule base │ examples · help · Ctrl-D leaves"
    base, running = consultation.base, consultation.agenda.running
    leading = [f"{base.label(fact)} {figure(running.belief(fact), 2)}" for fact in contenders(running)[:1]]
    left = len(consultation.agenda.needed)
    return " " + " │ ".join(
        [base.name, base.calculus, *leading, f"≤ {left} to go · done · help" if left else "help"]
    )


def question(variable: Variable, running: Evaluation) -> list[Line]:
    """A question with its help and choices. `running` gives the values of the names that it shows."""
    asked, value_type = variable.question, variable.type
    assert asked
    lines = [line(), line((running.filled(asked.text), "bold"))]
    if asked.help:
        lines.append(line((running.filled(asked.help), "dim"), indent=2))
    unknown = f"or unknown (taken as {asked.default.text})" if asked.default else "or unknown"
    notes = [] if asked.required else [unknown]
    if not isinstance(value_type, Menu):
        wanted, _, manner = value_type.wanted.partition("; ")
        if manner:
            return [
                *lines,
                line(wanted, indent=2),
                line((f"({'; '.join([manner, *notes])})", "dim"), indent=2),
            ]
        return [*lines, line(wanted, *((f", {note}", "dim") for note in notes), indent=2)]
    choices = list(value_type.menu.values())
    entries: list[list[Part]] = [
        [(f"{number} ", "cyan"), choice] if value_type.is_numbered else [choice]
        for number, choice in enumerate(choices, 1)
    ]
    if isinstance(value_type, AnyOf):
        notes.insert(0, "any that apply, with commas")
    if asked.uncertain:
        notes.append(f"or say how sure: {choices[0]} 0.8")
    hint = (f"({'; '.join(notes)})" if notes else "", "dim")
    if sum(width(choice) + 5 for choice in choices) + len(hint[0]) > _MENU_WIDTH + 16:
        return [*lines, *(line(*entry, indent=2) for entry in entries), line(hint, indent=2)]
    return [*lines, line(*(part for entry in entries for part in (*entry, "   ")), hint, indent=2)]


def _step_line(source: str, subject: str, figures: str) -> Line:
    return Line([(source, "cyan"), f"  {subject}: ", (figures, "dim")], ["  "], "      ")


def firing_lines(fired: list[Firing]) -> list[Line]:
    return [_step_line(each.rule, each.conclusion, each.arithmetic) for each in fired]


def _model_lines(before: Agenda | None, after: Agenda) -> list[Line]:
    lines = []
    for variable in after.running.network.base.questions.values():
        if not isinstance(variable.source, MarkovModels):
            continue
        tracker = model_in(variable.declaration)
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


def value_lines(base: RuleBase, shown: dict[str, str]) -> list[Line]:
    """A line for each entry of `shown`, which maps a decision or computed name to its value in words."""
    return [
        line(f"{name} = " if base.variable(name).type.is_scalar else f"{name}: ", (text, "bold"), indent=2)
        for name, text in shown.items()
    ]


def standings(evaluation: Evaluation, most: int) -> list[Line]:
    """Bars for the highest beliefs, and then the goals' values: at most `most` of each."""
    facts, values = contenders(evaluation), list(goal_results(evaluation).items())
    lines = belief_bars(evaluation, facts[:most]) + more(len(facts) - most, "`beliefs` lists all")
    return lines + value_lines(evaluation.network.base, dict(values[:most]))


def utility_lines(evaluation: Evaluation) -> list[Line]:
    """For each decision, a table of its actions by expected utility, the best first."""
    lines = []
    for name, utilities in evaluation.utilities.items():
        if evaluation.beliefs:
            lines.append(line())
        best_first = sorted(utilities.items(), key=lambda item: -(item[1] or 0))
        rows = [(action, value_text(value)) for action, value in best_first]
        lines += columns(rows, (name, "expected utility"))
    return lines


def result(evaluation: Evaluation, title: str = "Result") -> list[Line]:
    """The result of a consultation: bars, utilities, conflicts, conclusions with their advice, and notes."""
    heading = [line(), line((title, "bold"))] if title else []
    return heading + lines_of(result_elements(evaluation))
