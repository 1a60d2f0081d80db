"""An expert-system shell: rules under Bayesian odds or certainty factors.

The names in `__all__` are the public API. Each is imported when it is first used.
"""

# Importing `typing` for this would take longer than all the rest.
TYPE_CHECKING = False

if TYPE_CHECKING:
    from expertshell.api.chains import MarkovChain
    from expertshell.api.classifying import SequenceClassifier
    from expertshell.api.consulting import Consultation, Question
    from expertshell.api.graphs import mcl, pagerank
    from expertshell.api.hmms import DiscreteHmm, GaussianHmm
    from expertshell.api.results import Result
    from expertshell.api.rules import Rules, check_text, format_text, load, loads
    from expertshell.consultation.reasons import Reason
    from expertshell.engines import probability
    from expertshell.errors import ExpertShellError, FaultyFileError
    from expertshell.files.mail_filter import SpamFilter
else:
    _HOMES = {
        "api.chains": ("MarkovChain",),
        "api.classifying": ("SequenceClassifier",),
        "api.consulting": ("Consultation", "Question"),
        "api.graphs": ("mcl", "pagerank"),
        "api.hmms": ("DiscreteHmm", "GaussianHmm"),
        "api.results": ("Result",),
        "api.rules": ("Rules", "check_text", "format_text", "load", "loads"),
        "consultation.reasons": ("Reason",),
        "engines": ("probability",),
        "errors": ("ExpertShellError", "FaultyFileError"),
        "files.mail_filter": ("SpamFilter",),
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
