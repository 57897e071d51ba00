"""The log of one run, kept apart from those of other runs in the same process."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

logger = logging.getLogger("snpgrove")

Outcome = TypeVar("Outcome")

WARNING_LABEL = "Warning: "
ABOUT_PROCESS = {"about_process": True}  # as `extra`: for the console, and no part of a run's log

_lines: ContextVar[list[str] | None] = ContextVar("log_lines", default=None)


class _Collector(logging.Handler):
    """Gives each record to the run in whose context it was logged."""

    def emit(self, record: logging.LogRecord) -> None:
        lines = _lines.get()
        if lines is not None and not hasattr(record, "about_process"):
            label = WARNING_LABEL if record.levelno >= logging.WARNING else ""
            lines.append(label + record.getMessage())


_collector = _Collector(logging.INFO)


@contextmanager
def collected_log() -> Iterator[list[str]]:
    """A list that receives what this thread, and the tasks that it starts, log."""
    logger.addHandler(_collector)
    if logger.level == logging.NOTSET:
        logger.setLevel(logging.INFO)
    lines: list[str] = []
    token = _lines.set(lines)
    try:
        yield lines
    finally:
        _lines.reset(token)


def logged_by(compute: Callable[[], Outcome]) -> tuple[Outcome, list[str]]:
    """The outcome, with the lines that computing it added to this run's log."""
    lines = _lines.get()
    if lines is None:
        return compute(), []
    start = len(lines)
    return compute(), lines[start:]


def add_lines(lines: list[str]) -> None:
    """Put lines that were collected apart into this run's log. The console has had them."""
    if (own := _lines.get()) is not None:
        own += lines


def log_again(lines: list[str]) -> None:
    """Repeat a saved stage's lines, so that a resumed run's log is as complete as any."""
    for line in lines:
        level = logging.WARNING if line.startswith(WARNING_LABEL) else logging.INFO
        logger.log(level, line.removeprefix(WARNING_LABEL))
