"""Goes through a model's decisions, each after those that it requires."""

from dataclasses import replace
from functools import partial
from graphlib import CycleError, TopologicalSorter

from expertshell.errors import Diagnostic, ExpertShellError, FaultyFileError, Span, listing
from expertshell.rulebase.dmn.cells import as_condition
from expertshell.rulebase.dmn.document import Element, reading, refusal
from expertshell.rulebase.dmn.draft import Draft, Line, Question
from expertshell.rulebase.dmn.expressions import Function, Scope, Value, as_term, cases_of
from expertshell.rulebase.dmn.feel import Feel, Node, no_counterpart, string_in, unwrapped
from expertshell.rulebase.dmn.inputs import Declared, Input, ItemDefinitions
from expertshell.rulebase.dmn.tables import Table
from expertshell.rulebase.dmn.terms import NULL, Term, Type, negated, one_line, prose
from expertshell.values.words import key_of

MAX_CALLS = 10_000  # of business knowledge models, each of which is written out where it is called

_NAMED = ("decision", "inputData", "businessKnowledgeModel", "variable", "itemComponent", "output")
_LOGIC = (
    "decisionTable", "literalExpression", "context", "invocation", "relation", "list", "functionDefinition",
    "conditional", "filter", "for", "every", "some",
)  # fmt: skip


def _logic_of(holder: Element) -> Element:
    for child in holder.children:
        if child.tag in _LOGIC:
            return child
    what = f"`{holder.get('name')}`" if holder.get("name") else f"this `{holder.tag}`"
    raise refusal(holder.span, f"{what} has no table and no expression", "give it one, or remove it")


def _names_of(element: Element) -> list[str]:
    """What expressions may call an element. Camunda calls a decision by its id."""
    variable = element.first("variable")
    return list(
        filter(None, [element.get("name"), variable.get("name") if variable else "", element.get("id")])
    )


