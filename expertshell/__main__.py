"""The `expertshell` command."""

import gc
import sys


def main() -> int:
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
