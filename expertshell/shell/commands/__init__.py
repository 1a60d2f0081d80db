"""The commands. Importing a module declares its commands."""

from expertshell.shell.commands import consulting, explaining, general, replaying, saving, steering

__all__ = ["consulting", "explaining", "general", "replaying", "saving", "steering"]
