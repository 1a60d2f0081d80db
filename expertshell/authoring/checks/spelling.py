"""Finds names and values that are probably typing errors, and warning codes that do not exist."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import repeat

from expertshell.errors import Span, did_you_mean, listing
from expertshell.rulebase.base import Fact, RuleBase
from expertshell.rulebase.placeholders import texts_of
from expertshell.rulebase.tables.reading import whole_span
from expertshell.syntax.faults import ALLOWABLE, Faults, allowances
from expertshell.syntax.table_model import NO_CELL, Policy
from expertshell.syntax.tree import (
    Advice,
    Declaring,
    Goal,
    Prior,
    Rule,
    Word,
)
from expertshell.values.words import key_of

# What is written more often than this is taken to be meant.
MAX_USES = 2
MAX_LENGTH = 60
MAX_VALUES_OF_A_TABLE = 100
# In shorter words, one changed letter mostly gives another word: cold, colt.
MIN_LENGTH_TO_CHANGE = 5

_JOINERS = re.compile(r"[-_ '.]")
_DIGITS = re.compile(r"\d+")

_CLAUSE_AT_END = re.compile(r" (required)$")
_IN_BRACES = re.compile(r"(?<!\{)\{([^{}]+)\}")

Uses = dict[str, list[tuple[Span, Word]]]


def check_codes(base: RuleBase, faults: Faults) -> None:
    """Warn of a comment that allows a warning code which does not exist."""
    for source in base.sources:
        for span in allowances(source):
            if span.text.lower() not in ALLOWABLE:
                hint = did_you_mean(span.text, ALLOWABLE) or f"the codes are {listing(ALLOWABLE, most=30)}"
                faults.add("unknown-code", span, None, f"`{span.text}` is no code that can be allowed", hint)


def check_clauses(base: RuleBase, faults: Faults) -> None:
    """Warn of `required` on the line of the choices, where it is read as part of the last choice."""
    for variable in base.questions.values():
        question = variable.question
        last = question.choices[-1] if question and question.choices and not question.model else None
        clause = _CLAUSE_AT_END.search(last.key) if last and last.type == "NAME" else None
        # Among `not required, visa required`, the word is meant as a part of the choice.
        if question and last and clause and sum(clause[1] in choice.key for choice in question.choices) == 1:
            hint = f"start a new line with `{clause[1]}`, or put the choice in quotes"
            faults.add("swallowed-clause", question.span, last, f"`{last.text}` is one choice", hint)


def check_placeholders(base: RuleBase, faults: Faults) -> None:
    """Warn of a `{name}` in a text that is close to a real name, but is not one."""
    names = [variable.name for variable in base.variables.values()]
    for statement in base.statements:
        for match in (each for text in texts_of(statement) for each in _IN_BRACES.finditer(text)):
            if key_of(match[1]) not in base.variables and (hint := did_you_mean(match[1], names, 0.8)):
                message = f"`{match[0]}` is no name, so it is shown as it is"
                faults.add("spelling", statement.span, None, message, hint)


def check_names(base: RuleBase, faults: Faults) -> set[Fact]:
    """Warn of names and values that look misspelt. Return them as (name, value), or as (name, "")."""
    names: Uses = defaultdict(list)
    values: dict[str, Uses] = defaultdict(lambda: defaultdict(list))
    for span, name, value in _mentions(base):
        names[name.key].append((span, name))
        if value and base.variables[name.key].choices:
            values[name.key][value.key].append((span, value))
    declared = {each.name.key for each in base.statements if isinstance(each, Declaring)}
    meant = declared | {name.key for each in base.statements if isinstance(each, Goal) for name in each.names}
    # A name that one rule concludes and another reads is spelt alike where it matters.
    read = {each.name.key for reads in base.reads for each in reads}
    meant |= {key for key in read if key not in base.questions}
    misspelt = {(key, "") for key in _check(faults, names, meant, "name")}
    # Among the many values of a long table, such as towns or part names, some are bound to look alike.
    outputs = (output for table in base.decision_tables for output in table.outputs)
    declared |= {each.name.key for each in outputs if len(each.conclusions) > MAX_VALUES_OF_A_TABLE}
    for key, uses in values.items():
        if key not in declared and len(uses) > 1:
            misspelt |= {(key, value) for value in _check(faults, uses, set(), "value")}
    return misspelt


def _mentions(base: RuleBase) -> Iterator[tuple[Span, Word, Word | None]]:
    """Yield each use of a name: its statement's span, the name, and the value if there is one."""
    for span, _, reads in base.dependencies.readers():
        for _, name, value in reads:
            yield span, name, value
    for table in base.decision_tables:
        # Cells that are written alike are read once, but each is a use.
        for output in table.outputs:
            for cell, count in Counter(output.cell_of_row).items():
                if cell != NO_CELL and count > 1 and table.policy not in (Policy.ALL, Policy.SUM):
                    use = whole_span(table), output.name, output.conclusions[cell].value
                    yield from repeat(use, min(count - 1, MAX_USES))
    for statement in base.statements:
        if isinstance(statement, Rule):
            for branch in statement.branches:
                for conclusion in branch.conclusions:
                    yield statement.span, conclusion.name, conclusion.value
        elif isinstance(statement, Prior | Advice):
            yield statement.span, statement.about.name, statement.about.value
        elif isinstance(statement, Goal):
            yield from ((statement.span, name, None) for name in statement.names)
        elif isinstance(statement, Declaring):
            yield statement.span, statement.name, None


