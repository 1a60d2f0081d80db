"""Where a model sends its notices and its progress."""

import warnings
from contextlib import AbstractContextManager, nullcontext
from typing import Protocol

from expertshell.kernels import Progress, unobserved


class Reporter(Protocol):
    """The shell is one: it prints notices and draws progress bars."""

    def notify(self, text: str) -> None: ...
    def progress(self, label: str) -> AbstractContextManager[Progress]: ...


class _WarningReporter:
    """For programs: a notice is a warning, and progress is not shown."""

    def notify(self, text: str) -> None:
        warnings.warn(text, stacklevel=2)

    def progress(self, label: str) -> AbstractContextManager[Progress]:
        return nullcontext(unobserved)


AS_WARNINGS: Reporter = _WarningReporter()
