"""`serve`: a consultation in a browser."""

from pathlib import Path

import click

from expertshell.errors import ExpertShellError, lacking_extra
from expertshell.files.text import STDIN
from expertshell.inference.network import load
from expertshell.shell.commands import parameters as take
from expertshell.shell.output import Result, line, to_json
from expertshell.shell.registry import ArgumentType, Section, command
from expertshell.shell.state import Shell
from expertshell.syntax.settings import Options
from expertshell.syntax.tree import Calculus, Enough, Strategy


@command("serve", Section.RULES, "serve car", "serve my.rules --port 0", "serve my.rules --host 0.0.0.0")
@click.argument("rules", type=take.RULES)
@click.option(
    "--port",
    type=take.number_type("PORT", 0, 65535, whole=True),
    default="8000",
    help="8000 unless given; 0 takes a free one.",
)
@click.option(
    "--host",
    type=ArgumentType("ADDRESS"),
    default="127.0.0.1",
    help="Listen here, not for this machine alone.",
)
@take.calculus_option
@take.questions_option
@take.enough_option
@take.today_option
@take.locale_option
@take.encoding_option
def serve(
    shell: Shell,
    rules: Path,
    port: int,
    host: str,
    calculus: Calculus | None,
    questions: Strategy | None,
    enough: Enough | None,
) -> Result:
    """Hold consultations in a browser, until Ctrl-C.

    The server stores and logs no answers. It reads the rules once, when it starts.
    """
    with lacking_extra("web", "`serve`"):
        from expertshell.web.server import Listener
    if rules == STDIN:
        raise ExpertShellError("rules from stdin cannot be served", "put them in a file")
    network = load(shell.new_load_request(rules, Options(calculus, questions, enough)))
    listener = Listener(host, port)
    with listener.socket:
        if not listener.is_loopback:
            shell.notify("Anyone who can reach this port can consult the rules; answers travel unencrypted.")
        if shell.out and shell.wants_json:
            shell.out.write(to_json({"url": listener.url}) + "\n")
        elif shell.out:
            shell.out.show(
                [line(f"Serving {network.base.name} at ", (listener.url, "cyan"), " until Ctrl-C.")]
            )
        listener.serve(network, shell.notify)
    return Result((), lambda: None)
