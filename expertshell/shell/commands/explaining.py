"""Questioning a consultation. None of these commands changes it."""

from expertshell.consultation import outcome
from expertshell.consultation.agenda import Agenda
from expertshell.consultation.explain import flipping
from expertshell.consultation.explain import whatif as trying
from expertshell.consultation.explain.firings import has_fired, newly_fired
from expertshell.consultation.explain.how import facts_to_prove, how
from expertshell.consultation.explain.reasons import source_of
from expertshell.consultation.explain.why import why
from expertshell.consultation.explain.whynot import facts_to_query, whynot
from expertshell.errors import FaultyFileError, Span, listing
from expertshell.files.numbers import figure
from expertshell.inference.effects import Effect
from expertshell.inference.evaluation import evaluate
from expertshell.inference.network import under
from expertshell.inference.reasons import Reason
from expertshell.rulebase.answers import parse_settings
from expertshell.shell.commands import parameters as take
from expertshell.shell.output import Line, Result, line
from expertshell.shell.registry import Section, command
from expertshell.shell.state import Shell
from expertshell.shell.views import dialog
from expertshell.shell.views.bars import columns, more
from expertshell.shell.views.trees import trees
from expertshell.syntax.printer import rule_text
from expertshell.syntax.tree import Calculus, Decision, Hypotheses, Rule

MAX_ROWS = 30
_ALL = "add --all"


def _explained(reasons: list[Reason]) -> Result:
    return Result(trees(reasons), lambda: {"reasons": reasons})


@command("why", Section.EXPLAINING, in_dialogs=True)
@take.words_argument(take.CONCLUSION)
def explain_why(shell: Shell, text: str) -> Result:
    """Why is this asked, and what would each answer do?

    After the result, or given a conclusion, it is the same as `how`.
    """
    consultation = shell.consultation
    if text.lower().startswith("not "):
        return explain_whynot(shell, text[4:], False)
    if consultation.question is None or (
        text and consultation.base.facts_named(text)[0][0] != consultation.question.key
    ):
        return explain_how(shell, text, False)
    return _explained(why(consultation, consultation.question))


@command("how", Section.EXPLAINING, "how", "how tomorrow is rain", in_dialogs=True)
@take.words_argument(take.CONCLUSION)
@take.all_option
def explain_how(shell: Shell, text: str, whole: bool) -> Result:
    """How was a conclusion reached? The proof, with each rule's share.

    Without CONCLUSION, it explains the leading one.
    """
    return _explained(how(shell.consultation, facts_to_prove(shell.consultation, text), whole))


@command("whynot", Section.EXPLAINING, "whynot tomorrow is rain", in_dialogs=True)
@take.words_argument(take.CONCLUSION)
@take.all_option
def explain_whynot(shell: Shell, text: str, whole: bool) -> Result:
    """What stopped each rule for a conclusion?

    Without CONCLUSION, it explains the runners-up.
    """
    facts = facts_to_query(shell.consultation, text)
    shown = facts if whole else facts[:3]
    result = _explained(whynot(shell.consultation, shown, whole))
    return result._replace(lines=[*result.lines, *more(len(facts) - len(shown), "name one value")])


@command(
    "whatif",
    Section.EXPLAINING,
    "whatif today=dry",
    "whatif today=dry, temperature=warm",
    in_dialogs=True,
    private=True,
)
@take.words_argument(take.SETTING, required=True)
def whatif(shell: Shell, text: str) -> Result:
    """What would the result be with another answer? Changes nothing."""
    consultation = shell.consultation
    changes = parse_settings(consultation.base, text)
    then = consultation.planner.plan(consultation.answers | changes, finished=False)
    then.check_refusals()
    shifts = trying.shifts(consultation.agenda.final, then.final)
    lines = [line("With ", (trying.changes_text(consultation, changes), "bold"), " and the rest as it is:")]
    lines += [line(str(shift), indent=2) for shift in shifts[: dialog.MAX_VERDICTS]] or [
        line("no goal moves", indent=2)
    ]
    lines += more(len(shifts) - dialog.MAX_VERDICTS)
    if unasked := [consultation.base.variables[key].name for key in then.pending]:
        lines.append(line((f"Taken as unknown, and still to ask: {listing(unasked, most=5)}.", "dim")))
    return Result(lines, lambda: outcome.result_data(then.final))


