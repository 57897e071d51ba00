"""What surrounds a command's work: its runner, scratch folder, log and result files."""

import errno
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path

from snpgrove.errors import InputError
from snpgrove.execution.blas import one_blas_thread
from snpgrove.execution.checkpoints import Checkpoints
from snpgrove.execution.journal import collected_log
from snpgrove.execution.privacy import PRIVATE_FILE
from snpgrove.execution.progress import terminal_bars
from snpgrove.execution.resources import MIB, available_memory, available_threads
from snpgrove.execution.runner import Runner, Share
from snpgrove.execution.workspace import Workspace
from snpgrove.options import Options
from snpgrove.workflow.fingerprints import Fingerprints, input_fingerprints, run_key

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class Session:
    """Made by `open_session`; the stack holds all that must be undone when the run ends."""

    def __init__(self, options: Options, stack: ExitStack, is_scan: bool) -> None:
        self._options = options
        self._is_scan = is_scan
        self._share = _share(options)
        self._is_published = False
        self.log_lines = stack.enter_context(collected_log())
        self.scratch = self._open_scratch(stack)
        stack.enter_context(one_blas_thread())
        self.runner = self._open_runner(stack)

    @cached_property
    def fingerprints(self) -> Fingerprints:
        """The size and checksum of each input, by option, for the JSON record."""
        return input_fingerprints(self._options)

    @contextmanager
    def publishing(self) -> Iterator[str]:
        """A prefix to write to instead of `out`. Its files and the log then replace the old."""
        entries = [entry for listed in self.fingerprints.values() for entry in listed]
        inputs = [Path(entry["path"]).expanduser() for entry in entries if "path" in entry]
        with self._workspace.staged(inputs) as prefix:
            yield str(prefix)
            self._write_log(Path(f"{prefix}.log"))
        self._is_published = True

    def _open_scratch(self, stack: ExitStack) -> Path:
        options = self._options
        if options.out is None:
            folder = tempfile.TemporaryDirectory(prefix="snpgrove-", ignore_cleanup_errors=True)
            return Path(stack.enter_context(folder))
        key = run_key(options, self.fingerprints) + ("" if self._is_scan else "-tool")
        self._workspace = Workspace(_prefix(options.out), key)
        occupation = self._workspace.occupied(
            keep=self._share is not None, disposable=options.dry_run, supersedes=self._is_scan
        )
        stack.enter_context(occupation)
        return self._workspace.scratch

    def _open_runner(self, stack: ExitStack) -> Runner:
        options, cluster = self._options, None
        if options.scheduler is not None and not options.dry_run:
            from snpgrove.execution.cluster import connect  # Dask is an extra

            cluster = stack.enter_context(connect(options.scheduler))
        return Runner(
            options.threads or available_threads(),
            memory=options.memory * MIB if options.memory else available_memory(),
            cluster=cluster,
            checkpoints=None if options.out is None else Checkpoints(self.scratch),
            share=self._share,
            bars=stack.enter_context(terminal_bars()),
        )

    def _finish(self) -> None:
        if self._options.out is None or self._options.dry_run or self._is_published:
            return
        if self._share is None:
            with self.publishing():
                return
        number, count = self._share.number, self._share.count
        name = f"part-{number}-of-{count}" if number else "prepare"
        log = self.scratch / f"{name}.log"
        log.touch(PRIVATE_FILE)
        self._write_log(log)

    def _write_log(self, path: Path) -> None:
        text = "".join(f"{line}\n" for line in self.log_lines)
        path.write_text(text, encoding="utf-8", errors="backslashreplace")


@contextmanager
def open_session(options: Options, *, is_scan: bool = False) -> Iterator[Session]:
    """Set up a command. Without `out`, nothing is saved and nothing is left on disk.

    Only a scan's results supersede the work that earlier scans saved under the same prefix.
    """
    with ExitStack() as stack:
        session = Session(options, stack, is_scan)
        try:
            yield session
            session._finish()
        except OSError as error:
            if error.errno not in NO_ROOM:
                raise
            raise OSError(
                error.errno,
                f"No room to write in {session.scratch.parent}: {error.strerror}. Earlier results "
                "are untouched. Free some space, and the same command goes on from any saved work.",
            ) from None


def _prefix(out: str) -> Path:
    if os.path.basename(out) in ("", ".", ".."):
        example = Path(out or ".") / "scan"
        raise InputError(f"--out is {out!r}, but must be a prefix for file names, as {example}.")
    return Path(out).expanduser().absolute()


def _share(options: Options) -> Share | None:
    """This job's place in a job array, if it is in one."""
    if options.part is None and not options.prepare:
        return None
    if options.out is None:
        raise InputError("--prepare and --part save work for later jobs, so they need --out.")
    if options.part is None:
        return Share(0, 1)
    if options.prepare:
        raise InputError("Give --prepare to one job first, and --part to the jobs after it.")
    numbers = re.fullmatch(r"(\d{1,9})/(\d{1,9})", str(options.part))
    if not numbers or not 1 <= int(numbers[1]) <= int(numbers[2]):
        raise InputError(f"--part is {options.part!r}, but must be I/N with I from 1 to N, as 3/8.")
    return Share(int(numbers[1]), int(numbers[2]))
