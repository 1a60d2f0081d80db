"""The types of value. A type reads answers, encodes them for the evaluator, shows them and offers samples.

To add one, subclass `ValueType` or `Quantity` in a file of its own, and list it in `TYPES`.
"""

from expertshell.values.base import ValueType
from expertshell.values.choices import AnyOf, OneOf, YesNo
from expertshell.values.dates import Date
from expertshell.values.money import Money
from expertshell.values.numbers import Number, WholeNumber
from expertshell.values.texts import Text

# By the keyword that declares a question of that type.
TYPES: dict[str, type[ValueType]] = {
    each.keyword: each for each in (YesNo, OneOf, AnyOf, Number, WholeNumber, Money, Date, Text)
}