def _check(faults: Faults, uses: Uses, meant: set[str], noun: str) -> Iterator[str]:
    """Warn of each rare key that is one typo away from a more credible one, and yield it.

    The keys in `meant` are known to be right. `noun` is "name" or "value", for the message.
    """
    suspects = [
        key for key in uses if key not in meant and len(uses[key]) <= MAX_USES and len(key) <= MAX_LENGTH
    ]
    if not suspects:
        return
    alike: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for key in uses:
        for variant in _deletion_keys(key) if len(key) <= MAX_LENGTH + 1 else ():
            alike[variant].append(key)

    def credibility(key: str) -> tuple[bool, int, int]:
        return key in meant, len(uses[key]), -uses[key][0][1].start

    for key in suspects:
        rivals = {other for variant in _deletion_keys(key) for other in alike[variant][:30] if other != key}
        for other in sorted(rivals, key=credibility, reverse=True):
            # Between short words that are each written once, nothing says that either is a slip.
            doubtful = max(len(key), len(other)) <= MIN_LENGTH_TO_CHANGE and len(uses[other]) == 1
            if credibility(other) > credibility(key) and not doubtful and _is_typo(key, other):
                (span, word), right = uses[key][0], uses[other][0][1].text
                # Whoever writes both on one line means two things: `employer pays or employee pays`.
                if _line_of(span, word) in (_line_of(*use) for use in uses[other][:100]):
                    continue
                message = f"`{word.text}` is a {noun} of its own, but looks like `{right}`"
                faults.add("spelling", span, word, message, f"did you mean `{right}`?")
                yield key
                break


def _line_of(span: Span, word: Word) -> tuple[str, int]:
    return span.source.name, span._replace(start=word.start).line


def _deletion_keys(key: str) -> set[tuple[str, ...]]:
    """The key's letters, whole and with each one deleted in turn, paired with its numbers.

    Two keys that are one typo apart share one of these, so not every pair has to be compared.
    """
    numbers, letters = _DIGITS.findall(key), _JOINERS.sub("", _DIGITS.sub("", key))
    return {(letters[:place] + letters[place + 1 :], *numbers) for place in range(len(letters) + 1)}


def _is_typo(one: str, other: str) -> bool:
    """Whether they differ only in spaces and hyphens, or by one letter within a word."""
    if _JOINERS.sub("", one) == _JOINERS.sub("", other):
        return one.startswith("-") == other.startswith("-")
    words, others = _JOINERS.split(one), _JOINERS.split(other)
    changed = [(left, right) for left, right in zip(words, others, strict=False) if left != right]
    if len(words) != len(others) or len(changed) != 1:
        return False
    short, long = sorted(changed[0], key=len)
    place = next((at for at, letter in enumerate(short) if letter != long[at]), len(short))
    if len(short) < 3 or not long[place].isalpha():
        return False
    if len(short) < len(long):
        return short[place:] == long[place + 1 :] and (place > 0 or len(short) >= MIN_LENGTH_TO_CHANGE)
    if short[place + 1 :] == long[place + 1 :]:
        return place > 0 and len(long) >= MIN_LENGTH_TO_CHANGE
    return short[place:] == long[place : place + 2][::-1] + long[place + 2 :]
