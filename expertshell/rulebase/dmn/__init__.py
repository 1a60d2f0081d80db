"""Translates a DMN file into the text of a rule file. The loader imports this only when it meets one.

`document.py` reads the XML, and `feel.py` parses the expressions in it. `decisions.py` goes through the
decisions, with `tables.py`, `cells.py` and `expressions.py` to translate their parts. `draft.py` collects the
statements.
"""

from pathlib import Path

from expertshell.errors import FaultyFileError, Source
from expertshell.rulebase.dmn.decisions import Model
from expertshell.rulebase.dmn.document import parse_document, read_document
from expertshell.syntax.faults import Faults


def rules_of(path: Path, text: str | None = None) -> Source:
    """The rule text for a DMN file, or for `text` in its place. Raises for all that has no counterpart."""
    root = parse_document(read_document(path, text))
    draft = Model(root, reserved=set()).translate()
    if draft.has_clash:
        # A question turned up under a name that a decision had taken. Questions keep their names.
        draft = Model(root, reserved=set(draft.questions)).translate()
    return draft.source(root)


def read_dmn(path: Path, text: str | None, faults: Faults) -> Source:
    """The same for the loader, which collects faults and reads on."""
    try:
        return rules_of(path, text)
    except FaultyFileError as error:
        faults.found += error.diagnostics
        faults.incomplete = True
        return Source(str(path), "\n")
