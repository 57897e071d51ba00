"""The log of one run, kept apart from those of other runs in the same process."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_lines: ContextVar[list[str] | None] = ContextVar("log_lines", default=None)


class _Collector(logging.Handler):
    """Gives each record to the run in whose context it was logged."""

    def emit(self, record: logging.LogRecord) -> None:
        lines = _lines.get()
        if lines is not None:
            label = "Warning: " if record.levelno >= logging.WARNING else ""
            lines.append(label + record.getMessage())


_collector = _Collector(logging.INFO)


@contextmanager
def collected_log() -> Iterator[list[str]]:
    """A list that receives what this thread, and the tasks that it starts, log."""
    logger = logging.getLogger("snpgrove")
    logger.addHandler(_collector)
    if logger.level == logging.NOTSET:
        logger.setLevel(logging.INFO)
    lines: list[str] = []
    token = _lines.set(lines)
    try:
        yield lines
    finally:
        _lines.reset(token)
