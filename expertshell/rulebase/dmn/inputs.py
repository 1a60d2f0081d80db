"""A model's inputs and their declared types. Each input, or each field of one that is read, is a question."""

from collections.abc import Callable
from dataclasses import dataclass, field

from expertshell.errors import ExpertShellError, did_you_mean
from expertshell.rulebase.dmn.document import Element
from expertshell.rulebase.dmn.draft import Question
from expertshell.rulebase.dmn.feel import no_counterpart
from expertshell.rulebase.dmn.terms import Name, Term, Type

_WHOLE = ("integer", "int", "long")
_TYPES = {
    **dict.fromkeys(("number", "double", "decimal", "float", *_WHOLE), Type.NUMBER),
    **dict.fromkeys(("date", "datetime", "date and time"), Type.DATE),
    "string": Type.STRING,
    "boolean": Type.BOOLEAN,
}
_UNTYPED = ("", "any", "undefined", "context")


@dataclass
class Declared:
    """What a model says about the type of a value."""

    base: str = ""  # the name of a built-in type, in lower case
    is_collection: bool = False
    fields: dict[str, Element] = field(default_factory=dict)
    allowed: list[Element] = field(default_factory=list)  # each limits the values

    @property
    def type(self) -> Type | None:
        return _TYPES.get(self.base)


class ItemDefinitions:
    def __init__(self, root: Element) -> None:
        self._items = {item.get("name"): item for item in root.all("itemDefinition")}

    def of(self, element: Element | None) -> Declared:
        """Follow an element's `typeRef` through the item definitions, down to a built-in type."""
        declared, seen = Declared(), set()
        while element is not None:
            if element in seen:
                raise ExpertShellError(f"the type `{element.get('name')}` is defined by itself")
            seen.add(element)
            declared.is_collection |= element.get("isCollection") == "true"
            declared.fields = {each.get("name"): each for each in element.all("itemComponent")}
            declared.allowed += element.all("allowedValues") + element.all("typeConstraint")
            reference = element.get("typeRef") or element.text_of("typeRef")
            # DMN 1.1 writes a prefix, as in `feel:string`.
            name = reference if reference in self._items else reference.split(":")[-1].split("}")[-1]
            declared.base = name.lower()
            element = None if reference.startswith("feel:") else self._items.get(name)
        return declared


@dataclass
class Input:
    """An input, or a field of one. It becomes a question when something reads it."""

    path: str
    declared: Declared
    element: Element
    items: ItemDefinitions
    ask: Callable[[Question, list[Element]], Term]  # takes a question, and the limits of its answers

    def field(self, name: str) -> "Input":
        fields = self.declared.fields
        if self.declared.is_collection:
            raise no_counterpart(f"the list `{self.path}`")
        if fields and name not in fields:
            raise ExpertShellError(f"`{self.path}` has no field `{name}`", did_you_mean(name, fields))
        declared = self.items.of(fields.get(name))
        return Input(f"{self.path}.{name}", declared, fields.get(name, self.element), self.items, self.ask)

    def term(self, wanted: Type | None, column: Declared | None = None, label: str = "") -> Term:
        """Without a declared type, it has that of the table's column that tests it, or else as `wanted`."""
        declared = self.declared
        if declared.is_collection:
            raise no_counterpart(f"the list `{self.path}`")
        if declared.fields:
            raise no_counterpart(f"the whole of the structure `{self.path}`", "read its fields one by one")
        if declared.base in _UNTYPED and column:
            declared = column
        if declared.type is None and declared.base not in _UNTYPED:
            raise no_counterpart(f"the type `{declared.base}` of `{self.path}`")
        if wanted not in _TYPES.values():
            wanted = None
        name = Name(self.path, declared.type or wanted or Type.STRING, self.element.span)
        help = self.element.text_of("description") if self.element.tag == "inputData" else ""
        return self.ask(Question(name, label or self.path, help, declared.base in _WHOLE), declared.allowed)
