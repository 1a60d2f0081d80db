"""The commands. Importing a module declares its commands."""

from importlib import import_module

# In the order of `help`. To add a command, list its module here.
_MODULES = (
    "shell.commands.consulting",
    "shell.commands.batch",
    "shell.commands.explaining",
    "shell.commands.steering",
    "shell.commands.saving",
    "shell.commands.checking",
    "shell.commands.formatting",
    "shell.commands.converting",
    "shell.commands.replaying",
    "shell.commands.learning",
    "shell.commands.evaluating",
    "shell.commands.serving",
    "shell.commands.editing",
    "toolkits.markov.commands",
    "toolkits.markov.fit_command",
    "toolkits.graphs.commands",
    "toolkits.hmm.commands",
    "toolkits.hmm.fit_command",
    "toolkits.hmm.classify_commands",
    "toolkits.probability.commands",
    "toolkits.probability.conversion_commands",
    "toolkits.spam.commands",
    "shell.commands.general",
)


def declare_all() -> None:
    for module in _MODULES:
        import_module(f"expertshell.{module}")
