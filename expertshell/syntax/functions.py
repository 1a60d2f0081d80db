"""The functions of the rule language: what each takes and gives."""

from typing import NamedTuple

from expertshell.errors import ExpertShellError, counted

# What a function can take or give. The first three are the dimensions of the scalar types.
NUMBER, DATE, TEXT = "number", "date", "text"
PERIOD = "period"  # such as `days(30)`, which can only be added to a date or taken from one
CONDITION = "condition"
ORDERED = "number or date"  # all such arguments are alike
QUOTED = "text in quotes"
NAME = "name"
FACT = "conclusion"


class Function(NamedTuple):
    """The last parameter may be repeated up to `most` arguments. `keeps_type`: money in gives money out."""

    parameters: tuple[str, ...]
    result: str
    most: int = 0
    keeps_type: bool = False

    @property
    def counts(self) -> range:
        """How many arguments it takes."""
        return range(len(self.parameters), max(self.most, len(self.parameters)) + 1)

    def parameter(self, place: int) -> str:
        return self.parameters[min(place, len(self.parameters) - 1)]


ROUNDINGS = ("round", "round even", "floor", "ceiling")
FUNCTIONS = {
    "abs": Function((NUMBER,), NUMBER, keeps_type=True),
    **dict.fromkeys(("sqrt", "log", "exp"), Function((NUMBER,), NUMBER)),
    "belief": Function((FACT,), NUMBER),
    **dict.fromkeys(ROUNDINGS, Function((NUMBER,), NUMBER, 2, keeps_type=True)),
    **dict.fromkeys(("min", "max"), Function((ORDERED, ORDERED), ORDERED, 1000, keeps_type=True)),
    "mod": Function((NUMBER, NUMBER), NUMBER, keeps_type=True),
    "today": Function((), DATE),
    **dict.fromkeys(("days", "months", "years"), Function((NUMBER,), PERIOD)),
    **dict.fromkeys(("days between", "months between", "years between"), Function((DATE, DATE), NUMBER)),
    **dict.fromkeys(("year", "month", "day", "weekday"), Function((DATE,), NUMBER)),
    **dict.fromkeys(("contains", "starts with"), Function((TEXT, QUOTED), CONDITION)),
    "matches": Function((NAME, NAME), CONDITION),
}


def check_argument_count(name: str, count: int) -> None:
    """Raise unless the function takes this many arguments. Rules and probability queries both ask."""
    counts = FUNCTIONS[name].counts
    if count not in counts:
        wanted = f"{counts[0]} to {counts[-1]} arguments" if counts[1:] else counted(counts[0], "argument")
        message = f"`{name}` takes {wanted.replace('1 argument', 'one argument')}, not {count}"
        raise ExpertShellError(message, "a number here has a decimal point: `2.5`")
