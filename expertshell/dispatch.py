"""One function over a stream of partitions, in order: on this machine's cores, or on a Dask cluster."""

import os
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from importlib import metadata
from operator import call
from typing import Any, TypeVar

from expertshell.errors import ExpertShellError, lacking_extra
from expertshell.kernels import Job, Returned

CONNECT_SECONDS = 10
# A cluster may be starting its workers, or replacing them.
IDLE_SECONDS = 60

Pending = TypeVar("Pending")


def _bounded(futures: Iterable[Pending], window: Callable[[], int]) -> Iterator[Pending]:
    """Only so many partitions are under way at once, which keeps memory flat."""
    pending: deque[Pending] = deque()
    for future in futures:
        pending.append(future)
        while len(pending) > window():
            yield pending.popleft()
    while pending:
        yield pending.popleft()


def on_cores(function: Callable[[Job], Returned], jobs: Iterable[Job]) -> Generator[Returned]:
    cores = os.cpu_count() or 1
    pool = ThreadPoolExecutor(cores)
    try:
        for future in _bounded((pool.submit(function, job) for job in jobs), lambda: cores + 1):
            yield future.result()
    finally:
        pool.shutdown(cancel_futures=True)


def on_cluster(address: str, function: Callable[[Job], Returned], jobs: Iterable[Job]) -> Generator[Returned]:
    """Workers need no files. The scheduler repeats what a lost worker held, and each result is taken once."""
    with lacking_extra("dask", "--cluster"):
        import dask.config
        import distributed

    # Dask would log what the error below says, and warn of the size of each partition.
    quiet = {"distributed.admin.large-graph-warning-threshold": "1GB"}
    try:
        with dask.config.set(quiet), _connected(distributed, address) as client:
            # As a task's result it can be made again, which scattered data cannot.
            shared = client.submit(_itself, function, pure=False)
            futures = (client.submit(call, shared, job, pure=False) for job in jobs)
            for future in _bounded(futures, lambda: 2 * max(2, sum(client.nthreads().values()))):
                _wait(client, address, future)
                yield future.result()
    except distributed.KilledWorker:
        raise ExpertShellError(
            f"the workers at {address} keep dying on the same rows", "their logs may say why"
        ) from None
    except (OSError, CancelledError) as error:
        raise ExpertShellError(f"lost the cluster at {address}: {error}") from None


def _itself(function: Callable[[Job], Returned]) -> Callable[[Job], Returned]:
    return function


def _connected(distributed: Any, address: str) -> Any:
    hint = "give the address that `dask scheduler` prints, such as tcp://10.0.0.5:8786"
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, RuntimeError, TypeError) as error:
        raise ExpertShellError(f"cannot reach a Dask scheduler at {address}: {error}", hint) from None
    version = metadata.version("expertshell")
    for worker, theirs in client.run(metadata.version, "expertshell", on_error="return").items():
        if theirs != version:
            client.close()
            raise ExpertShellError(
                f"the worker at {worker} lacks expertshell {version}", "install it on all workers"
            )
    return client


def _wait(client: Any, address: str, future: Any) -> None:
    last_had_workers = time.monotonic()
    while True:
        try:
            future.exception(timeout=1)
            return
        except TimeoutError:
            last_had_workers = time.monotonic() if client.nthreads() else last_had_workers
        if time.monotonic() - last_had_workers > IDLE_SECONDS:
            raise ExpertShellError(
                f"the cluster at {address} has no workers", "start some with `dask worker`"
            )
