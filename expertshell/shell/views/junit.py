"""Test results as the JUnit XML that build servers read."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple
from xml.etree import ElementTree

from expertshell.files.display import visible

# What XML cannot hold even as a reference, beside the control characters.
_ILLEGAL = re.compile("[\ud800-\udfff\ufffe\uffff]")


class JUnitCase(NamedTuple):
    name: str
    problems: Sequence[str]
    kind: str = "failure"  # or error, for a file that could not be run


def _text(text: str) -> str:
    return _ILLEGAL.sub("\ufffd", "\n".join(map(visible, text.split("\n"))))


def _counts(tests: Iterable[JUnitCase]) -> dict[str, str]:
    kinds = [test.kind if test.problems else "" for test in tests]
    return {"tests": str(len(kinds)), **{f"{kind}s": str(kinds.count(kind)) for kind in ("failure", "error")}}


def junit(suites: Mapping[str, Sequence[JUnitCase]]) -> str:
    root = ElementTree.Element("testsuites", _counts(test for tests in suites.values() for test in tests))
    for file, tests in suites.items():
        suite = ElementTree.SubElement(root, "testsuite", _counts(tests), name=_text(file))
        for name, problems, kind in tests:
            case = ElementTree.SubElement(suite, "testcase", name=_text(name), classname=_text(file))
            if problems:
                problem = ElementTree.SubElement(case, kind, message=_text(problems[0].partition("\n")[0]))
                problem.text = _text("\n".join(problems))
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, "unicode")}\n'
