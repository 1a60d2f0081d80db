"""Turns one statement's parse tree into its rule object, with the checks that need no other statement."""

import re
from functools import reduce
from typing import Any, cast

from lark import Tree

from expertshell.errors import ExpertShellError, Span
from expertshell.syntax import settings, tables
from expertshell.syntax.faults import Faults
from expertshell.syntax.tree import (
    Advice,
    Branch,
    Conclusion,
    Goal,
    Include,
    Let,
    Prior,
    Question,
    Refusal,
    Rule,
    Setting,
    Statement,
    Weights,
    Word,
    first_word,
)
from expertshell.syntax.weights import WeightError, check_prior, parse_weights
from expertshell.values import TYPES
from expertshell.values.choices import OneOf

_NO_WEIGHTS = Weights()
_TYPE = re.compile(r"(?P<keyword>.+?)(?: from (?P<low>\S+))?(?: to (?P<high>\S+))?")
_SWALLOWED_CLAUSE = re.compile(r" (uncertain$|from model$|default |when )")


class StatementBuilder:
    """Builds the statement at one place in a file, and reports its faults."""

    def __init__(self, span: Span, faults: Faults) -> None:
        self.span = span
        self.faults = faults

    def build(self, tree: Tree[Any]) -> Statement | None:
        span, parts = self.span, cast("list[Any]", tree.children)
        match tree.data:
            case "rule":
                label, *branches, because = parts
                built = tuple([self._branch(branch) for branch in branches if branch is not None])
                return Rule(span, label.text if label else "", built, because or "")
            case "question":
                return self._question(parts[0], parts[1], [clause.children for clause in parts[2:]])
            case "setting":
                with self.faults.catching("setting", span, parts[1]):
                    return Setting(span, parts[0].key, settings.PARSERS[parts[0].key](parts[1].text))
                return None
            case "prior":
                with self.faults.catching("weight", span, first_word(parts[2])):
                    prior = tables.constant(parts[2])
                    check_prior(prior)
                    return Prior(span, parts[0]._replace(weights=Weights(prior=prior)))
                return None
            case "include":
                return Include(span, parts[0])
            case "goal":
                return Goal(span, tuple(parts))
            case "goal_with_values":
                tables.check_distinct(parts[2:], span, self.faults)
                return Goal(span, (parts[0],), parts[1].key, tuple(parts[2:]))
            case "let":
                return Let(span, parts[0], parts[2])
            case "refusal":
                return Refusal(span, parts[0], parts[2])
            case "advice":
                return Advice(span, parts[0], parts[1])
            case "table":
                return tables.table(span, parts[0], parts[1], [row.children for row in parts[2:]])
        build = tables.hypotheses if tree.data == "hypotheses" else tables.decision
        return build(span, parts[0], [row.children for row in parts[1:]], self.faults)

    def _branch(self, tree: Tree[Any]) -> Branch:
        parts: list[Any] = list(tree.children)
        condition = parts.pop(0) if tree.data == "branch" else None
        blocks = [part for part in parts if isinstance(part, Word)]
        before = len(self.faults.found)
        shared = reduce(self._merged, blocks, _NO_WEIGHTS)
        conclusions = tuple(
            [self._conclusion(shared, blocks, *part.children) for part in parts[len(blocks) :]]
        )
        if len(conclusions) > 1 and len(self.faults.found) == before:
            self._check_all_weighted([each for each in conclusions if each.formula is None])
        if len(self.faults.found) > before:
            self.faults.unweighed.update(each.name.key for each in conclusions)
        return Branch(condition, conclusions)

    def _conclusion(self, shared: Weights, before: list[Word], part: Any, *own: Any) -> Conclusion:
        """`shared` are the weights of the blocks `before` the `then`."""
        weights = reduce(self._merged, own, shared)
        if part.formula is not None and (blocks := before or own):
            hint = "give `name = …` a rule of its own, without weights"
            self.faults.add("weight", self.span, blocks[0], "a number takes no weights", hint)
            weights = _NO_WEIGHTS
        return Conclusion(part.name, part.value, part.negated, weights, part.formula, part.operator)

    def _merged(self, weights: Weights, block: Word) -> Weights:
        try:
            more = parse_weights(block.text)
        except WeightError as error:
            place = block._replace(start=block.start + error.start, end=block.start + error.end)
            self.faults.add("weight", self.span, place, error.message, error.help)
            return weights
        if weights is _NO_WEIGHTS:
            return more
        for name, old, new in zip(("LS", "LN", "cf", "prior"), weights, more, strict=True):
            if old is not None and new is not None:
                hint = "give it after the condition or after the conclusion, not both"
                self.faults.add("weight", self.span, block, f"{name} is given twice", hint)
        return Weights(*(new if old is None else old for old, new in zip(weights, more, strict=True)))

    def _check_all_weighted(self, conclusions: list[Conclusion]) -> None:
        bare = [each for each in conclusions if not each.weights.weighted]
        if bare and len(bare) < len(conclusions):
            self.faults.add(
                "weight",
                self.span,
                bare[0].name,
                "this conclusion has no weight, but another of the same rule has",
                "give each its own, or put one weight before `then` for them all",
            )

    def _question(self, name: Word, text: str, clauses: list[list[Any]]) -> Question:
        fields: dict[str, Any] = {}
        for keyword, *rest in clauses:
            given = self._clause(keyword, rest)
            if twice := given.keys() & fields.keys():
                what = "type" if "kind" in twice else f"`{keyword.type.lower()}`"
                self.faults.add(
                    "duplicate", self.span, keyword, f"this question has a second {what}", "keep one"
                )
            else:
                fields |= given
        question = Question(self.span, name, text, **fields)
        described = [keyword for keyword, *_ in clauses if keyword.type in ("TYPE", "UNIT")]
        try:
            question.kind.declared(question.declaration())
        except ExpertShellError as error:
            self.faults.add("range", self.span, described[-1], error.message, error.help)
            return question._replace(limits=("", ""), unit="")
        return question

    def _clause(self, keyword: Word, rest: list[Any]) -> dict[str, Any]:
        match keyword.type:
            case "CHOICES":
                self._check_choices(rest)
                return {"kind": TYPES[keyword.key], "choices": tuple(rest)}
            case "TYPE":
                written = _TYPE.fullmatch(keyword.key.replace(" /", "/").replace("/ ", "/"))
                assert written
                return {
                    "kind": TYPES[written["keyword"]],
                    "limits": (written["low"] or "", written["high"] or ""),
                }
            case "MODEL":
                return {"kind": OneOf, "model": rest[0], "ahead": self._ahead(rest[1])}
            case "UNIT":
                return {"unit": rest[0].text}
            case "REQUIRED":
                return {"required": True}
            case "UNCERTAIN":
                return {"uncertain": True}
            case "HELP":
                return {"help": rest[0]}
            case "WHEN":
                return {"guard": rest[0], "otherwise": rest[1]}
        return {"default": keyword}

    def _ahead(self, clause: Word | None) -> int:
        steps = clause.text.split()[1] if clause else "0"
        if steps.isdecimal() and len(steps) <= 9:
            return int(steps)
        hint = "give a whole number from 0 to 999999999"
        self.faults.add("range", self.span, clause, f"a model cannot look {steps[:40]} steps ahead", hint)
        return 0

    def _check_choices(self, choices: list[Word]) -> None:
        tables.check_distinct(choices, self.span, self.faults)
        last = choices[-1]
        if last.type == "NAME" and (clause := _SWALLOWED_CLAUSE.search(last.key)):
            self.faults.add(
                "ambiguous",
                self.span,
                last,
                f"`{last.text}` would be read as one choice",
                f"start a new line with `{clause[1].strip()}`, or put the choice in quotes",
            )
