"""Tasks on this machine's threads, within a budget of memory."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass
from typing import Any

from snpgrove.execution.resources import memory_in_use

# Tasks waiting for each thread: enough that one slow task does not leave the others idle.
TASKS_PER_THREAD = 3


@dataclass
class Threads:
    count: int
    memory: int | None
    reserved: int = 0  # for what the run will hold outside its tasks
    least_task_bytes: int = 0

    def map(
        self, function: Callable[..., Any], shared: Any, tasks: Sequence[Any], task_bytes: int
    ) -> Iterator[Any]:
        """The results in the tasks' order."""
        in_flight = min(len(tasks), self.affordable_tasks(task_bytes))
        if in_flight <= 1:
            yield from (function(shared, task) for task in tasks)
            return
        pool = ThreadPoolExecutor(min(self.count, in_flight), "snpgrove")
        pending: deque[Future[Any]] = deque()
        try:
            for task in tasks:
                if len(pending) == in_flight:
                    yield pending.popleft().result()
                pending.append(pool.submit(copy_context().run, function, shared, task))
            while pending:
                yield pending.popleft().result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)  # Ctrl-C does not wait for a long fit

    def affordable_tasks(self, task_bytes: int) -> int:
        """How many may be running, or finished and waiting for their turn."""
        if self.count == 1:
            return 1
        wanted, task_bytes = TASKS_PER_THREAD * self.count, max(task_bytes, self.least_task_bytes)
        if self.memory is None or task_bytes == 0:
            return wanted
        return min(wanted, (self.memory - max(self.reserved, memory_in_use())) // task_bytes)
