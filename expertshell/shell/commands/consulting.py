"""Loading rules and starting a consultation. A failure leaves the rules and answers as they were."""

import re
from datetime import date
from pathlib import Path

import click

from expertshell.consultation import outcome
from expertshell.consultation.session import Consultation
from expertshell.errors import ExpertShellError, counted
from expertshell.files import examples
from expertshell.files.text import STDIN, read_source, refuse_sheet, refuse_to_replace, write_text
from expertshell.inference.evaluation import accepted
from expertshell.inference.network import load, under
from expertshell.rulebase.answers import parse_settings
from expertshell.rulebase.base import LoadRequest, RuleBase
from expertshell.shell.commands import parameters as take
from expertshell.shell.commands import saving
from expertshell.shell.library import DATA_SUFFIXES
from expertshell.shell.output import Line, Result, line
from expertshell.shell.registry import Section, command
from expertshell.shell.state import Shell, perform
from expertshell.shell.views import dialog
from expertshell.shell.views.bars import columns
from expertshell.syntax import settings
from expertshell.syntax.settings import Options
from expertshell.syntax.tree import Calculus, Enough, Strategy
from expertshell.values.base import Answer


def _given(base: RuleBase, texts: tuple[str, ...]) -> dict[str, Answer]:
    """The answers in the `--set NAME=ANSWER` options, by the key of the name."""
    return {key: answer for text in texts for key, answer in parse_settings(base, text).items()}


def warn_of_misfits(shell: Shell, misfits: list[str]) -> None:
    if misfits:
        shell.notify(
            f"{counted(len(misfits), 'answer')} no longer {'fits' if len(misfits) == 1 else 'fit'} the rules:"
        )
        shell.tell([line(misfit, indent=2) for misfit in misfits])


def tell_of_saved_day(shell: Shell, consultation: Consultation) -> None:
    if consultation.base.today not in (None, shell.today or date.today()):
        shell.notify(f"`today()` is {consultation.base.today}, as it was saved; --today changes it.")


def going_on(consultation: Consultation) -> list[Line]:
    """What is known before the first question: how many answers there are, and what follows from them."""
    lines = []
    if consultation.answers:
        lines.append(
            line(f"Going on from {counted(len(consultation.answers), 'answer')}; `facts` lists them.")
        )
    if consultation.answers or not consultation.question:
        lines += dialog.progress(None, consultation.agenda)
    return lines


def _begin(shell: Shell, consultation: Consultation, asking: bool) -> None:
    """Replace the shell's consultation, after offering to save the old one."""
    saving.offer_to_save(shell)
    shell.current, shell.asking = consultation, asking
    shell.record, shell.saved, shell.save_path = None, {}, None


