"""Compiles each decision table once, however many rules stand for it."""

from typing import TYPE_CHECKING

from expertshell.inference.tables.inputs import TableInput, inputs_of
from expertshell.inference.tables.lookups import TableLookup
from expertshell.inference.tables.numbers import NumberLookup
from expertshell.inference.tables.values import ValueLookup
from expertshell.syntax.table_model import OutputColumn, ReadTable
from expertshell.syntax.tree import Lookup

if TYPE_CHECKING:
    from expertshell.inference.expressions import Expressions


class Lookups:
    """The lookups of a rule base. The columns of a table share its indexes."""

    def __init__(self, expressions: "Expressions") -> None:
        self._expressions = expressions
        self._inputs: dict[ReadTable, list[TableInput]] = {}
        self.by_output: dict[OutputColumn, TableLookup] = {}

    def of(self, lookup: Lookup) -> "TableLookup":
        table, output = lookup.table, lookup.output
        if table not in self._inputs:
            # A table that reads what it concludes is a loop, and not a fallback as such a rule is.
            own, self._expressions.own = self._expressions.own, ()
            self._inputs[table] = list(inputs_of(table, self._expressions))
            self._expressions.own = own
        if output not in self.by_output:
            kind = NumberLookup if output.of_numbers else ValueLookup
            self.by_output[output] = kind(self._expressions, table, output, self._inputs[table])
        return self.by_output[output]
