"""The `expertshell` command."""

import gc
import os
import signal
import sys


def _share_one_heap() -> None:
    """glibc reserves 64 MB for each thread's heap, which would use up half of a 2 GB `ulimit -v`."""
    if sys.platform == "linux":
        import resource

        if resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY:
            import ctypes

            if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
                mallopt(-8, 1)  # M_ARENA_MAX


def _prepare_streams() -> None:
    if sys.getfilesystemencoding() == "ascii":
        # Only a fresh start makes Python take arguments and file names as UTF-8. The output stays ASCII.
        os.environ.setdefault("PYTHONIOENCODING", "ascii")
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # it was closed
            setattr(sys, name, open(os.devnull, mode))  # noqa: PTH123, SIM115
    if sys.stdin.encoding == "ascii":
        sys.stdin.reconfigure(encoding="utf-8")  # type: ignore[union-attr]


def main() -> int:
    _prepare_streams()
    # So that unfinished files are cleared away, as after Ctrl-C.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        # Imported here so that Ctrl-C during start-up is as quiet as later on.
        # Importing makes no garbage, so looking for some would only delay the first question.
        gc.disable()
        _share_one_heap()
        from expertshell.shell.cli import run

        gc.freeze()
        gc.unfreeze()
        gc.set_threshold(100_000)  # large files make many objects, and few cycles
        gc.enable()
        status = run(sys.argv[1:])
        gc.freeze()  # or Python would search all that is loaded for garbage on its way out
        return status
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