@command("flip", Section.EXPLAINING, "flip", "flip tomorrow", in_dialogs=True)
@take.words_argument(take.GOAL)
def flip(shell: Shell, text: str) -> Result:
    """Which fewest changed answers would change the leading conclusion?

    Each answer is tried as every other choice and as unknown. A number is tried on each side of the
    points at which a comparison turns. Observations are tried with another last symbol, with one more, and
    as a few short runs. Questions that a change opens are answered too; those still to come stay unknown.
    """
    consultation = shell.consultation
    base, final = consultation.base, consultation.agenda.final
    goal = flipping.goal_to_flip(consultation, text)
    search = flipping.flip(consultation, goal)
    lines = [line("Now: ", (flipping.leader_text(final, goal), "bold")), line(search.summary)]
    for changes, result in search.flips:
        lines.append(
            Line(
                [
                    flipping.flip_text(consultation, search, changes),
                    " → ",
                    (flipping.leader_text(result, goal), "bold"),
                ],
                ["  "],
                "      ",
            )
        )
    flips = [
        {
            "changes": {base.variables[key].name: answer.text for key, answer in changes.items()},
            "beliefs": result.beliefs,
        }
        for changes, result in search.flips
    ]
    return Result(
        lines,
        lambda: {
            "goal": goal.name,
            "flips": flips,
            "searched": search.searched,
            "answers": search.changeable,
            "proved": search.is_proved,
        },
    )


@command("compare", Section.EXPLAINING, in_dialogs=True)
def compare(shell: Shell) -> Result:
    """Show the same answers under both calculi."""
    consultation = shell.consultation
    base = consultation.base
    other = next(calculus for calculus in Calculus if calculus is not base.calculus)
    results = {base.calculus: consultation.agenda.final}
    try:
        results[other] = evaluate(under(other, base), consultation.answers)
    except FaultyFileError as error:
        lacking = {fault.message: fault for fault in reversed(error.diagnostics)}
        faults = sorted(lacking.values(), key=error.diagnostics.index)
        lines = [line(f"{base.name} lacks the weights to run under {dialog.CALCULI[other]}:")]
        lines += [
            line((f"line {fault.span.line}: ", "dim"), fault.message, indent=2) for fault in faults[:10]
        ]
        data = {
            base.calculus: consultation.agenda.final.beliefs,
            other: None,
            "lacking": list(map(str, faults)),
        }
        return Result(lines + more(len(faults) - 10), lambda: data)
    both = [results[calculus] for calculus in Calculus]
    facts = outcome.ranked(consultation.agenda.final, consultation.network.conclusions.values())
    rows = [(base.label(fact), *(figure(each.belief(fact)) for each in both)) for fact in facts[:MAX_ROWS]]
    values = [outcome.shown_results(each) for each in both]
    rows += [(name, *(each[name] for each in values)) for name in values[0]]
    lines = columns(rows, ("", *dialog.CALCULI.values())) + more(len(facts) - MAX_ROWS, "--json has all")
    lines.append(
        line(("A probability runs from 0 to 1; a certainty from -1 to 1, where 0 is unknown.", "dim"))
    )
    return Result(lines, lambda: {calculus: results[calculus].beliefs for calculus in Calculus})


@command("facts", Section.EXPLAINING, in_dialogs=True)
def facts(shell: Shell) -> Result:
    """List the answers so far."""
    consultation = shell.consultation
    base = consultation.base
    answers = {base.variables[key].name: answer.text for key, answer in consultation.answers.items()}
    defaults = [each for each in base.questions.values() if each.key in consultation.network.wiring.defaults]
    variables = [
        *map(base.variables.__getitem__, consultation.answers),
        *(each for each in defaults if each.key not in consultation.answers),
    ]
    rows = []
    for variable in variables:
        source = source_of(consultation, variable)
        if variable.name in answers:
            if source.startswith("you"):
                text = source.removeprefix("you said ")
            else:
                text = f"{answers[variable.name]} ({source})"
            rows.append((variable.name, text))
        elif "default" in source:
            rows.append((variable.name, source))
    return Result(columns(rows) or [line("Nothing is answered yet.")], lambda: {"answers": answers})


