"""Fuzzing: `python -m tests.fuzz rules|answers|dialogs [libFuzzer options]`, such as `-max_total_time=600`.

It needs atheris, which no extra declares: `pip install atheris`. It starts from the files in rulebases/.
A find is an error that is not the product's own, or an input that takes longer than PATIENCE. The first
input for each is saved in the current folder as `find-…`, and the search goes on.
"""

import re
import signal
import sys
import tempfile
import traceback
import warnings
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["expertshell"]):
    from expertshell.consultation import dialogs, replay, updating
    from expertshell.errors import ExpertShellError
    from expertshell.files import examples
    from expertshell.files.text import source_of
    from expertshell.inference.evaluation import evaluate
    from expertshell.inference.network import load
    from expertshell.rulebase.answers import parse_answer, parse_settings
    from expertshell.rulebase.base import LoadRequest
    from expertshell.shell import commands  # noqa: F401  (importing them declares them)
    from expertshell.shell.state import perform

PATIENCE = 5  # seconds of processor time
MAX_LENGTH = 2048

EVERY_QUESTION = """
ask fever "?"
ask cough "?" uncertain
ask sky "?" one of overcast, clear, "clear, cold", type 1, type 1 b
ask floor "?" one of 1, 2, 20
ask pains "?" any of head, back, none
ask signs "?" any of rash, żółty język
ask age "?" number from 0 to 120
ask gain "?" number
ask mood "?" from model "artur" ahead 1
ask letter "?" from model "xyz" ahead 2
let twice = 2 * gain
if fever and sky is clear and age > 3 then flu {cf 0.5}
"""
ANSWERS = ("yes 0.8", "probably not", "overcast 0,6; clear 0.3", '"clear, cold"', "1, 2", "-1.5e3", "?")


def shipped_texts(suffix):
    return [path.read_text(encoding="utf-8") for path in examples.shipped(suffix).values()]


def rules():
    def attempt(text):
        network = load(LoadRequest(None, source_of("", text).text))
        answers = {}
        for key, question in network.base.questions.items():
            with suppress(ExpertShellError):
                answer = "2" if question.type.is_scalar else next(iter(question.type.menu), "")
                answers[key] = parse_answer(question, answer)
        result = evaluate(network, answers)
        return (
            result.beliefs,
            result.results,
            result.conflicts,
            list(map(result.verdicts, network.base.goals)),
        )

    return attempt, [*shipped_texts(examples.RULES), EVERY_QUESTION]


def answers():
    network = load(LoadRequest(None, EVERY_QUESTION))
    base = network.base

    def attempt(text):
        for variable in base.variables.values():
            try:
                answer = parse_answer(variable, text)
            except ExpertShellError:
                continue
            evaluate(network, {variable.key: answer})
        evaluate(network, parse_settings(base, text))

    saved = re.findall("answer: (.*)", "".join(shipped_texts(examples.DIALOG)))
    settings = [f"{name}={answer} fever=no" for name in base.variables for answer in ANSWERS]
    return attempt, [*saved, *ANSWERS, *settings, "sky is clear"]


def dialog_files():
    networks = {}

    def attempt(text):
        dialog = dialogs.parse_dialog(source_of("", text), Path("fuzzed.dialog.yaml"))
        load_request = dialog.load_request()
        network = networks.get(load_request) or load(load_request)
        if not load_request.typed:
            networks[load_request] = network
        outcomes = list(replay.replay(dialog, network, perform))
        updating.updated(dialog, [each for outcome in outcomes for each in outcome.differences])

    # Without its suffix, the name finds the shipped rules from any folder.
    texts = [text.replace(examples.RULES, "") for text in shipped_texts(examples.DIALOG)]
    return attempt, [*texts, "rules: if a then b\ncases:\n- {answers: &a {a: [yes]}, expect: *a}"]


class HangError(BaseException):
    """Not an Exception, so that nothing in the product can catch it."""


def hang(*_):
    raise HangError


def main(target, *options):
    attempt, seeds = {"rules": rules, "answers": answers, "dialogs": dialog_files}[target]()
    warnings.simplefilter("error")
    signal.signal(signal.SIGVTALRM, hang)

    def one(data):
        signal.setitimer(signal.ITIMER_VIRTUAL, PATIENCE)
        try:
            attempt(data.decode(errors="replace"))
        except ExpertShellError:
            pass
        except (Exception, HangError) as error:
            frames = traceback.extract_tb(error.__traceback__)
            place = [frame for frame in frames if "expertshell" in frame.filename][-1]
            find = Path(f"find-{target}-{type(error).__name__}-{Path(place.filename).stem}-{place.lineno}")
            if not find.exists():
                find.write_bytes(data)
                print(find, traceback.format_exc(), file=sys.stderr)
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)

    corpus = Path(tempfile.mkdtemp(prefix=f"corpus-{target}-", dir="."))
    for number, seed in enumerate(seeds):
        (corpus / str(number)).write_text(seed, encoding="utf-8")
    atheris.Setup([sys.argv[0], f"-max_len={MAX_LENGTH}", "-print_final_stats=1", *options, str(corpus)], one)
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
