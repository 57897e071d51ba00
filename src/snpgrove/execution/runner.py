"""The map that every heavy pass goes through."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from rich.progress import Progress

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Outcome = TypeVar("Outcome")


class Runner:
    """Runs tasks on threads. Results never depend on how or where they were computed."""

    def __init__(
        self, threads: int = 1, *, memory: int | None = None, bars: "Progress | None" = None
    ) -> None:
        self.threads = threads
        self.memory = memory
        self._bars = bars

    def map(
        self,
        function: Callable[[Shared, Task], Outcome],
        shared: Shared,
        tasks: Sequence[Task],
        *,
        label: str,
        task_bytes: int = 0,
    ) -> Iterator[Outcome]:
        """Yield `function(shared, task)` in the tasks' order, holding few results at a time.

        The function is pure and defined at module level. `label` names the progress bar, and
        `task_bytes` is the most memory that one task needs.
        """
        if self.threads == 1:
            yield from map(partial(function, shared), tasks)
            return
        with ThreadPoolExecutor(self.threads) as pool:
            pending: deque[Future[Outcome]] = deque()
            for task in tasks:
                pending.append(pool.submit(function, shared, task))
                if len(pending) > 2 * self.threads:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()

    def stage(self, name: str, compute: Callable[[], Outcome]) -> Outcome:
        """The result of `compute`, saved under `name` so that a repeated run skips the work.

        It may hold arrays, numbers, text, None, and lists, tuples, dicts and dataclasses of them.
        """
        return compute()

    def parts(
        self,
        name: str,
        function: Callable[[Shared, Task], Outcome],
        shared: Shared,
        tasks: Sequence[Task],
        *,
        label: str,
        task_bytes: int = 0,
    ) -> list[Outcome] | None:
        """Like `map`, but each result is saved. None when this job computes only a share."""
        return list(self.map(function, shared, tasks, label=label, task_bytes=task_bytes))
