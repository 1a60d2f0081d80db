"""The processes that do the work. Threads would share one core, and a long search would starve the rest.

A worker reads this module before it can ignore Ctrl-C, so the module imports nothing heavy.
"""

import asyncio
import multiprocessing
import os
import pickle
import signal
import threading
import traceback
from collections.abc import Callable
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from typing import Any, TypeVar

from expertshell.errors import ExpertShellError

# More than the cores, so that some are left while others search. Each starts when it is first needed.
MAX_WORKERS = min(8, (os.cpu_count() or 1) + 2)

Reply = TypeVar("Reply")

_shared: object = None


class WorkerError(Exception):
    """An internal error in a worker. The original message is left out, since it may quote an answer."""


def _start(pickled: bytes) -> None:
    global _shared
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_server, daemon=True).start()
    _shared = pickle.loads(pickled)


def _end_with_server() -> None:
    if server := multiprocessing.parent_process():
        server.join()
        os._exit(1)


def _work(job: Callable[[Any, bytes], Reply], body: bytes) -> Reply:
    try:
        return job(_shared, body)
    except ExpertShellError:
        raise
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        raise WorkerError(f"{type(error).__name__} at {place.filename}:{place.lineno}") from None


class Workers:
    """A pool of processes. Each has a copy of `shared`, which a job gets as its first argument."""

    def __init__(self, shared: object) -> None:
        self._pickled = pickle.dumps(shared)
        self._pool = self._new_pool()

    def _new_pool(self) -> ProcessPoolExecutor:
        return ProcessPoolExecutor(
            MAX_WORKERS, multiprocessing.get_context("spawn"), _start, (self._pickled,)
        )

    async def run(self, job: Callable[[Any, bytes], Reply], body: bytes) -> Reply:
        pool = self._pool
        try:
            return await asyncio.wrap_future(pool.submit(_work, job, body))
        except BrokenProcessPool:
            if pool is self._pool:
                self._pool = self._new_pool()
            raise WorkerError("a worker process was ended, perhaps for lack of memory") from None

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)
