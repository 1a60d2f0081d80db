"""Works out what each name is, from its declaration or its uses, and checks every use against that."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from expertshell.errors import MAX_SUGGESTIONS, Span, listing
from expertshell.files.numbers import is_number
from expertshell.rulebase.base import SOMETHING_ELSE, Variable
from expertshell.rulebase.dependencies import Read, Way
from expertshell.rulebase.formulas import Formulas, FormulaTypes, undeclared_dates
from expertshell.rulebase.reads import ExpressionChecker, PossibleValue
from expertshell.rulebase.source import ExpressionRole, SourceKind, Sources
from expertshell.syntax.faults import Faults
from expertshell.syntax.literals import literal_hint
from expertshell.syntax.tree import (
    Call,
    Conclusion,
    Declaring,
    Expression,
    Goal,
    Prior,
    Question,
    Rule,
    Statement,
    Word,
    is_literal,
)
from expertshell.values.choices import TRUTH_VALUES, AnyOf, Menu, OneOf, YesNo
from expertshell.values.dates import Date
from expertshell.values.numbers import Number
from expertshell.values.quantities import Quantity
from expertshell.values.texts import Text, TextTest

_BARE_WEIGHT = re.compile(r" ((?:cf|ls|ln|prior) ?[0-9.]+)$")
_HEADING = re.compile(r"rule [0-9]+")

Uses = dict[str, list[tuple[Span, Read]]]


def use_of(conclusion: Conclusion) -> Read:
    return Read(
        Way.CERTAINTY if conclusion.formula is None else Way.NUMBER, conclusion.name, conclusion.value
    )


class Names:
    """`variables` holds the declared names in order, then the others; `reads` has a list a statement."""

    def __init__(self, statements: list[Statement], sources: Sources, faults: Faults, currency: str) -> None:
        self.sources = sources
        self.faults, self._currency = faults, currency
        self.variables: dict[str, Variable] = {}
        self._checker = ExpressionChecker(faults)
        self.reads = [
            self._checker.reads(statement, sources.declaring(statement)) for statement in statements
        ]
        self._misread: set[Word] = set()
        self._compared: set[str] = set()
        concluded: Uses = defaultdict(list)
        read: Uses = defaultdict(list)
        for statement, reads in zip(statements, self.reads, strict=True):
            if isinstance(statement, Rule):
                for branch in statement.branches:
                    for conclusion in branch.conclusions:
                        concluded[conclusion.name.key].append((statement.span, use_of(conclusion)))
            elif isinstance(statement, Declaring):
                self._declare(statement)
            for use in reads:
                read[use.name.key].append((statement.span, use))
        for statement in statements:
            if isinstance(statement, Prior) and statement.about.name.key in concluded:
                concluded[statement.about.name.key].append((statement.span, use_of(statement.about)))

        declared = set(self.variables)
        for key, uses in concluded.items():
            self._conclude(key, uses)
        for statement in statements:
            if isinstance(statement, Goal) and statement.values:
                self._declare_values(statement)
        self._check_points([each for each in statements if isinstance(each, Rule)])
        declares = any(isinstance(statement, Question) for statement in statements)
        self._check_possible_values(read, declares)
        formulas = self._formulas(statements)
        if not declares:
            self._invent_questions(read, formulas)
        self._check_formulas(formulas, statements)
        for named in (concluded, read):
            for key, uses in named.items():
                if key in self.variables and key not in declared:
                    self._check_invented(self.variables[key], uses)
                for span, use in uses:
                    self.check(span, use, is_test=named is read)

    @property
    def reads_today(self) -> bool:
        return any(call.function.key == "today" for _, call in self._checker.calls)

    def _invent_questions(self, read: Uses, formulas: Formulas) -> None:
        """In a file with no `ask`, whatever nothing concludes is asked, with the type that its uses imply."""
        comparisons = [comparison for _, comparison in self._checker.comparisons]
        dates = undeclared_dates(comparisons, [call for _, call in self._checker.calls], formulas)
        invented = [key for key in read if key not in self.variables]
        for key in invented:
            variable = self._infer(key, read[key], self.sources.answers)
            if key in dates:
                variable = replace(variable, type=Date(variable.name))
            self.variables[key] = self._as_question(variable, *read[key][0])
        # A name that is compared with a number, as in `401k > 5000`, is meant as a name.
        for comparison in comparisons:
            for name, other in ((comparison.left, comparison.right), (comparison.right, comparison.left)):
                if isinstance(name, Word) and isinstance(other, Word) and is_literal(other):
                    self._compared.add(name.key)

    def _in_role(self, role: ExpressionRole, statement: Statement) -> list[Expression]:
        """The expressions that have this role in a declaration."""
        source = self.sources.declaring(statement)
        if source is None or not isinstance(statement, Declaring):
            return []
        return [expression for each, expression in source.expressions(statement) if each is role]

    def _formulas(self, statements: list[Statement]) -> Formulas:
        """By the key of each computed name, the formulas that give it a value."""
        found: Formulas = defaultdict(list)
        for statement in statements:
            if isinstance(statement, Declaring):
                for formula in self._in_role(ExpressionRole.FORMULA, statement):
                    found[statement.name.key].append((statement.span, formula))
            elif isinstance(statement, Rule):
                for conclusion in statement.conclusions:
                    if conclusion.formula is not None:
                        found[conclusion.name.key].append((statement.span, conclusion.formula))
        return found

    def _check_formulas(self, formulas: Formulas, statements: list[Statement]) -> None:
        scalars = {key: own for key, own in formulas.items() if self.variables[key].type.is_scalar}
        types = FormulaTypes(self.variables, self.faults)
        types.give_types(scalars)
        for span, comparison in self._checker.comparisons:
            types.check_comparison(comparison, span)
        for statement in statements:
            for number in self._in_role(ExpressionRole.NUMBER, statement):
                types.expect(number, "number", statement.span)
        for span, call in self._checker.calls:
            match call:
                case Call(
                    Word(key="contains" | "starts with") as function, (Word() as name, Word() as wanted)
                ):
                    self._add_text_test(name, TextTest(function.key, wanted.key))
                case Call(Word(key="matches"), (Word() as one, Word() as other)):
                    self._check_match(span, one, other)

    def _add_text_test(self, name: Word, test: TextTest) -> None:
        variable = self.variables.get(name.key)
        if variable and isinstance(variable.type, Text) and test not in variable.type.tests:
            tested = replace(variable.type, tests=(*variable.type.tests, test))
            self.variables[name.key] = replace(variable, type=tested)

    def _check_match(self, span: Span, one: Word, other: Word) -> None:
        if one.key not in self.variables or other.key not in self.variables:
            return
        first, second = self.variables[one.key], self.variables[other.key]
        share_no_value = (first.choices or second.choices) and first.choices.keys().isdisjoint(second.choices)
        if first.type.dimension != second.type.dimension or share_no_value:
            message = f"`{one.text}` and `{other.text}` can never have the same value"
            self.faults.add("type", span, other, message, "match two names with the same type or choices")

    def _check_invented(self, variable: Variable, uses: list[tuple[Span, Read]]) -> None:
        """A slip of syntax can leave something that parses as a new name or value."""
        for key in (variable.key, *variable.choices):
            hint = ""
            if weight := _BARE_WEIGHT.search(key):
                hint = f"weights go in braces: `{{{weight[1]}}}`"
            elif _HEADING.fullmatch(key):
                hint = "the line before it is unfinished"
            elif variable.type.is_scalar and not variable.source.is_derived:
                hint = "" if key in self._compared else literal_hint(variable.name)
                parts = key.split("-")
                if (
                    not hint
                    and parts[1:]
                    and all(is_number(each) or each in self.variables for each in parts)
                ):
                    hint = "a minus needs a space on each side"
            words = (
                (span, word)
                for span, use in uses
                for word in (use.name, use.value)
                if word and word.key == key
            )
            if hint and (found := next((each for each in words if each[1].type == "NAME"), None)):
                message = f"`{found[1].text}` would be read as one name"
                self.faults.add(
                    "ambiguous", *found, message, f"{hint}; if you mean the name, put it in quotes"
                )
        name, _, value = variable.key.partition(" is ")
        if name in self.variables and value in self.variables[name].choices:
            message = f"this name reads the same as a value of `{name}`"
            self.faults.add(
                "duplicate", uses[0][0], uses[0][1].name, message, "drop the quotes, or rename it"
            )

    def _declare(self, statement: Declaring) -> None:
        name = statement.name
        if name.key in self.variables:
            self.faults.add("duplicate", statement.span, name, f"`{name.text}` is declared twice", "keep one")
            return
        source = self.sources.declaring(statement)
        assert source
        value_type = source.value_type(statement, self._currency)
        self.variables[name.key] = Variable(name.text, name.key, value_type, source, statement)

    def _declare_values(self, goal: Goal) -> None:
        """`goal status one of approved, declined`"""
        (name,) = goal.names
        variable = self.variables.get(name.key)
        if variable is None:
            return
        declared = _one_of(name, goal.values)
        if not variable.source.is_concluded or not variable.choices:
            message = f"`{name.text}` is no name whose values rules conclude"
            self.faults.add("type", goal.span, name, message, f"write `goal {name.text}`")
        elif variable.question and variable.choices.keys() != declared.choices.keys():
            message = f"these are not the choices of the question `{name.text}`"
            self.faults.add(
                "type", goal.span, name, message, f"they are {listing(variable.choices.values())}"
            )
        elif not variable.question:
            menu = AnyOf if goal.kind == AnyOf.keyword else OneOf
            self.variables[name.key] = replace(variable, type=menu(variable.name, declared.choices))

    def _check_points(self, rules: list[Rule]) -> None:
        """A name is either given a number, or added to."""
        first: dict[str, Conclusion] = {}
        for rule in rules:
            for conclusion in rule.conclusions:
                if conclusion.formula is None:
                    continue
                name, adds = conclusion.name, conclusion.operator != "="
                if adds != (first.setdefault(name.key, conclusion).operator != "="):
                    hint = "points start at 0; add a start with a `let`, as in `let total = 10 + points`"
                    self.faults.add(
                        "type", rule.span, name, f"`{name.text}` takes `=` or `+=`, not both", hint
                    )
                elif adds and self.variables[name.key].question:
                    message = f"`{name.text}` is a question, so points cannot be added to it"
                    self.faults.add("type", rule.span, name, message, "add them to another name")

    def _conclude(self, key: str, uses: list[tuple[Span, Read]]) -> None:
        declared = self.variables.get(key)
        if declared is None:
            self.variables[key] = self._infer(key, uses, self.sources.rules)
        elif not declared.source.is_derived:
            self.variables[key] = replace(declared, source=self.sources.rules)
        else:
            for span, use in uses:
                message = f"`{declared.name}` gets its value from {declared.source.described}"
                self.faults.add("type", span, use.name, message, "conclude another name, or change it there")

    def _infer(self, key: str, uses: list[tuple[Span, Read]], source: SourceKind) -> Variable:
        # Of several spellings the greatest is kept, so that the order of the rules does not show.
        name = max(use.name.text for _, use in uses)
        values: dict[str, str] = {}
        for _, use in uses:
            if use.value is not None:
                values[use.value.key] = max(use.value.text, values.get(use.value.key, ""))
        ways = {use.way for _, use in uses}
        if Way.TEXT in ways:
            return Variable(name, key, Text(name), source)
        # `is one of 1, 2` tests a number as well as a choice.
        if values.keys() - TRUTH_VALUES.keys() and not (Way.NUMBER in ways and Way.CERTAINTY not in ways):
            menu = AnyOf if key in self._checker.joined else OneOf
            in_order = dict(sorted(values.items())) if source.is_derived else values
            return Variable(name, key, menu(name, in_order), source)
        return Variable(name, key, Number(name) if Way.NUMBER in ways else YesNo(name), source)

    def _as_question(self, variable: Variable, span: Span, use: Read) -> Variable:
        value_type = variable.type
        text = f"{variable.name}?" if isinstance(value_type, YesNo) else f"What is {variable.name}?"
        if isinstance(value_type, Menu) and value_type.choices:
            value_type = replace(value_type, spellings={**value_type.choices, SOMETHING_ELSE: SOMETHING_ELSE})
        return replace(
            variable, type=value_type, declaration=Question(span, use.name, text, type(value_type))
        )

    def _check_possible_values(self, read: Uses, declares: bool) -> None:
        possible_values = self._checker.possible_values
        doubtful = Counter(bare.word.key for bare in possible_values if bare.operator != "and")
        doubtful.update(bare.name.key for bare in possible_values if "=" in bare.operator)

        def stands_alone(word: Word) -> bool:
            return word.key in self.variables or (not declares and len(read[word.key]) > doubtful[word.key])

        values: dict[str, set[str]] = {}
        for bare in possible_values:
            name, word = bare.name, bare.word
            variable = self.variables.get(name.key)
            if name.key not in values:
                mentioned = {use.value.key for _, use in read.get(name.key, ()) if use.value}
                values[name.key] = mentioned.union(variable.choices if variable else ())
            if self.faults.excuses(word.key):
                continue
            if "=" in bare.operator:
                declared = variable is not None and (variable.question or not variable.type.is_scalar)
                if variable and declared:
                    is_text = isinstance(variable.type, Text) and word.key not in self.variables
                    misread = is_text or not variable.type.is_scalar
                else:
                    misread = bool(values[name.key]) or not stands_alone(word)
                    misread &= variable is not None or not stands_alone(name) or bool(values[name.key])
            else:
                is_value = word.key in values[name.key] and (bare.concluded or word.key not in self.variables)
                misread = is_value or (bare.operator == "or" and not declares and not stands_alone(word))
            if misread:
                self._report_possible_value(bare)

    def _report_possible_value(self, bare: PossibleValue) -> None:
        span, name, word, operator, _ = bare
        if "=" in operator:
            self._misread |= {name, word}
            message = f"`{operator}` is for numbers, and `{word.text}` looks like a value of `{name.text}`"
            hint = f"write `{name.text} is {'' if operator == '=' else 'not '}{word.text}`"
        else:
            self._misread.add(word)
            message = f"`{word.text}` could be a value of `{name.text}` or a name of its own"
            hint = f"write `{operator} {name.text} is {word.text}`, or `{operator} {word.text} is yes`"
        self.faults.add("ambiguous", span, word, message, hint)

    def check(self, span: Span, use: Read, is_test: bool = False) -> Variable | None:
        """The variable that is used, if the use fits it. `is_test` says that the use is in a condition."""
        way, name, value = use
        variable = self.variables.get(name.key)
        if variable and value and value.key in variable.choices:
            return variable
        if variable is None:
            code, word, message = "unknown-name", name, f"nothing asks or concludes `{name.text}`"
            hint = self.faults.suggest(name.text, (known.name for known in self.variables.values()))
            if "-" in name.key and any(part in self.variables for part in name.key.split("-")):
                hint = "a minus needs a space on each side"
            if way is Way.NUMBER:
                hint = literal_hint(name.text) or hint
            hint = self._as_value(name) or hint or f'to ask it, write `ask {name.text} "…"`'
        elif use.is_of_all_values or (way is Way.NUMBER and variable.type.is_scalar):
            return variable
        elif way is Way.TEXT:
            if isinstance(variable.type, Text) and not variable.source.is_derived:
                return variable
            code, word, message = "type", name, f"`{name.text}` is not a question of the type `text`"
            hint = "only the text of an answer can be searched"
        elif way is Way.NUMBER:
            code, word, message = "type", name, f"`{name.text}` is not a number"
            hint = f"test it as in `{_example(variable)}`"
        elif value and isinstance(variable.type, Text) and is_test:
            self._add_text_test(name, TextTest("is", value.key))
            return variable
        elif value and isinstance(variable.type, Quantity) and way is Way.LISTED:
            with self.faults.catching("type", span, value):
                variable.type.literal(value.text)
            return variable
        elif variable.type.is_scalar:
            code, word, message = "type", name, f"`{name.text}` is a {variable.type.dimension}"
            written = value.text if value and value.text[:1].isdigit() else "…"
            hint = f"write `{name.text} = {written}`, or compare it with < or >"
            if isinstance(variable.type, Text):
                hint = f'test it as in `{name.text} is "…"`; only `=` and another text give it a value'
        elif value is None:
            if not variable.choices:
                return variable
            code, word, message = "type", name, f"`{name.text}` is not a yes/no name"
            hint = f"say which value, as in `{_example(variable)}`"
        elif not variable.choices and value.key in TRUTH_VALUES:
            return variable
        else:
            code, word, message = "unknown-choice", value, f"`{name.text}` has no value `{value.text}`"
            values = variable.choices.values() or ("yes", "no")
            verb = "its choices are" if variable.question else "it is only ever"
            hint = self.faults.suggest(value.text, values) or f"{verb} {listing(values, 'or')}"
        if name not in self._misread and not self.faults.excuses(word.key):
            self.faults.add(code, span, word, message, hint)
        return None

    def _as_value(self, word: Word) -> str:
        """A hint for a value that was written without its name."""
        if len(self.faults.found) >= MAX_SUGGESTIONS or self.faults.excuses(word.key):
            return ""
        known = self.variables.values()
        facts = [f"`{each.name} is {word.text}`" for each in known if word.key in each.choices]
        return f"it is a value, so write {listing(facts, 'or')}" if facts else ""


def _one_of(name: Word, choices: Sequence[Word]) -> OneOf:
    return OneOf(name.text, {choice.key: choice.text for choice in choices})


def _example(variable: Variable) -> str:
    return f"{variable.name} is {next(iter(variable.choices.values()), 'yes')}"
