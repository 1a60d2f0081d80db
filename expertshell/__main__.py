"""The `expertshell` command."""

import sys


def main() -> int:
    try:
        # Imported here so that Ctrl-C during start-up is as quiet as later on.
        from expertshell.shell.cli import run

        return run(sys.argv[1:])
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
