"""The commands. Importing a module declares its commands."""

from importlib import import_module

for _module in (
    "consulting",
    "replaying",
    "explaining",
    "steering",
    "saving",
    "markov",
    "fitting",
    "graphs",
    "hmm",
    "hmm_fitting",
    "hmm_classifying",
    "general",
):
    import_module(f"{__name__}.{_module}")