@command("beliefs", Section.EXPLAINING, in_dialogs=True)
@take.all_option
def beliefs(shell: Shell, whole: bool) -> Result:
    """Show the belief in every conclusion, goals or not."""
    running = shell.consultation.agenda.running
    base = shell.consultation.base
    ranked = outcome.ranked(running, running.network.conclusions.values())
    shown = ranked
    if not whole:
        notable = [fact for fact in ranked if running.belief(fact) != 0 or base.probability_prior(fact)]
        shown = notable[:MAX_ROWS]
    lines = dialog.belief_bars(running, shown, 4) + more(
        len(ranked) - len(shown), f"weaker or unknown; {_ALL}"
    )
    lines += dialog.value_lines(base, outcome.shown_results(running)) + dialog.utility_lines(running)
    lines += [line(text) for text in outcome.conflict_texts(running)[:MAX_ROWS]]
    return Result(lines, lambda: outcome.result_data(running))


@command("trace", Section.EXPLAINING, in_dialogs=True)
def trace(shell: Shell) -> Result:
    """List every rule that has fired, in the order of inference."""
    fired, _ = newly_fired(None, shell.consultation.agenda, None)
    return Result(dialog.firing_lines(fired) or [line("No rule has fired yet.")], lambda: {"fired": fired})


def _state(agenda: Agenda, effect: Effect) -> str:
    if has_fired(agenda, effect):
        return "fired" if agenda.running.values[effect.clauses[0].row] > 0 else "false, LN applies"
    return "waiting" if agenda.waiting[effect.row] else "not fired"


@command("rules", Section.EXPLAINING, "rules", "rules humidity", "rules 3", in_dialogs=True)
@take.words_argument(take.CONCLUSION)
@take.all_option
def rules(shell: Shell, text: str, whole: bool) -> Result:
    """List the rules and whether they fired: all, or those on one name."""
    consultation = shell.consultation
    base, agenda = consultation.base, consultation.agenda
    states: dict[Span, tuple[Rule, str]] = {}
    labelled = {
        rule.span
        for rule in base.rules
        if text and text.casefold() in (rule.label.casefold(), rule.title.casefold())
    }
    named = set(base.facts_named(text)) if text and not labelled else set()
    names = {
        name
        for name, _ in named
        if not base.variables[name].source.is_derived or len(named) == len(base.variables[name].facts)
    }
    for effect in consultation.network.wiring.effects:
        rule = effect.origin
        if (
            not isinstance(rule, Rule)
            or effect.clauses[0].lookup
            or (effect.is_shared and not has_fired(agenda, effect))
            or states.get(rule.span, (rule, ""))[1] == "fired"
        ):
            continue
        reads_it = any(read.name.key in names for read in effect.reads) if names else False
        if not text or rule.span in labelled or effect.fact in named or reads_it:
            states[rule.span] = rule, _state(agenda, effect)
    shown = list(states.values())[: None if whole else 2 * MAX_ROWS]
    lines = [
        Line(
            [
                (rule.title, "cyan"),
                (f" ({state})", "green" if state == "fired" else "dim"),
                f"  {rule_text(rule)}",
            ],
            (),
            "    ",
        )
        for rule, state in shown
    ] + more(len(states) - len(shown), _ALL)
    tables: list[Hypotheses | Decision] = [*base.tables, *base.decisions]
    for table in tables:
        if not text or table.name.key in {name for name, _ in named}:
            lines += map(line, table.span.text.splitlines()[: None if whole else MAX_ROWS])
    for each in base.decision_tables:
        concluded = {output.name.key for output in each.outputs}
        if not text or concluded & {name for name, _ in named}:
            lines += map(line, each.span.text.splitlines()[: None if whole else MAX_ROWS])
    data = [
        {"rule": rule.title, "line": rule.span.line, "text": rule_text(rule), "state": state}
        for rule, state in shown
    ]
    return Result(lines or [line("There are no such rules.")], lambda: {"rules": data})