@command(
    "consult",
    Section.RULES,
    "consult weather",
    "consult weather --calculus certainty",
    "consult --resume car.dialog.yaml",
)
@click.argument("rules", type=take.RULES, required=False)
@take.calculus_option
@take.questions_option
@take.enough_option
@take.set_option
@click.option("--record", type=take.NEW_DIALOG, help="Write the dialog to this file after every answer.")
@click.option("--resume", type=take.DIALOG, help="Go on from a saved dialog.")
@take.today_option
@take.locale_option
@take.encoding_option
def consult(
    shell: Shell,
    rules: Path | None,
    calculus: Calculus | None,
    questions: Strategy | None,
    enough: Enough | None,
    given: tuple[str, ...],
    record: Path | None,
    resume: Path | None,
) -> Result:
    """Hold a consultation.

    RULES is a file or the name of a shipped example. Without it, the loaded rules and answers are used.
    Piped lines are the answers, and then commands. With --resume, --encoding is for the dialog file alone.
    """
    options, misfits = Options(calculus, questions, enough), list[str]()
    if STDIN in (rules, resume):
        raise ExpertShellError(
            "a consultation reads its answers from stdin", "give it a file, or use `run -`"
        )
    if resume is not None:
        from expertshell.consultation import dialogs, replay

        saved = dialogs.parse_dialog(read_source(resume, shell.encoding), resume)
        consultation, misfits = replay.resume(
            saved, shell.new_load_request(rules, options, is_data_read=True), perform
        )
        tell_of_saved_day(shell, consultation)
    elif rules is not None:
        consultation = Consultation(load(shell.new_load_request(rules, options)))
    else:
        load_request = shell.consultation.base.load_request
        amended = shell.amended(load_request, options)
        network = shell.consultation.network if amended == load_request else load(amended)
        consultation, misfits = shell.consultation.moved_to(network)
    restored = dict(consultation.answers)
    if given:
        consultation.set(_given(consultation.base, given))
    if record:
        refuse_to_replace(record, [*consultation.base.files, *([resume] if resume and misfits else ())])
    recording = record and saving.recording(shell, record)
    if record and not (resume and resume.resolve() == record.resolve()):
        saving.may_replace(shell, record)
    if recording:
        recording(consultation)
    if rules or resume:
        _begin(shell, consultation, asking=True)
    shell.current, shell.asking, shell.json_result = consultation, True, shell.wants_json
    shell.record = recording or shell.record
    if resume is not None:
        shell.saved, shell.save_path = restored, None if misfits else resume
    warn_of_misfits(shell, misfits)
    return Result(dialog.heading(consultation.base) + going_on(consultation), lambda: None)


@command(
    "run",
    Section.RULES,
    "run weather --set today=rain --set humidity=low",
    "run alarm --set alarm=yes --json",
)
@click.argument("rules", type=take.RULES, required=False)
@take.calculus_option
@take.set_option
@take.today_option
@take.locale_option
@take.encoding_option
def run(shell: Shell, rules: Path | None, calculus: Calculus | None, given: tuple[str, ...]) -> Result:
    """Give the result without asking; what is not set is unknown.

    Without RULES, the loaded rules and answers are used, and stay as they are.
    """
    if rules is not None:
        network, answers = load(shell.new_load_request(rules, Options(calculus))), {}
    else:
        network, answers = shell.consultation.network, shell.consultation.answers
        if shell.today or shell.notation:
            network = load(shell.amended(network.base.load_request, Options()))
        network = under(calculus, network.base) if calculus else network
    evaluation = accepted(network, answers | _given(network.base, given))
    return Result(dialog.result(evaluation, ""), lambda: outcome.result_data(evaluation))


@command("load", Section.RULES, "load weather", "load my.rules --calculus certainty", "load links.csv")
@click.argument(
    "name",
    type=take.model_type("FILE", *examples.KINDS, files=(examples.RULES, *DATA_SUFFIXES)),
)
@take.calculus_option
@take.questions_option
@take.enough_option
@take.today_option
@take.locale_option
@take.data_options
def load_file(
    shell: Shell, name: str, calculus: Calculus | None, questions: Strategy | None, enough: Enough | None
) -> Result:
    """Load rules without starting the dialog, or a model or graph to query by name."""
    rules = examples.locate(name, tuple(examples.KINDS))
    take.refuse_dialog(rules)
    if rules.suffix.lower() in DATA_SUFFIXES:
        return shell.models.load(shell, rules)
    refuse_sheet(rules, shell.sheet)
    network = load(shell.new_load_request(rules, Options(calculus, questions, enough)))
    _begin(shell, Consultation(network), asking=False)
    return _loaded(shell.consultation)


def _loaded(consultation: Consultation) -> Result:
    base = consultation.base
    kept = [line(f"Kept {counted(len(consultation.answers), 'answer')}.")] if consultation.answers else []
    data = {
        "name": base.name,
        "calculus": base.calculus,
        "rules": len(base.written_rules),
        "questions": len(base.questions),
    }
    return Result(dialog.heading(base) + kept, lambda: data)


def _move(shell: Shell, load_request: LoadRequest) -> Consultation:
    network = load(load_request)
    shell.current, misfits = shell.current.moved_to(network) if shell.current else (Consultation(network), [])
    warn_of_misfits(shell, misfits)
    return shell.current


