"""A command is declared once. The command line, the REPL, completion and help all come from that."""

import re
from collections.abc import Callable, Iterable, Sequence
from enum import StrEnum
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import click

from expertshell.errors import ExpertShellError, did_you_mean, listing
from expertshell.files import examples
from expertshell.shell.output import Result

if TYPE_CHECKING:
    from expertshell.shell.state import Shell

Completer: TypeAlias = Callable[["Shell"], Iterable[str]]

# Unlike shlex, this keeps the apostrophe of `Crohn's` and the backslashes of a Windows path.
# An open quotation runs to the end of the line, as Tab leaves it after a folder.
WORD = re.compile(r"""(?<!\S)(?:'[^']*'(?!\S)|"[^"]*$)|(?:"[^"]*"|\S)+""")


class ArgumentType(click.ParamType):  # type: ignore[type-arg, unused-ignore]
    """The type of a command's argument or option, with its own parser and completions.

    Files whose names end in one of `suffixes` are offered too. After an opening bracket, `within` completes
    in place of `complete`.
    """

    def __init__(
        self,
        name: str,
        complete: Completer = lambda shell: (),
        parse: Callable[[str], Any] = str,
        suffixes: tuple[str, ...] = (),
        within: Completer | None = None,
    ) -> None:
        self.name = name
        self.complete = complete
        self.parse = parse
        self.suffixes = suffixes
        self.within = within

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return self.parse(value) if isinstance(value, str) else value


class Several(click.Option):
    """An option that takes each word up to the next option, as from a shell's `*`, and may be repeated."""

    def __init__(self, names: Sequence[str], **settings: Any) -> None:
        super().__init__(names, multiple=True, **settings)


def _spread(arguments: Sequence[str], params: Iterable[click.Parameter]) -> list[str]:
    """`--ham a b` as click wants it: `--ham a --ham b`."""
    several = {name for param in params if isinstance(param, Several) for name in param.opts}
    words, option = list[str](), ""
    for word in arguments:
        if word.startswith("-") and word != "-":
            option = word.partition("=")[0]
        elif option in several and words[-1] != option:
            words.append(option)
        words.append(word)
    return words


class Section(StrEnum):
    """The parts of `help`, in order."""

    RULES = "Rules"
    EXPLAINING = "Explaining"
    STEERING = "Changing and keeping"
    AUTHORING = "Authoring"
    MODELS = "Markov models and graphs"
    HIDDEN = "Hidden Markov models"
    PROBABILITY = "Probability"
    SPAM = "Spam"
    GENERAL = "General"


class Command(NamedTuple):
    """A declared command, with the click parser of its arguments."""

    name: str
    section: Section
    parser: click.Command
    examples: tuple[str, ...]
    in_dialogs: bool  # it only reads or steers a consultation, so a dialog file may run it
    private: bool  # its arguments hold answers, which are kept out of the history file
    verbatim: bool  # its arguments are the rest of the line as typed, with its quotes

    @property
    def summary(self) -> str:
        return " ".join((self.parser.help or "").partition("\n\n")[0].split())

    def run(self, shell: "Shell", arguments: Sequence[str]) -> tuple[Result, bool]:
        """The result, and whether it is wanted as JSON."""
        try:
            options = self.parser.make_context(self.name, _spread(arguments, self.parser.params)).params
        except click.UsageError as error:
            raise self._reworded(error) from None
        shell.wants_json = as_json = options.pop("json")
        shell.encoding, shell.sheet = options.pop("encoding", None), options.pop("sheet", None)
        shell.notation, shell.today = options.pop("locale", None), options.pop("today", None)
        assert self.parser.callback
        return self.parser.callback(shell, **options), as_json

    def _reworded(self, error: click.UsageError) -> ExpertShellError:
        """A usage error from click, in this shell's wording and with a hint."""
        message, hint = re.sub(r"'(-[-\w]+)'", r"`\1`", error.format_message().rstrip(".")), ""
        if isinstance(error, click.MissingParameter) and error.param:
            is_option = isinstance(error.param, click.Option)
            missing = error.param.opts[-1] if is_option else error.param.type.name.upper()
            message = f"`{self.name}` needs {missing}"
        elif isinstance(error, click.NoSuchOption):
            message, hint = (
                f"no such option `{error.option_name}`",
                did_you_mean(error.option_name, error.possibilities or ()),
            )
        elif "extra argument" in message and any("--set" in param.opts for param in self.parser.params):
            hint = 'give each answer its own --set, and quote spaces: --set "NAME=ANSWER"'
        return ExpertShellError(message[:1].lower() + message[1:], hint or f"see `help {self.name}`")


COMMANDS: dict[str, Command] = {}
_SYNONYMS = {
    "back": "undo",
    "change": "set",
    "what": "whatif",
    "stop": "done",
    "explain": "how",
    "reset": "restart",
    "ls": "examples",
    "list": "examples",
}


def command(
    name: str,
    section: Section,
    *examples: str,
    in_dialogs: bool = False,
    private: bool = False,
    verbatim: bool = False,
) -> Callable[[Callable[..., Result]], Callable[..., Result]]:
    """Declare a function, with its click arguments and options, as a command. Its docstring is its help."""

    def declare(function: Callable[..., Result]) -> Callable[..., Result]:
        parser = click.command(name, add_help_option=False)(function)
        parser.params.append(click.Option(["--json"], is_flag=True, help="Print one JSON document instead."))
        # Free text may hold a negative number, which is no option.
        parser.context_settings["ignore_unknown_options"] = private or verbatim
        COMMANDS[name] = Command(name, section, parser, examples, in_dialogs, private, verbatim)
        return function

    return declare


def unquoted(word: str) -> str:
    return word[1:].removesuffix(word[0]) if re.fullmatch(r"""'[^']*'|"[^"]*"?""", word) else word


def words_of(text: str) -> list[str]:
    """Split a command line into words, and remove the quotes around each."""
    return list(map(unquoted, WORD.findall(text)))


def first_words() -> list[str]:
    return list(dict.fromkeys(name.partition(" ")[0] for name in COMMANDS))


def suggest(word: str, likeness: float = 0.6) -> str:
    """A "did you mean" hint for a word that is no command, or ""."""
    return did_you_mean(
        _SYNONYMS.get(word.lower(), word), first_words(), 1 if word.lower() in _SYNONYMS else likeness
    )


def find(words: Sequence[str]) -> tuple[Command, Sequence[str]]:
    """The command that the first one or two words name, and its arguments."""
    for count in (2, 1):
        if len(words) >= count and (found := COMMANDS.get(" ".join(words[:count]).lower())):
            return found, words[count:]
    first = words[0] if words else ""
    if members := [name.partition(" ")[2] for name in COMMANDS if name.startswith(f"{first.lower()} ")]:
        hint = did_you_mean(words[1], members) if words[1:] else ""
        raise ExpertShellError(
            f"`{first}` needs one of its commands", hint or f"add {listing(members, 'or', 20)}"
        )
    if first.endswith(examples.RULES) or first in examples.shipped(examples.RULES):
        raise ExpertShellError(f"there is no command `{first}`", f"try `consult {first}`")
    hint = suggest(first) or "`help` lists the commands"
    raise ExpertShellError(f"there is no command `{first[:60]}`", hint)
