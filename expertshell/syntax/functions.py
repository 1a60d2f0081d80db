"""The functions of the rule language: what each takes and gives."""

from typing import NamedTuple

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
