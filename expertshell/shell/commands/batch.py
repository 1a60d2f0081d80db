"""`batch`: a rule base over a table of any length."""

from collections import Counter
from contextlib import ExitStack, closing
from functools import partial
from itertools import chain
from pathlib import Path

import click

from expertshell.errors import ExpertShellError, counted, listing
from expertshell.files.text import replacing
from expertshell.inference.network import load
from expertshell.shell.commands import parameters as take
from expertshell.shell.output import Result
from expertshell.shell.registry import ArgumentType, Section, command
from expertshell.shell.state import Shell
from expertshell.syntax.settings import Options
from expertshell.syntax.tree import Calculus
from expertshell.toolkits.results import check_output


@command(
    "batch",
    Section.RULES,
    "batch weather days.csv -o forecasts.csv",
    "batch soybean plants.xlsx -o diagnoses.parquet --reasons --rejects bad.csv",
)
@click.argument("rules", type=take.RULES)
@click.argument("table", type=take.CASES)
@click.option(
    "-o", "--output", type=take.TABLE, required=True, help="A CSV, TSV, Parquet or JSON Lines file."
)
@take.calculus_option
@click.option("--reasons", is_flag=True, help="Add the three weightiest reasons for each goal's leader.")
@click.option("--rejects", type=take.TABLE, help="Write rows with a bad cell here, and go on.")
@click.option(
    "--cluster", type=ArgumentType("ADDRESS"), help="Let this Dask scheduler's workers do the work."
)
@take.today_option
@take.locale_option
@take.data_options
def batch(
    shell: Shell,
    rules: Path,
    table: Path,
    output: Path,
    calculus: Calculus | None,
    reasons: bool,
    rejects: Path | None,
    cluster: str | None,
) -> Result:
    """Add the rules' conclusions to every row of a table.

    A column answers the question that it is named after, and a cell holds an answer in full.
    """
    from expertshell.api.cases import case_blocks
    from expertshell.dispatch import on_cluster, on_cores
    from expertshell.files.export import appending, format_of
    from expertshell.inference.batch import Batch, Results, partitions
    from expertshell.inference.columns import Conventions, answering, with_notations
    from expertshell.inference.overruling import overruled, overruling_notice
    from expertshell.shell.commands.cases import open_cases

    network = load(shell.new_load_request(rules, Options(calculus), is_data_read=True))
    paths = [output, rejects] if rejects else [output]
    for path in paths:
        check_output(path, [table, *network.base.files])
    if rejects and rejects.resolve() == output.resolve():
        raise ExpertShellError("the results and the rejects would go to the same file", "name two")
    forms = format_of(output), format_of(rejects) if rejects else None
    results, totals = Results(network, reasons), [0, 0, 0]
    disagreements = Counter[str]()
    with shell.progress("Consulting") as progress, ExitStack() as stack:
        cases = stack.enter_context(open_cases(shell, table, network.base))
        blocks = case_blocks(cases, network.base, progress)
        first = next(blocks)
        columns = answering(network.base, first.file, first.cells.columns, shell.notify)
        job = Batch(results, columns, *forms)
        empty = job.frames(first.reordered(slice(0)))
        added = empty[0].columns[first.cells.width :]
        if renamed := listing(f"`{name}`" for name in added if name not in results.names):
            shell.notify(f"{first.file} has columns named as results, so those go to {renamed}.")
        # Both files are complete before either takes its name.
        files = [stack.enter_context(replacing(path)) for path in paths]
        write = [stack.enter_context(appending(*each)) for each in zip(files, paths, empty, strict=False)]
        again = partial(case_blocks, cases, network.base)
        parts = partitions(with_notations(network.base, columns, chain([first], blocks), again), len(added))
        conventions = Conventions(first.file)
        done = on_cluster(cluster, job, parts) if cluster else on_cores(job, parts)
        for each in stack.enter_context(closing(done)):
            conventions.add(each.conventions)
            disagreements.update(each.disagreements)
            write[0](each.kept)
            write[-1](each.rejected)
            totals = [
                total + count
                for total, count in zip(totals, (each.rows, each.rejects, each.conflicts), strict=True)
            ]
    rows, rejected, conflicts = totals
    shell.notify(f"Wrote {counted(rows, 'row')} to {output}.")
    if rejected:
        shell.notify(f"Rejected {counted(rejected, 'row')}; see {rejects}.")
    if conflicts:
        shell.notify(f"The rules conflict in {counted(conflicts, 'row')}; see `{added[-1]}`.")
    overruling = {}
    for variable in overruled(network.base, columns):
        column, count = columns[variable.key], disagreements[variable.key]
        shell.notify(overruling_notice(column, variable, count))
        overruling[variable.name] = count
    data = {
        "rows": rows,
        "rejected": rejected,
        "conflicts": conflicts,
        "overruled": overruling,
        "columns": added,
    }
    return Result((), lambda: data)
