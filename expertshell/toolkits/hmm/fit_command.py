"""`hmm fit`: a hidden Markov model from data."""

from pathlib import Path
from typing import Any

import click

from expertshell.errors import ExpertShellError
from expertshell.files import examples
from expertshell.shell.commands import parameters as take
from expertshell.shell.output import Result, line
from expertshell.shell.registry import ArgumentType, Section, command
from expertshell.shell.state import Shell
from expertshell.toolkits.hmm.commands import data_file, data_source, observations, open_model
from expertshell.toolkits.results import Outputs

STATES = take.number_type("N", 1, 5000, whole=True)
kind_option = click.option(
    "--kind",
    type=take.choice_type("K", ("symbols", "numbers")),
    help="Whether whole numbers are symbols or numbers.",
)
covariance_option = click.option(
    "--covariance",
    type=take.choice_type("C", ("diagonal", "full")),
    help="For several numbers: diagonal or full.",
)
given_option = click.option(
    "--given", type=ArgumentType("COLUMN"), help="The numbers depend on this column's symbol too."
)
model_output = click.option(
    "-o",
    "--output",
    type=take.output_type("a hidden Markov model", examples.HMM, ".yaml", ".yml"),
    help="Write the model, as YAML.",
)


@command(
    "hmm fit",
    Section.HIDDEN,
    "hmm fit --file hours.txt --states 2 -o mine.hmm.yaml",
    "hmm fit --file hours.txt --init artur",
    "hmm fit --file hours.csv --label state",
    private=True,
)
@observations
@click.option("--states", type=STATES, help="How many hidden states to find.")
@click.option("--init", type=take.model_type("MODEL", examples.HMM), help="Improve this model instead.")
@click.option("--label", type=ArgumentType("COLUMN"), help="Or count, as this column holds the states.")
@kind_option
@covariance_option
@given_option
@click.option(
    "--iterations", type=take.number_type("N", 0, 1e9, whole=True), help="The most; 200 unless given."
)
@click.option(
    "--tolerance",
    type=take.number_type("T", 0, 1e9),
    help="Stop once the log likelihood gains less; 1e-6 for each step unless given.",
)
@click.option("--restarts", type=take.COUNT, help="Random starts, of which the best is kept; 5 unless given.")
@click.option(
    "--variance-floor",
    type=take.number_type("V", 1e-300, 1e300),
    help="A millionth of each column's variance unless given.",
)
@click.option("--smoothing", type=take.number_type("X", 0, 1e9), default="0", help="Add this to every count.")
@take.seed_option
@model_output
@take.data_options
def fit(
    shell: Shell,
    words: tuple[str, ...],
    file: Path | None,
    states: int | None,
    init: str | None,
    label: str | None,
    kind: str | None,
    covariance: str | None,
    given: str | None,
    restarts: int | None,
    seed: int,
    output: Path | None,
    **options: Any,
) -> Result:
    """Estimate a model: by Baum-Welch, or by counting when the states are labelled."""
    from expertshell.toolkits.hmm.named import HmmModel

    if sum(each is not None for each in (states, init, label)) != 1:
        raise ExpertShellError(
            "`hmm fit` needs just one of --states, --init and --label", "see `help hmm fit`"
        )
    options["for_saving"] = output is not None
    if init is not None:
        if kind or covariance or given or (restarts or 1) > 1:
            raise ExpertShellError(
                "--init settles the kind of model and its one start",
                "drop --kind, --covariance, --given and --restarts",
            )
        model, data, outputs = open_model(shell, init, words, file, output)
        fitted = model.refit(data, **options)
    else:
        file = data_file(words, file, None)
        outputs, data = Outputs(shell, [file] if file else [], output), data_source(shell, words, file, None)
        options |= {
            "kind": kind,
            "covariance": covariance,
            "given": given,
            "restarts": restarts,
            "seed": seed,
        }
        fitted = HmmModel.fit(data, states=states, label=label, reporter=shell, **options)
    result = outputs.deliver(fitted)
    # A model that has been written to a file is not printed as well.
    return result._replace(lines=[line(fitted.summary)]) if output else result
