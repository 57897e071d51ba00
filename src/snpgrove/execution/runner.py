"""The map that every heavy pass goes through."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from snpgrove.execution.checkpoints import Checkpoints
from snpgrove.execution.journal import add_lines, collected_log, log_again, logged_by
from snpgrove.execution.progress import tracked
from snpgrove.execution.threads import Threads

if TYPE_CHECKING:
    from rich.progress import Progress

    from snpgrove.execution.cluster import Cluster

logger = logging.getLogger(__name__)

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Outcome = TypeVar("Outcome")

JOBS_PER_THREAD = 3  # with fewer, threads would idle long while the last jobs finish

_inside_task = ContextVar("inside_task", default=False)


@dataclass(frozen=True)
class Share:
    """Job `number` (from 1) of an array of `count`. Job 0 takes no parts: it only prepares."""

    number: int
    count: int

    def holds(self, position: int) -> bool:
        return position % self.count == self.number - 1


class Runner:
    """Runs tasks on threads or a cluster. Results never depend on how or where they were made."""

    def __init__(
        self,
        threads: int = 1,
        *,
        memory: int | None = None,
        cluster: "Cluster | None" = None,
        checkpoints: Checkpoints | None = None,
        share: Share | None = None,
        bars: "Progress | None" = None,
    ) -> None:
        self.threads = threads
        self.memory = memory  # bytes
        self._local = Threads(threads, memory)
        self._workers = cluster or self._local
        self._checkpoints = checkpoints
        self._share = share
        self._bars = bars
        self._names: set[str] = set()
        self._parts_seen = 0

    def __reduce__(self) -> tuple[Any, ...]:
        """Sent to a worker, it becomes what it is inside any task: serial."""
        return Runner, ()

    def unsaved(self) -> "Runner":
        """The same workers without checkpoints, for work whose stages may repeat others' names."""
        runner = Runner()
        vars(runner).update(vars(self), _checkpoints=None)
        return runner

    def reserve(self, *, held_bytes: int, task_bytes: int) -> None:
        """Keep memory for what the run will come to hold, and count every task as this large.

        Memory that threads free is seldom returned to the system, so it is no use lending it early.
        """
        self._local.reserved, self._local.least_task_bytes = held_bytes, task_bytes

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
        `task_bytes` is the most memory that one task needs. A task's own maps run serially.
        """
        if _inside_task.get():
            return (function(shared, task) for task in tasks)
        outcomes = self._workers.map(partial(_as_task, function), shared, tasks, task_bytes)
        return tracked(outcomes, self._bars, label, len(tasks))

    def side_by_side(
        self, function: Callable[[Task], Outcome], jobs: Sequence[Task], job_bytes: int
    ) -> Iterator[Outcome]:
        """Whole jobs, each on one thread, with their logs in order. Ask `can_share_out` first."""
        results = self._local.map(partial(_as_task, _logged_apart), function, jobs, job_bytes)
        for outcome, lines in tracked(results, self._bars, "Traits", len(jobs)):
            add_lines(lines)
            yield outcome

    def can_share_out(self, count: int, job_bytes: int) -> bool:
        """Whether that many jobs would keep this machine's threads busy, and fit in memory."""
        is_local = self._workers is self._local and self._share is None and not _inside_task.get()
        width = min(count // JOBS_PER_THREAD, self._local.affordable_tasks(job_bytes))
        return is_local and width >= self.threads > 1

    def stage(self, name: str, compute: Callable[[], Outcome]) -> Outcome:
        """The result of `compute`, saved under `name` so that a repeated run skips the work.

        It may hold arrays, numbers, text, None, and lists, tuples, dicts and dataclasses of them.
        """
        if self._checkpoints is None:
            return compute()
        self._claim(name)
        try:
            outcome, lines = self._checkpoints.load(name)
        except KeyError:
            pass
        else:
            logger.info(f"Resuming: {name} was saved earlier.")
            log_again(lines)
            return outcome
        return self._checkpoints.save(name, logged_by(compute))[0]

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
        compute = partial(self.map, function, shared, label=label, task_bytes=task_bytes)
        if self._checkpoints is None:
            return list(compute(tasks))
        self._claim(f"parts of {name}")
        names = {
            index: f"{name}, part {index + 1} of {len(tasks)}" for index in self._own(len(tasks))
        }
        outcomes = {}
        for index, part_name in names.items():
            with suppress(KeyError):
                outcomes[index] = self._checkpoints.load(part_name)
        if outcomes:
            logger.info(f"Resuming: {len(outcomes)} of {len(names)} parts of {name} were saved.")
        missing = [index for index in names if index not in outcomes]
        for index, outcome in zip(missing, compute([tasks[i] for i in missing]), strict=True):
            outcomes[index] = self._checkpoints.save(names[index], outcome)
        if self._share is None:
            return [outcomes[index] for index in names]
        if self._share.number:
            logger.info(f"This job saved {len(names)} of the {len(tasks)} parts of {name}.")
        else:
            logger.info(
                f"Ready for --part I/N, with any N: {name} has {len(tasks)} parts to share."
            )
        return None

    def _claim(self, name: str) -> None:
        if name in self._names:
            raise RuntimeError(f"Two pieces of work would be saved under one name, {name!r}.")
        self._names.add(name)

    def _own(self, count: int) -> list[int]:
        """This job's parts. They are dealt on across calls, so that many short lists share well."""
        first, self._parts_seen = self._parts_seen, self._parts_seen + count
        share = self._share or Share(1, 1)
        return [index for index in range(count) if share.holds(first + index)]


def _logged_apart(function: Callable[[Task], Outcome], job: Task) -> tuple[Outcome, list[str]]:
    with collected_log() as lines:
        return function(job), lines


def _as_task(function: Callable[[Shared, Task], Outcome], shared: Shared, task: Task) -> Outcome:
    token = _inside_task.set(True)
    try:
        return function(shared, task)
    finally:
        _inside_task.reset(token)
