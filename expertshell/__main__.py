"""The `expertshell` command."""

import gc
import signal
import sys


def main() -> int:
    # So that unfinished files are cleared away, as after Ctrl-C.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        # Imported here so that Ctrl-C during start-up is as quiet as later on.
        # Importing makes no garbage, so looking for some would only delay the first question.
        gc.disable()
        from expertshell.shell.cli import run

        gc.freeze()
        gc.unfreeze()
        gc.enable()
        status = run(sys.argv[1:])
        gc.freeze()  # or Python would search all that is loaded for garbage on its way out
        return status
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
