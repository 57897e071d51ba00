"""File locks between runs. The system releases them when a process dies, however it dies."""

import errno
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from snpgrove.execution.privacy import PRIVATE_FILE, make_private_folder

# What file systems mounted without locks answer, as Lustre and NFS sometimes are.
NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)


@contextmanager
def locked(path: Path, *, wait: bool = True) -> Iterator[None]:
    """Its file lasts while it is held. Without `wait`, a taken lock is a TimeoutError."""
    # A marker file in place of a lock would outlive a job that is killed on another node.
    lock = FileLock(path, -1 if wait else 0, PRIVATE_FILE, fallback_to_soft=False)
    with ExitStack() as held:
        while True:
            try:
                make_private_folder(path.parent)
                held.enter_context(lock)
            except FileNotFoundError:
                continue  # a run that ended has just removed the empty folder
            except OSError as error:
                if error.errno not in NO_LOCKS:
                    raise
            break
        try:
            yield
        finally:
            with suppress(OSError):  # on Windows, the release removes it
                path.unlink()
