"""An expert-system shell: rules under Bayesian odds or certainty factors.

The names in `__all__` are the public API. Each is imported when it is first used.
"""

# Importing `typing` for this would take longer than all the rest.
TYPE_CHECKING = False

if TYPE_CHECKING:
    from expertshell.api.consulting import Consultation, Question
    from expertshell.api.learning import learn, score
    from expertshell.api.results import Result
    from expertshell.api.rules import Rules, check_text, format_text, load, loads
    from expertshell.errors import ExpertShellError, FaultyFileError
    from expertshell.inference.reasons import Reason
    from expertshell.toolkits import probability
    from expertshell.toolkits.graphs.model import mcl, pagerank
    from expertshell.toolkits.graphs.named import GraphModel
    from expertshell.toolkits.hmm.classifying import SequenceClassifier
    from expertshell.toolkits.hmm.model import DiscreteHmm, GaussianHmm
    from expertshell.toolkits.hmm.named import HmmModel
    from expertshell.toolkits.hmm.named_classifier import ClassifierModel
    from expertshell.toolkits.inputs import DataFile
    from expertshell.toolkits.loading import load_model
    from expertshell.toolkits.markov.model import MarkovChain
    from expertshell.toolkits.markov.named import ChainModel
    from expertshell.toolkits.spam.model import SpamFilter
else:
    _MODULES = {
        "api.consulting": ("Consultation", "Question"),
        "api.learning": ("learn", "score"),
        "api.results": ("Result",),
        "api.rules": ("Rules", "check_text", "format_text", "load", "loads"),
        "inference.reasons": ("Reason",),
        "errors": ("ExpertShellError", "FaultyFileError"),
        "toolkits": ("probability",),
        "toolkits.graphs.model": ("mcl", "pagerank"),
        "toolkits.graphs.named": ("GraphModel",),
        "toolkits.hmm.classifying": ("SequenceClassifier",),
        "toolkits.hmm.model": ("DiscreteHmm", "GaussianHmm"),
        "toolkits.hmm.named": ("HmmModel",),
        "toolkits.hmm.named_classifier": ("ClassifierModel",),
        "toolkits.inputs": ("DataFile",),
        "toolkits.loading": ("load_model",),
        "toolkits.markov.model": ("MarkovChain",),
        "toolkits.markov.named": ("ChainModel",),
        "toolkits.spam.model": ("SpamFilter",),
    }

    def __getattr__(name):
        for module, names in _MODULES.items():
            if name in names:
                globals()[name] = getattr(__import__(f"{__name__}.{module}", fromlist=[name]), name)
                return globals()[name]
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__():
        return __all__


__all__ = [
    "ChainModel",
    "ClassifierModel",
    "Consultation",
    "DataFile",
    "DiscreteHmm",
    "ExpertShellError",
    "FaultyFileError",
    "GaussianHmm",
    "GraphModel",
    "HmmModel",
    "MarkovChain",
    "Question",
    "Reason",
    "Result",
    "Rules",
    "SequenceClassifier",
    "SpamFilter",
    "check_text",
    "format_text",
    "learn",
    "load",
    "load_model",
    "loads",
    "mcl",
    "pagerank",
    "probability",
    "score",
]
