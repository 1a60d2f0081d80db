"""The commands. Importing a module declares its commands."""

from importlib import import_module

for _module in (
    "consulting",
    "batch",
    "explaining",
    "steering",
    "saving",
    "checking",
    "formatting",
    "replaying",
    "learning",
    "evaluating",
    "serving",
    "editing",
    "markov",
    "fitting",
    "graphs",
    "hmm",
    "hmm_fitting",
    "hmm_classifying",
    "probability",
    "converting",
    "spam",
    "general",
):
    import_module(f"{__name__}.{_module}")
