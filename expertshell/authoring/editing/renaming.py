"""Renames a name or a value everywhere, and reads the result again to see that it means the same."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from expertshell.authoring.editing.mentions import TABLE_WORDS, Mention, Reading, references, spelled
from expertshell.errors import ExpertShellError
from expertshell.files import examples
from expertshell.files.text import refuse_to_change_dmn, source_of
from expertshell.inference.sources.markov import MarkovModels, model_in
from expertshell.rulebase.answers import parse_answer
from expertshell.rulebase.base import Fact
from expertshell.syntax import lexer
from expertshell.values.words import key_of, quoted, without_quotes

_KEYWORDS = {*lexer.RESERVED, *lexer.OPENERS, *lexer.CLAUSES, *TABLE_WORDS}
# With any other error, some mention may have been misread or dropped.
_HARMLESS = ("weight", "prior", "calculus", "counted-twice", "range", "unknown-name")


def renamable(symbol: Fact, readings: Sequence[Reading]) -> list[Mention]:
    """Return every mention of the symbol, or raise if some could be missed or cannot be changed."""
    for reading in readings:
        faults, variable = reading.faults, reading.base.variables.get(symbol[0])
        hiding = [each for each in faults.found if each.code not in _HARMLESS]
        if hiding or faults.excused:
            fault = (hiding or faults.found)[0]
            raise ExpertShellError(
                f"an error may hide some uses: {fault.span}: {fault.message}", "mend it first"
            )
        if symbol[1] and variable and isinstance(variable.source, MarkovModels):
            raise ExpertShellError(
                f"this is a state of {model_in(variable.declaration).title}", "rename it in the model's file"
            )
    mentions = references(symbol, readings)
    if outside := next((each for each in mentions if each.table_file), None):
        raise ExpertShellError(
            f"this also stands in {outside.table_file}, which the editor cannot change",
            "rename it by hand, there and in the rules",
        )
    for path in {each.path for each in mentions}:
        refuse_to_change_dmn(path)
        if path.is_relative_to(examples.FOLDER.resolve()):
            raise ExpertShellError(
                f"this would change the shipped example {path.name}", "work on a copy of it"
            )
    return mentions


def rename(symbol: Fact, typed: str, readings: Sequence[Reading]) -> tuple[list[Mention], str]:
    """Plan the renaming of `symbol` to `typed`. Return its mentions, and the text that replaces each.

    Raises if the new name is a keyword, is already in use, or would change what the rules mean.
    """
    mentions, typed = renamable(symbol, readings), typed.strip()
    text = without_quotes(typed)
    if not key_of(text) or len(typed.splitlines()) > 1:
        raise ExpertShellError("a name is one line, and cannot be empty")
    if key_of(typed) in _KEYWORDS:
        raise ExpertShellError(f"`{typed}` is a keyword", "choose another name, or put it in quotes")
    new = (symbol[0], key_of(text)) if symbol[1] else (key_of(text), "")
    for reading in readings if new != symbol else ():
        if symbol in reading.mentions and new in reading.mentions:
            taken = reading.mentions[new][0]
            place = taken.statement.span._replace(start=taken.word.start)
            raise ExpertShellError(f"`{text}` is already in use at {place}", "choose another name")
    meanings = [_meaning(each, symbol, new) for each in readings]
    for spelling in dict.fromkeys([spelled(text, bool(symbol[1])), quoted(text)]):
        edited = (Reading(each.project.edited(_edited(each, symbol, spelling))) for each in readings)
        if [_meaning(each, new, new) for each in edited] == meanings:
            return mentions, spelling
    raise ExpertShellError(f"`{text}` would change the meaning of these rules", "choose another name")


def _edited(reading: Reading, symbol: Fact, spelling: str) -> dict[Path, str]:
    """The new text of each file that mentions the symbol, with `spelling` in its place."""
    cuts = defaultdict[Path, list[int]](list)
    for mention in reading.mentions.get(symbol, ()):
        cuts[mention.path] += [mention.word.start, mention.word.end]
    texts = {}
    for path, places in cuts.items():
        text = source_of("", reading.project.texts[path]).text
        ends = [0, *sorted(places), len(text)]
        texts[path] = spelling.join(text[start:end] for start, end in zip(ends[::2], ends[1::2], strict=True))
    return texts


def _meaning(reading: Reading, old: Fact, new: Fact) -> object:
    """A summary of the rules to compare before and after a renaming, with `old` replaced by `new`."""

    def renamed(fact: Fact) -> Fact:
        if fact == old:
            return new
        if fact[0] == old[0]:
            return new[0], fact[1]
        return fact

    variables = {}
    for key, variable in reading.base.variables.items():
        question, stand_ins = variable.question, []
        for answer in filter(None, (question.default, question.otherwise) if question else ()):
            with suppress(ExpertShellError):
                stand_ins.append(parse_answer(variable, answer.text).values)
        facts = sorted(map(renamed, variable.facts))
        variables[renamed((key, ""))] = variable.type.keyword, variable.source, facts, stand_ins
    roles = {renamed(symbol): [each.role for each in found] for symbol, found in reading.mentions.items()}
    return variables, roles, Counter(fault.code for fault in reading.faults.found)