@command("reload", Section.RULES)
@take.encoding_option
def reload(shell: Shell, path: Path | None = None) -> Result:
    """Read the rule file again, and keep the answers.

    Rules that were typed at the prompt are dropped.
    """
    load_request = LoadRequest() if path and not shell.current else shell.consultation.base.load_request
    if (path := path or load_request.path) in (None, STDIN):
        raise ExpertShellError("these rules have no file", "`load` one, or `edit my.rules`")
    is_loaded_file = path and load_request.path and path.resolve() == load_request.path.resolve()
    encoding = shell.encoding or (load_request.encoding if is_loaded_file else None)
    consultation = _move(shell, load_request._replace(path=path, typed="", encoding=encoding))
    if load_request.typed:
        shell.notify("Dropped what was typed at the prompt:")
        shell.tell([line(text, indent=2) for text in load_request.typed.splitlines()])
    return _loaded(consultation)


@command("edit", Section.RULES, "edit", "edit my.rules")
@click.argument("file", type=take.file_type(".rules"), required=False)
@take.encoding_option
def edit(shell: Shell, file: Path | None) -> Result:
    """Open the rule file in $EDITOR, then reload it and keep the answers.

    A shipped example is first copied to the current folder.
    """
    base = None if file and not shell.current else shell.consultation.base
    path = file or (base and base.load_request.path)
    if not path or path == STDIN:
        raise ExpertShellError("these rules have no file", "name one, as in `edit my.rules`")
    if base and path.parent == examples.FOLDER:
        if taken := [source.name for source in base.files if Path(source.name).exists()]:
            raise ExpertShellError(
                f"{base.name} is shipped, and its copy would replace {taken[0]}", f"`edit {taken[0]}`"
            )
        for source in base.files:
            write_text(Path(source.name), read_source(source).text)
        path = Path(path.name)
        shell.encoding = None  # the copy is UTF-8
        shell.notify(f"Editing a copy of the example: {path}")
    try:
        click.edit(filename=str(path.absolute()))
    except click.ClickException as error:
        raise ExpertShellError(error.message, "set $EDITOR to your editor") from None
    included = base and base.load_request.path and file and path.resolve() in base.files
    try:
        return reload(shell, None if included else path)
    except ExpertShellError:
        shell.notify(f"The rules stay as they were; `edit {path}` opens the file again.")
        raise


def add_typed(shell: Shell, text: str) -> list[Line]:
    """Try a statement on top of the loaded rules."""
    load_request = shell.current.base.load_request if shell.current else LoadRequest()
    keyword, _, value = text.partition(" ")
    if keyword.lower() in Options._fields:
        chosen = {keyword.lower(): settings.PARSERS[keyword.lower()](value.strip())}
        load_request = load_request._replace(options=load_request.options._replace(**chosen))
    else:
        load_request = load_request._replace(typed=f"{load_request.typed}{text}\n")
    consultation = _move(shell, load_request)
    message = f"Now {dialog.summary(consultation.base)}."
    if not shell.asking:
        message += " `consult` asks the questions."
    added = line(message)
    return [added, *(dialog.progress(None, consultation.agenda) if consultation.answers else ())]


@command("examples", Section.RULES)
def list_examples(shell: Shell) -> Result:
    """List the shipped rule bases, models and graphs."""
    titles: dict[str, str] = {}
    lines = []
    for suffix, (_, use) in examples.KINDS.items():
        group = {}
        for name, path in examples.shipped(suffix).items():
            text = path.read_text(encoding="utf-8")
            title = re.search(r'^title "(.*)"', text, re.MULTILINE) or re.search(
                r"^# (.*?)\.?$", text, re.MULTILINE
            )
            group[name] = title[1] if title else ""
        lines += [line((f"For {use.split()[0]}", "bold")), *columns(group.items())]
        titles |= group
    return Result(
        [*lines, line((f"The files are in {examples.FOLDER}", "dim"))], lambda: {"examples": titles}
    )