class Model:
    """`reserved` are the keys that no conclusion may take."""

    def __init__(self, root: Element, reserved: set[str]) -> None:
        self.root, self.draft = root, Draft(reserved)
        self.items = ItemDefinitions(root)
        tags = (*_NAMED, "formalParameter")
        self.feel = Feel(each.get("name") for each in root.descendants() if each.tag in tags)
        self.by_id = {each.get("id"): each for each in root.children}
        self.shared: dict[str, Value] = {}  # inputs and functions, which every decision can read
        self.offered: dict[Element, dict[str, Value]] = {}  # what each decision gives those that require it
        self._limits: set[tuple[str, str]] = set()
        self._calls = 0
        self._calling: list[Element] = []

    def translate(self) -> Draft:
        for element in self.root.all("import"):
            name = element.get("name") or element.get("namespace")
            raise refusal(element.span, f"the `import` of `{name}` has no counterpart in rules")
        if not self.root.all("decision"):
            raise refusal(self.root.span, "this model has no decision")
        for element in self.root.all("businessKnowledgeModel"):
            logic = element.first("encapsulatedLogic")
            parameters = [each.get("name") for each in logic.all("formalParameter")] if logic else []
            self.shared[element.get("name")] = Function(parameters, partial(self._apply, element, parameters))
        for element in self.root.all("inputData"):
            with reading(element):
                self._declare_input(element)
        faults: list[Diagnostic] = []
        for decision, required in self._in_order():
            # One that requires a refused decision is left until that is mended.
            if all(each in self.offered for each in required):
                try:
                    with reading(decision):
                        self._decide(decision, required)
                except FaultyFileError as error:
                    faults += error.diagnostics
        if faults:
            raise FaultyFileError(faults)
        return self.draft

    def _in_order(self) -> list[tuple[Element, list[Element]]]:
        """Each decision, with those that it requires."""
        requires: dict[Element, list[Element]] = {decision: [] for decision in self.root.all("decision")}
        for decision, required in requires.items():
            for requirement in decision.all("informationRequirement"):
                for link in requirement.all("requiredDecision"):
                    target = self.by_id.get(link.get("href").split("#")[-1])
                    if target is None or target not in requires:
                        raise refusal(link.span, f"this file has no decision `{link.get('href')}`")
                    required.append(target)
        try:
            return [(decision, requires[decision]) for decision in TopologicalSorter(requires).static_order()]
        except CycleError as error:
            loop = error.args[1][1:]
            names = listing(f"`{each.get('name')}`" for each in loop)
            raise refusal(loop[0].span, f"decisions require one another in a loop: {names}") from None

    def _declare_input(self, element: Element) -> None:
        variable = element.first("variable")
        name = (variable.get("name") if variable else "") or element.get("name")
        if name:
            declared = self.items.of(variable)
            found = self.shared[name] = Input(name, declared, element, self.items, self._ask)
            if declared.type and not declared.is_collection:
                found.term(None)

    def _undeclared(self, name: str, span: Span) -> Input:
        """Camunda declares no inputs: whatever else an expression reads is one."""
        return Input(name, Declared(), Element("", {}, span), self.items, self._ask)

    def _scope(self, owner: str, span: Span) -> Scope:
        return Scope(self.draft, self.shared, self._undeclared, owner, span)

    def _ask(self, question: Question, allowed: list[Element]) -> Term:
        term = self.draft.ask(question).name.term
        for element in allowed:
            self._limit(term, element)
        return term

    def _limit(self, subject: Term, allowed: Element) -> None:
        """Hold a value to those that the model allows: by its question's type, or else with a `refuse`."""
        text = one_line(allowed.text_of("text"))
        if (subject.text, text) in self._limits:
            return
        self._limits.add((subject.text, text))
        name, scope = subject.name, self._scope("allowed values", allowed.span)
        question = self.draft.questions.get(key_of(name.text)) if name else None
        with reading(allowed):
            tests = self.feel.tests(allowed)
            if not tests or (subject.type is Type.BOOLEAN and len(tests) > 1):
                return
            if name and name.type is Type.STRING and all(test.data == "string" for test in tests):
                for value in (string_in(test.children[0]) for test in tests):
                    name.value(value)
                    name.allowed[key_of(value)] = value
                name.has_choices |= question is not None
            elif question and not question.limits and (limits := _limits(scope, subject, tests)):
                question.limits = limits
            else:
                outside = negated(as_condition(scope, subject, tests, ("?",)))
                message = prose(f"The model allows only these values of {subject.text}: {text}")
                self.draft.add([Line(f"refuse {message} when {outside.text}", allowed.span)])

    def _decide(self, decision: Element, required: list[Element]) -> None:
        names = _names_of(decision) or ["decision"]
        readable: dict[str, Value] = {}
        for other in required:
            readable |= self.offered[other]
        scope = self._scope(names[0], decision.span).with_names(readable)
        logic = _logic_of(decision)
        declared = self.items.of(decision.first("variable"))
        value = self._logic(logic, scope, [names[0], f"{names[0]} result"], declared)
        self._add_goals(value)
        # Camunda 7 reads the outputs of a table by their own names, in all the decisions that follow it.
        offered = {name: each for name, each in readable.items() if name not in self.shared}
        outputs = [output.get("name") for output in logic.all("output")]
        for output in filter(None, outputs):
            if output not in self.shared:
                offered[output] = value[output] if isinstance(value, dict) else value
        self.offered[decision] = offered | dict.fromkeys(names, value)

    def _add_goals(self, value: Value) -> None:
        if isinstance(value, dict):
            for each in value.values():
                self._add_goals(each)
        elif isinstance(value, Term) and value.name and value.name not in self.draft.goals:
            self.draft.goals.append(value.name)

    def _logic(self, element: Element, scope: Scope, wishes: list[str], declared: Declared) -> Value:
        """Conclude what a table or an expression gives, under the first of these names that is free."""
        scope = replace(scope, span=element.span, owner=wishes[0])
        with reading(element):
            match element.tag:
                case "decisionTable":
                    return Table(element, scope, self.feel, self.items, self._limit, declared).translate(
                        wishes
                    )
                case "literalExpression":
                    node = self.feel.expression(element)
                    if node is None:
                        raise ExpertShellError(f"the expression of `{wishes[0]}` is empty")
                    if unwrapped(node).data == "conditional":
                        return self.draft.define(wishes, scope.cases(node, declared.type), element.span).term
                    return self._named(scope.value(node, declared.type), wishes, declared, element.span)
                case "context":
                    return self._context(element, scope, wishes, declared)
                case "invocation":
                    return self._named(self._invoke(element, scope), wishes, declared, element.span)
            raise no_counterpart(f"the boxed `{element.tag}` in `{wishes[0]}`")

    def _named(self, value: Value, wishes: list[str], declared: Declared, span: Span) -> Value:
        if isinstance(value, dict):
            return {
                field: self._named(each, [field, f"{wishes[0]}.{field}"], Declared(), span)
                for field, each in value.items()
            }
        return self.draft.define(wishes, cases_of(as_term(value, declared.type)), span).term

    def _context(self, element: Element, scope: Scope, wishes: list[str], declared: Declared) -> Value:
        """Entries that may read those before them. A last one without a name is the result."""
        entries: dict[str, Value] = {}
        for entry in element.all("contextEntry"):
            variable, inner = entry.first("variable"), scope.with_names(entries)
            if variable is None:
                return self._logic(_logic_of(entry), inner, wishes, declared)
            name = variable.get("name")
            own = [name, f"{wishes[0]}.{name}"]
            entries[name] = self._logic(_logic_of(entry), inner, own, self.items.of(variable))
        if not entries:
            raise ExpertShellError(f"the context of `{wishes[0]}` is empty")
        return entries

    def _invoke(self, element: Element, scope: Scope) -> Value:
        name = one_line(_logic_of(element).text_of("text"))
        function = scope.names.get(name)
        if not isinstance(function, Function):
            raise no_counterpart(f"the invocation of `{name}`, which is no business knowledge model,")
        given: dict[str, Value] = dict.fromkeys(function.parameters, NULL)
        for binding in element.all("binding"):
            parameter, logic = binding.first("parameter"), _logic_of(binding)
            own = parameter.get("name") if parameter else ""
            if logic.tag != "literalExpression":
                given[own] = self._logic(logic, scope, [f"{scope.owner} {own}"], Declared())
                continue
            with reading(logic):
                node = self.feel.expression(logic)
                given[own] = scope.value(node) if node else NULL
        return function.apply(given, [f"{scope.owner} {name}"])

    def _apply(
        self, model: Element, parameters: list[str], given: dict[str, Value], wishes: list[str]
    ) -> Value:
        """Write out a business knowledge model for these arguments."""
        name, function = model.get("name"), model.first("encapsulatedLogic")
        self._calls += 1
        if self._calls > MAX_CALLS:
            raise ExpertShellError(f"functions are called more than the limit of {MAX_CALLS:,} times")
        if model in self._calling:
            raise no_counterpart(f"`{name}`, which calls itself,")
        if function is None or function.get("kind") not in ("", "FEEL"):
            raise no_counterpart(f"`{name}`, which is not written in FEEL,")
        if given.keys() != set(parameters):
            raise ExpertShellError(
                f"`{name}` takes {listing(f'`{each}`' for each in parameters) or 'nothing'}"
            )
        logic = _logic_of(function)
        scope = self._scope(wishes[0], logic.span).with_names(given)
        self._calling.append(model)
        try:
            with reading(logic):
                node = self.feel.expression(logic) if logic.tag == "literalExpression" else None
                return scope.value(node) if node else self._logic(logic, scope, wishes, Declared())
        finally:
            self._calling.pop()


def _limits(scope: Scope, subject: Term, tests: list[Node]) -> str:
    """`[0..9]` as `from 0 to 9`, or nothing if a question's limits cannot say the same."""
    parts = tests[0].children
    if len(tests) > 1 or subject.type not in (Type.NUMBER, Type.DATE):
        return ""
    if tests[0].data == "closed_interval" and parts[2].children[0] == "]":
        ends = {"from": parts[0], "to": parts[1]}
    elif tests[0].data == "bound" and parts[0] in (">=", "<="):
        ends = {"from" if parts[0] == ">=" else "to": parts[1]}
    else:
        return ""
    terms = {word: scope.term(node, subject.type) for word, node in ends.items()}
    if any(term.constant is None or term.type is not subject.type for term in terms.values()):
        return ""
    return " ".join(f"{word} {term.text}" for word, term in terms.items())
