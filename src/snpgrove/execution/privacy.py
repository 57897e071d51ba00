"""Scratch work holds genotypes and IDs, and caches hold code, so both are their owner's alone."""

import os
import stat
import sys
from pathlib import Path

PRIVATE_FILE, PRIVATE_FOLDER = 0o600, 0o700


def private_opener(path: str, flags: int) -> int:
    """For the `opener` of `open`."""
    return os.open(path, flags, PRIVATE_FILE)


def make_private_folder(path: Path) -> None:
    """Folders above it are made as the user's umask says."""
    path.mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)


def others_can_write(status: os.stat_result) -> bool:
    if sys.platform == "win32":  # its access lists do not show in the mode
        return False
    return status.st_uid != os.geteuid() or bool(status.st_mode & (stat.S_IWGRP | stat.S_IWOTH))
