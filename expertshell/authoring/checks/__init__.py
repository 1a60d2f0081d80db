"""Finds the faults of a rule file without consulting it."""

from collections.abc import Sequence
from typing import NamedTuple

from expertshell.authoring.checks import firing, habits, repeats, spelling, tables, usage, witnesses
from expertshell.authoring.checks.logic import Logic
from expertshell.errors import Diagnostic, FaultyFileError, in_reading_order
from expertshell.inference.network import load
from expertshell.rulebase.base import LoadRequest
from expertshell.rulebase.loader import NO_TEXTS, Texts
from expertshell.syntax.faults import Faults


class Report(NamedTuple):
    diagnostics: list[Diagnostic]
    # The names in which a gap or a contradiction was neither found nor ruled out.
    sampled: list[str]
    # The titles of the tables that could not be checked to the end.
    unfinished: Sequence[str] = ()


def check(load_request: LoadRequest, texts: Texts = NO_TEXTS) -> list[Diagnostic]:
    return report_on(load_request, texts).diagnostics


def report_on(load_request: LoadRequest, texts: Texts = NO_TEXTS) -> Report:
    """The errors, or the warnings if there is no error. `texts` stands in for files on disk.

    Raises ExpertShellError only if the requested file cannot be read.
    """
    try:
        network = load(load_request, texts)
    except FaultyFileError as error:
        # Warnings about what is left of a broken file would often be false.
        return Report(error.diagnostics, [])
    base, faults, logic = network.base, Faults(), Logic(network)
    spelling.check_codes(base, faults)
    spelling.check_clauses(base, faults)
    spelling.check_placeholders(base, faults)
    misspelt = spelling.check_names(base, faults)
    firing.check_sides(base, faults)
    live = firing.check_firing(logic, faults)
    usage.check_usage(logic, faults, misspelt)
    repeats.check_repeats(logic, faults, live)
    habits.check_habits(base, faults)
    of_tables = tables.check_tables(logic, faults)
    sampled = witnesses.check_outcomes(logic, faults, live, tables.covered_names(logic, of_tables))
    return Report(in_reading_order(tables.unless_allowed(logic, faults)), sampled, of_tables.unfinished)
