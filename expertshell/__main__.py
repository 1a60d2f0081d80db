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


def _exit_cleanly_on_signals() -> None:
    """After `kill` or a closed terminal, unfinished files are cleared away as they are after Ctrl-C."""
    numbers = [signal.SIGTERM]
    # Under `nohup` the signal is ignored, and the run is meant to outlive its terminal.
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        numbers.append(signal.SIGHUP)

    def leave(received: int, frame: object) -> None:
        # A closing terminal sends several signals, and a later one must not cut the clearing short.
        for number in numbers:
            signal.signal(number, lambda received, frame: None)
        sys.exit(128 + received)

    for number in numbers:
        signal.signal(number, leave)


def main() -> int:
    _prepare_streams()
    _exit_cleanly_on_signals()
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
