"""An expert-system shell: rules under Bayesian odds or certainty factors.

The names in `__all__` are the public API. Each is imported when it is first used.
"""

# Importing `typing` for this would take longer than all the rest.
TYPE_CHECKING = False

if TYPE_CHECKING:
    from expertshell.api.consulting import Consultation, Question
    from expertshell.api.results import Result
    from expertshell.api.rules import Rules, check_text, format_text, load, loads
    from expertshell.errors import ExpertShellError, FaultyFileError
    from expertshell.inference.reasons import Reason
    from expertshell.toolkits import probability
    from expertshell.toolkits.graphs.model import mcl, pagerank
    from expertshell.toolkits.hmm.classifying import SequenceClassifier
    from expertshell.toolkits.hmm.model import DiscreteHmm, GaussianHmm
    from expertshell.toolkits.markov.model import MarkovChain
    from expertshell.toolkits.spam.model import SpamFilter
else:
    _HOMES = {
        "toolkits.markov.model": ("MarkovChain",),
        "toolkits.hmm.classifying": ("SequenceClassifier",),
        "api.consulting": ("Consultation", "Question"),
        "toolkits.graphs.model": ("mcl", "pagerank"),
        "toolkits.hmm.model": ("DiscreteHmm", "GaussianHmm"),
        "api.results": ("Result",),
        "api.rules": ("Rules", "check_text", "format_text", "load", "loads"),
        "inference.reasons": ("Reason",),
        "toolkits": ("probability",),
        "errors": ("ExpertShellError", "FaultyFileError"),
        "toolkits.spam.model": ("SpamFilter",),
    }

    def __getattr__(name):
        for home, names in _HOMES.items():
            if name in names:
                globals()[name] = getattr(__import__(f"{__name__}.{home}", fromlist=[name]), name)
                return globals()[name]
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__():
        return __all__


__all__ = [
    "Consultation",
    "DiscreteHmm",
    "ExpertShellError",
    "FaultyFileError",
    "GaussianHmm",
    "MarkovChain",
    "Question",
    "Reason",
    "Result",
    "Rules",
    "SequenceClassifier",
    "SpamFilter",
    "check_text",
    "format_text",
    "load",
    "loads",
    "mcl",
    "pagerank",
    "probability",
]
