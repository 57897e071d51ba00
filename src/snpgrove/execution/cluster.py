"""Tasks on a Dask cluster, whose workers read the genotypes from a shared file system.

Work travels as pickled bytes, opaque to Dask. It would otherwise search the arguments for its own
keys and hand out arrays that are unaligned or read-only, which take other paths through NumPy.
"""

import logging
import pickle
import secrets
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from snpgrove.errors import InputError
from snpgrove.execution.blas import one_blas_thread
from snpgrove.execution.threads import TASKS_PER_THREAD
from snpgrove.version import __version__

try:
    import dask
    from distributed import Client, KilledWorker
except ImportError:
    raise InputError("--scheduler needs Dask: run `pip install 'snpgrove[dask]'`.") from None

logger = logging.getLogger(__name__)

FEWEST_IN_FLIGHT = 32  # an adaptive cluster grows only when it sees a queue
RESUME_HINT = "With --out, the same command goes on from the work that was saved."


@contextmanager
def connect(scheduler: Any) -> Iterator["Cluster"]:
    """From an address, or from a user's own client, which is left open."""
    if isinstance(scheduler, Client):
        yield Cluster(scheduler)
        return
    if not isinstance(scheduler, str):
        raise InputError(f"--scheduler is {scheduler!r}, but must be an address or a Dask Client.")
    try:
        client = Client(scheduler, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot reach a Dask scheduler at {scheduler}: {error}. "
            "Give the address that `dask scheduler` printed, such as tcp://node1:8786."
        ) from None
    with client:
        yield Cluster(client)


@dataclass(frozen=True)
class Cluster:
    client: Client

    def __post_init__(self) -> None:
        threads = self.client.nthreads()
        logger.info(f"Dask has {len(threads)} workers with {sum(threads.values())} threads so far.")

    def map(
        self, function: Callable[..., Any], shared: Any, tasks: Sequence[Any], task_bytes: int
    ) -> Iterator[Any]:
        """The results in the tasks' order. Workers keep to their own limits on memory."""
        work = self._send(function, shared)
        pending: deque[Any] = deque()
        in_flight = 0
        try:
            for index, task in enumerate(tasks):
                if index % FEWEST_IN_FLIGHT == 0:  # workers come and go
                    threads = sum(self.client.nthreads().values())
                    in_flight = max(FEWEST_IN_FLIGHT, TASKS_PER_THREAD * threads)
                while len(pending) >= in_flight:
                    yield _receive(pending.popleft())
                pending.append(self.client.submit(_run, work, _dumps(task), pure=False))
            while pending:
                yield _receive(pending.popleft())
        finally:
            for future in (work, *pending):
                future.release()

    def _send(self, function: Callable[..., Any], shared: Any) -> Any:
        """As a task, not scattered: the scheduler can then give it to a dead worker's successor."""
        # The token keeps a worker from reusing files that it opened for an earlier, equal request.
        work = _dumps((secrets.token_hex(), function, shared))
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": sys.maxsize}):
            return self.client.submit(_accept, __version__, work, pure=False)


def _receive(future: Any) -> Any:
    try:
        return pickle.loads(future.result())
    except KilledWorker:
        raise ChildProcessError(
            "Several Dask workers died on the same task. Give each worker more memory or fewer "
            f"threads. {RESUME_HINT}"
        ) from None
    except CancelledError:
        raise ConnectionError(f"The Dask scheduler was lost. {RESUME_HINT}") from None


def _dumps(value: Any) -> bytes:
    return pickle.dumps(value, pickle.HIGHEST_PROTOCOL)


def _accept(version: str, work: bytes) -> bytes:
    if version != __version__:
        raise InputError(
            f"A Dask worker has snpgrove {__version__}, but this run has {version}. "
            "Start the workers from the same environment."
        )
    return work


def _run(work: bytes, task: bytes) -> bytes:
    _, function, shared = _opened(work)
    with one_blas_thread():
        return _dumps(function(shared, pickle.loads(task)))


@lru_cache(maxsize=1)
def _opened(work: bytes) -> Any:
    return pickle.loads(work)
