"""Compiled code on disk. It is run only if it is whole, and no other user could have written it.

Format: the SHA-256 of all that follows it, and then a pickle of the code with its key.
"""

import hashlib
import os
import pickle
import secrets
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numba.core.serialize import dumps

from snpgrove.execution.privacy import others_can_write, private_opener

DIGEST_BYTES = hashlib.sha256().digest_size


@dataclass(frozen=True)
class CodeFiles:
    """In place of Numba's index and data files. With a file for each key, jobs need no lock."""

    folder: Path
    function: str  # tells it from all others, and from itself under another Python or Numba
    stamp: Any  # of its source file

    def load(self, key: Any) -> Any:
        """None if the code must be compiled."""
        try:
            with self._path(key).open("rb") as file:
                if others_can_write(os.fstat(file.fileno())):
                    return None
                digest, content = file.read(DIGEST_BYTES), file.read()
        except OSError:
            return None
        if digest != hashlib.sha256(content).digest():
            return None
        stamp, saved_key, code = pickle.loads(content)
        return code if (stamp, saved_key) == (self.stamp, key) else None

    def save(self, key: Any, code: Any) -> None:
        content, path = dumps((self.stamp, key, code)), self._path(key)
        partial = path.with_suffix(f".{secrets.token_hex(8)}.partial")
        with suppress(OSError):
            try:
                with open(partial, "wb", opener=private_opener) as file:
                    file.write(hashlib.sha256(content).digest() + content)
                partial.replace(path)
            finally:
                partial.unlink(missing_ok=True)

    def _path(self, key: Any) -> Path:
        name = hashlib.sha256(ascii((self.function, key)).encode()).hexdigest()[:32]
        return self.folder / f"{name}.nbc"
