"""What surrounds a command's work: its runner, scratch folder, log and result files."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path

from snpgrove.execution.blas import one_blas_thread
from snpgrove.execution.journal import collected_log
from snpgrove.execution.limits import MIB, available_memory, available_threads
from snpgrove.execution.progress import terminal_bars
from snpgrove.execution.runner import Runner
from snpgrove.execution.workspace import Workspace
from snpgrove.fingerprints import Fingerprints, input_fingerprints, run_key
from snpgrove.options import Options


class Session:
    """Made by `open_session`; the stack holds all that must be undone when the run ends."""

    def __init__(self, options: Options, stack: ExitStack) -> None:
        self._options = options
        self._is_published = False
        self.log_lines = stack.enter_context(collected_log())
        if options.out is None:
            self.scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="snpgrove")))
        else:
            key = run_key(options, self.fingerprints)
            self._workspace = Workspace(Path(options.out).absolute(), key)
            stack.enter_context(self._workspace.occupied(keep=False, disposable=options.dry_run))
            self.scratch = self._workspace.scratch
        stack.enter_context(one_blas_thread())
        self.runner = Runner(
            options.threads or available_threads(),
            memory=options.memory * MIB if options.memory else available_memory(),
            bars=stack.enter_context(terminal_bars()),
        )

    @cached_property
    def fingerprints(self) -> Fingerprints:
        """The size and checksum of each input, by option, for the JSON record."""
        return input_fingerprints(self._options)

    @contextmanager
    def publishing(self) -> Iterator[str]:
        """A prefix to use in place of `out`. Its files and the log then move into place together."""
        with self._workspace.staged() as prefix:
            yield str(prefix)
            self._write_log(Path(f"{prefix}.log"))
        self._is_published = True

    def _finish(self) -> None:
        if self._options.out is not None and not (self._options.dry_run or self._is_published):
            with self.publishing():
                pass

    def _write_log(self, path: Path) -> None:
        text = "".join(f"{line}\n" for line in self.log_lines)
        path.write_text(text, encoding="utf-8", errors="backslashreplace")


@contextmanager
def open_session(options: Options) -> Iterator[Session]:
    """Set up a run. Without `out`, nothing is saved and nothing is left on disk."""
    with ExitStack() as stack:
        session = Session(options, stack)
        yield session
        session._finish()
