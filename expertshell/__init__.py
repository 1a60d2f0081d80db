"""An expert-system shell: rules under Bayesian odds or certainty factors.

The names in `__all__` are the public API. Each is imported when it is first used.
"""

# Importing `typing` for this would take longer than all the rest.
TYPE_CHECKING = False

if TYPE_CHECKING:
    from expertshell.api.consulting import Consultation, Question
    from expertshell.api.results import Result
    from expertshell.api.rules import Rules, check_text, format_text, load, loads
    from expertshell.consultation.reasons import Reason
    from expertshell.errors import ExpertShellError, FaultyFileError
else:
    _HOMES = {
        "api.consulting": ("Consultation", "Question"),
        "api.results": ("Result",),
        "api.rules": ("Rules", "check_text", "format_text", "load", "loads"),
        "consultation.reasons": ("Reason",),
        "errors": ("ExpertShellError", "FaultyFileError"),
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
    "ExpertShellError",
    "FaultyFileError",
    "Question",
    "Reason",
    "Result",
    "Rules",
    "check_text",
    "format_text",
    "load",
    "loads",
]
