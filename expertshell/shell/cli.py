"""The command line: one command, or the REPL."""

import io
import os
import sys
from collections.abc import Sequence

from expertshell.errors import ExpertShellError
from expertshell.shell.commands import declare_all
from expertshell.shell.output import Screen, error_lines
from expertshell.shell.repl import Repl
from expertshell.shell.state import Shell

declare_all()


def run(arguments: Sequence[str]) -> int:
    """Run the command in `arguments`, or the REPL if there is none. Return the exit status."""
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    shell = Shell(Screen(sys.stdout), Screen(sys.stderr))
    if sys.stdin and sys.stdin.isatty():
        # Setting up the prompt takes time, which only a command that asks should pay.
        shell.confirm = lambda question: Repl(shell, is_script=False).confirm(question)
    try:
        if not arguments:
            return Repl(shell, is_script=True).run()
        status = shell.invoke(["version"] if arguments[0] == "--version" else arguments)
        return Repl(shell, is_script=False).run() if shell.asking or shell.live else status
    except ExpertShellError as error:
        shell.tell(list(error_lines(error)))
    except MemoryError:
        shell.tell(list(error_lines(ExpertShellError("there is not enough memory for this input"))))
    except OSError as error:
        # Python would flush stdout once more on its way out, and complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return 0
        shell.tell(list(error_lines(ExpertShellError(f"{error.filename or 'stdout'}: {error.strerror}"))))
    return 2
