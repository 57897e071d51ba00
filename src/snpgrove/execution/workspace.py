"""The files that a run keeps beside its output prefix, and how its results get into place.

PREFIX.scratch/KEY/         saved work, shared by the runs that have the same inputs and options
PREFIX.scratch/KEY.*.lock   one for each run that is using that folder
PREFIX.scratch/turn.lock    held while a run enters or removes a folder, or moves its results
"""

import logging
import os
import secrets
import shutil
import signal
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from snpgrove.errors import InputError
from snpgrove.execution.journal import ABOUT_PROCESS
from snpgrove.execution.locks import locked
from snpgrove.execution.privacy import make_private_folder

logger = logging.getLogger(__name__)


class Workspace:
    """A scratch folder that outlives a failed run, and goes when the results are in place."""

    def __init__(self, prefix: Path, key: str) -> None:
        self.prefix = prefix
        self._root = prefix.with_name(prefix.name + ".scratch")
        self.scratch = self._root / key
        self._turn = self._root / "turn.lock"

    @contextmanager
    def occupied(self, *, keep: bool, disposable: bool, supersedes: bool) -> Iterator[None]:
        """Make the scratch folder, and keep other runs from removing it.

        With `keep` it stays after success. With `disposable`, success leaves things as found.
        With `supersedes`, success also removes what runs with other inputs or options saved.
        """
        with ExitStack() as cleanup, ExitStack() as occupation:
            try:
                is_new = not self.scratch.exists()
                made = [folder for folder in self._root.parents if not folder.exists()]
                cleanup.callback(_remove_empty, [self._root, *made])
                with locked(self._turn):
                    own = self.scratch.with_suffix(f".{secrets.token_hex(8)}.lock")
                    occupation.enter_context(locked(own))
                has_others = any(
                    path.is_dir() and path != self.scratch for path in self._root.iterdir()
                )
                make_private_folder(self.scratch)
            except OSError as error:
                raise InputError(
                    f"Cannot write to {self.prefix.parent}: {error.strerror}. "
                    "Give --out a prefix in a folder that you can write to."
                ) from None
            if supersedes and is_new and has_others:
                logger.warning(
                    f"{self._root} holds work for other inputs or options, which this run cannot "
                    "use, and removes when it ends. To use it, repeat that command instead.",
                    extra=ABOUT_PROCESS,
                )
            try:
                yield
            except BaseException as error:
                # Work that an earlier run saved must survive a mistyped --memory or --scheduler.
                if is_new and (isinstance(error, InputError) or not any(self.scratch.glob("*"))):
                    cleanup.callback(self._remove_if_idle, self.scratch)
                raise
            if disposable:
                if is_new:
                    cleanup.callback(self._remove_if_idle, self.scratch)
            elif not supersedes:
                cleanup.callback(self._remove_if_idle, self.scratch)
            elif not keep:
                cleanup.callback(self._remove_idle_folders)

    @contextmanager
    def staged(self, inputs: list[Path]) -> Iterator[Path]:
        """A prefix to write under. Its files replace the real ones only once all are complete."""
        with tempfile.TemporaryDirectory(prefix="results-", dir=self.scratch) as folder:
            yield Path(folder) / self.prefix.name
            paths = sorted(Path(folder).iterdir())
            _protect(inputs, [self.prefix.parent / path.name for path in paths])
            for path in paths:  # or a power cut could leave empty files in place of the old
                with path.open("r+b") as file:
                    os.fsync(file)
            with locked(self._turn), _deferred_interrupt():
                for path in paths:
                    path.replace(self.prefix.parent / path.name)

    def _remove_idle_folders(self) -> None:
        with suppress(FileNotFoundError):  # another run has removed them all
            for folder in filter(Path.is_dir, list(self._root.iterdir())):
                self._remove_if_idle(folder)

    def _remove_if_idle(self, folder: Path) -> None:
        with suppress(OSError), locked(self._turn):
            # Taking the lock of a run that was killed removes it; that of a live one raises.
            for lock in self._root.glob(f"{folder.name}.*lock"):
                with locked(lock, wait=False):
                    pass
            shutil.rmtree(folder, ignore_errors=True)


def _protect(inputs: list[Path], targets: list[Path]) -> None:
    sources = {path.resolve() for path in inputs}
    for target in targets:
        if target.resolve() in sources:
            raise InputError(f"The output {target} would replace an input. Give another --out.")


def _remove_empty(folders: list[Path]) -> None:
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()


@contextmanager
def _deferred_interrupt() -> Iterator[None]:
    """Hold back Ctrl-C, which Python delivers to the main thread alone, until the block ends."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    received: list[int] = []
    previous = signal.signal(signal.SIGINT, lambda number, _: received.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
        if received:
            signal.raise_signal(signal.SIGINT)
