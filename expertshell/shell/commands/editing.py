"""`lsp`: the language server for editors."""

import os
import signal
import sys

import click

from expertshell.errors import ExpertShellError, lacking_extra
from expertshell.shell.output import Result
from expertshell.shell.registry import Section, command
from expertshell.shell.state import Shell


@command("lsp", Section.AUTHORING, "lsp", "lsp --stdio")
@click.option("--stdio", is_flag=True, expose_value=False, help="Changes nothing; some editors pass it.")
def lsp(shell: Shell) -> Result:
    """Be an editor's language server for rule files.

    The editor starts this command, and talks to it on stdin and stdout.
    """
    with lacking_extra("lsp", "`lsp`"):
        from expertshell.lsp.features import serve
    if sys.stdin.isatty():
        hint = "set `expertshell lsp` as your editor's language server for `.rules` files"
        raise ExpertShellError("`lsp` talks to an editor, not to a terminal", hint)
    # There is no file to clear away, and a gentler exit would wait for the thread that reads stdin.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)
    if sys.platform != "win32":
        signal.signal(signal.SIGHUP, signal.SIG_DFL)
    # The server closes its output as it leaves, so it gets a copy.
    with os.fdopen(os.dup(sys.stdout.fileno()), "wb") as outgoing:
        return Result(data=lambda: None, status=serve(sys.stdin.buffer, outgoing))
