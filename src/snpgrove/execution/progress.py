"""Progress bars, shown on a terminal only."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from rich.progress import Progress

Item = TypeVar("Item")


@contextmanager
def terminal_bars() -> Iterator["Progress | None"]:
    """A display for `tracked`, or None where the error stream is a file or a pipe."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich import console, progress

    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),  # labels hold users' trait names
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        console=console.Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as display:
        yield display


def tracked(
    items: Iterable[Item], display: "Progress | None", label: str, total: int
) -> Iterator[Item]:
    """The items, with a bar that lasts while they are being taken."""
    if display is None:
        yield from items
        return
    bar = display.add_task(label, total=total)
    try:
        for item in items:
            display.advance(bar)
            yield item
    finally:
        display.remove_task(bar)
