"""Works out what each name is, from its declaration or its uses, and checks every use against that."""

import re
from collections import Counter, defaultdict
from dataclasses import replace

from expertshell.errors import MAX_SUGGESTIONS, Span, listing
from expertshell.files.numbers import is_number
from expertshell.language.faults import Faults
from expertshell.language.reads import Reader, Suspect
from expertshell.language.rulebase import SOMETHING_ELSE, TRUTH_VALUES, Origin, Read, Variable, Way
from expertshell.language.syntax import (
    Conclusion,
    Decision,
    Hypotheses,
    Kind,
    Let,
    Prior,
    Question,
    Rule,
    Statement,
    Word,
)

_BARE_WEIGHT = re.compile(r" ((?:cf|ls|ln|prior) ?[0-9.]+)$")
_HEADING = re.compile(r"rule [0-9]+")

Uses = dict[str, list[tuple[Span, Read]]]


def use_of(conclusion: Conclusion) -> Read:
    return Read(
        Way.CERTAINTY if conclusion.formula is None else Way.NUMBER, conclusion.name, conclusion.value
    )


class Names:
    """`variables` holds the declared names in order, then the others; `reads` has a list a statement."""

    def __init__(self, statements: list[Statement], faults: Faults) -> None:
        self.faults = faults
        self.variables: dict[str, Variable] = {}
        self._reader = Reader(faults)
        self.reads = [self._reader.reads(statement) for statement in statements]
        self._misread: set[Word] = set()
        concluded: Uses = defaultdict(list)
        read: Uses = defaultdict(list)
        for statement, reads in zip(statements, self.reads, strict=True):
            if isinstance(statement, Rule):
                for branch in statement.branches:
                    for conclusion in branch.conclusions:
                        concluded[conclusion.name.key].append((statement.span, use_of(conclusion)))
            elif isinstance(statement, Question | Let | Hypotheses | Decision):
                self._declare(statement)
            for use in reads:
                read[use.name.key].append((statement.span, use))
        for statement in statements:
            if isinstance(statement, Prior) and statement.about.name.key in concluded:
                concluded[statement.about.name.key].append((statement.span, use_of(statement.about)))

        declared = set(self.variables)
        for key, uses in concluded.items():
            self._conclude(key, uses)
        declares = any(isinstance(statement, Question) for statement in statements)
        self._check_suspects(read, declares)
        for key, uses in read.items():
            if key not in self.variables and not declares:
                self.variables[key] = self._as_question(self._infer(key, uses, Origin.ANSWER), *uses[0])
        for key, uses in (*concluded.items(), *read.items()):
            if key in self.variables and key not in declared:
                self._check_invented(self.variables[key], uses)
            for span, use in uses:
                self.check(span, use)

    def _check_invented(self, variable: Variable, uses: list[tuple[Span, Read]]) -> None:
        """A slip of syntax can leave something that parses as a new name or value."""
        for key in (variable.key, *variable.choices):
            hint = ""
            if weight := _BARE_WEIGHT.search(key):
                hint = f"weights go in braces: `{{{weight[1]}}}`"
            elif _HEADING.fullmatch(key):
                hint = "the line before it is unfinished"
            elif "-" in key and variable.kind is Kind.NUMBER and variable.origin is Origin.ANSWER:
                parts = key.split("-")
                hint = "a minus needs a space on each side" * all(
                    is_number(each) or each in self.variables for each in parts
                )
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

    def _declare(self, statement: Question | Let | Hypotheses | Decision) -> None:
        name = statement.name
        if name.key in self.variables:
            self.faults.add("duplicate", statement.span, name, f"`{name.text}` is declared twice", "keep one")
            return
        choices: tuple[Word, ...] = ()
        match statement:
            case Question():
                kind, choices = statement.kind, statement.choices
                origin = Origin.MODEL if statement.tracker else Origin.ANSWER
            case Let():
                kind, origin = Kind.NUMBER, Origin.LET
            case Hypotheses():
                kind, origin, choices = Kind.ONE_OF, Origin.TABLE, statement.columns
            case Decision():
                kind, origin, choices = (
                    Kind.ONE_OF,
                    Origin.DECISION,
                    tuple(row[0] for row in statement.actions),
                )
        spellings = {choice.key: choice.text for choice in choices}
        question = statement if isinstance(statement, Question) else None
        self.variables[name.key] = Variable(name.text, name.key, kind, origin, spellings, question)

    def _conclude(self, key: str, uses: list[tuple[Span, Read]]) -> None:
        declared = self.variables.get(key)
        if declared is None:
            self.variables[key] = self._infer(key, uses, Origin.RULES)
        elif declared.origin is Origin.ANSWER:
            self.variables[key] = replace(declared, origin=Origin.RULES)
        else:
            source = {Origin.LET: "a `let`", Origin.MODEL: "a model"}.get(declared.origin, "a table")
            for span, use in uses:
                message = f"`{declared.name}` gets its value from {source}"
                self.faults.add("type", span, use.name, message, "conclude another name, or change it there")

    def _infer(self, key: str, uses: list[tuple[Span, Read]], origin: Origin) -> Variable:
        # Of several spellings the greatest is kept, so that the order of the rules does not show.
        name = max(use.name.text for _, use in uses)
        values: dict[str, str] = {}
        for _, use in uses:
            if use.value is not None:
                values[use.value.key] = max(use.value.text, values.get(use.value.key, ""))
        if values.keys() - TRUTH_VALUES.keys():
            kind = Kind.ANY_OF if key in self._reader.joined else Kind.ONE_OF
            return Variable(
                name, key, kind, origin, values if origin is Origin.ANSWER else dict(sorted(values.items()))
            )
        numeric = any(use.way is Way.NUMBER for _, use in uses)
        return Variable(name, key, Kind.NUMBER if numeric else Kind.YES_NO, origin)

    def _as_question(self, variable: Variable, span: Span, use: Read) -> Variable:
        text = f"{variable.name}?" if variable.kind is Kind.YES_NO else f"What is {variable.name}?"
        choices = {**variable.choices, SOMETHING_ELSE: SOMETHING_ELSE} if variable.choices else {}
        return replace(variable, choices=choices, question=Question(span, use.name, text, variable.kind))

    def _check_suspects(self, read: Uses, declares: bool) -> None:
        suspects = self._reader.suspects
        doubtful = Counter(suspect.word.key for suspect in suspects if suspect.operator != "and")
        doubtful.update(suspect.name.key for suspect in suspects if "=" in suspect.operator)

        def stands_alone(word: Word) -> bool:
            return word.key in self.variables or (not declares and len(read[word.key]) > doubtful[word.key])

        values: dict[str, set[str]] = {}
        for suspect in suspects:
            name, word = suspect.name, suspect.word
            variable = self.variables.get(name.key)
            if name.key not in values:
                mentioned = {use.value.key for _, use in read.get(name.key, ()) if use.value}
                values[name.key] = mentioned.union(variable.choices if variable else ())
            if self.faults.excuses(word.key):
                continue
            if "=" in suspect.operator:
                declared = variable is not None and (variable.question or variable.kind is not Kind.NUMBER)
                if variable and declared:
                    misread = variable.kind is not Kind.NUMBER
                else:
                    misread = bool(values[name.key]) or not stands_alone(word)
                    misread &= variable is not None or not stands_alone(name) or bool(values[name.key])
            else:
                is_value = word.key in values[name.key] and (
                    suspect.concluded or word.key not in self.variables
                )
                misread = is_value or (suspect.operator == "or" and not declares and not stands_alone(word))
            if misread:
                self._report_suspect(suspect)

    def _report_suspect(self, suspect: Suspect) -> None:
        span, name, word, operator, _ = suspect
        if "=" in operator:
            self._misread |= {name, word}
            message = f"`{operator}` is for numbers, and `{word.text}` looks like a value of `{name.text}`"
            hint = f"write `{name.text} is {'' if operator == '=' else 'not '}{word.text}`"
        else:
            self._misread.add(word)
            message = f"`{word.text}` could be a value of `{name.text}` or a name of its own"
            hint = f"write `{operator} {name.text} is {word.text}`, or `{operator} {word.text} is yes`"
        self.faults.add("ambiguous", span, word, message, hint)

    def check(self, span: Span, use: Read) -> Variable | None:
        """The variable that is used, if the use fits it."""
        way, name, value = use
        variable = self.variables.get(name.key)
        if variable and value and value.key in variable.choices:
            return variable
        if variable is None:
            code, word, message = "unknown-name", name, f"nothing asks or concludes `{name.text}`"
            hint = self.faults.suggest(name.text, (known.name for known in self.variables.values()))
            if "-" in name.key and any(part in self.variables for part in name.key.split("-")):
                hint = "a minus needs a space on each side"
            hint = self._as_value(name) or hint or f'to ask it, write `ask {name.text} "…"`'
        elif way is Way.KNOWN or (way is Way.NUMBER and variable.kind is Kind.NUMBER):
            return variable
        elif way is Way.NUMBER:
            code, word, message = "type", name, f"`{name.text}` is not a number"
            hint = f"test it as in `{_example(variable)}`"
        elif variable.kind is Kind.NUMBER:
            code, word, message = "type", name, f"`{name.text}` is a number"
            number = value.text if value and value.type == "NUMBER" else "…"
            hint = f"write `{name.text} = {number}`, or compare it with < or >"
        elif value is None:
            if variable.kind is Kind.YES_NO:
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


def _example(variable: Variable) -> str:
    return f"{variable.name} is {next(iter(variable.choices.values()), 'yes')}"
