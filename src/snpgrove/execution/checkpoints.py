"""Finished work on disk. A file is whole and checked, or else it is computed again.

Format: the line HEADER; the SHA-256 of all that follows it; a line of JSON with the number of
arrays and the packed value; the arrays, one .npy after another.
"""

import hashlib
import json
import logging
import secrets
from dataclasses import dataclass
from io import BufferedRandom, BufferedReader
from pathlib import Path
from typing import Any

import numpy as np

from snpgrove.execution.packing import pack, unpack
from snpgrove.execution.privacy import private_opener

logger = logging.getLogger(__name__)

HEADER = b"snpgrove checkpoint, version 1\n"
DIGEST_BYTES = hashlib.sha256().digest_size


@dataclass(frozen=True)
class Checkpoints:
    """A folder that belongs to one set of inputs and options. Many jobs may use it at once."""

    folder: Path

    def save(self, name: str, value: Any) -> Any:
        """Returns the value as `load` will give it, so that a resumed run sees no difference."""
        arrays: list[np.ndarray] = []
        tree = pack(value, arrays)
        path = self._path(name)
        partial = path.with_suffix(f".{secrets.token_hex(8)}.partial")
        try:
            with open(partial, "w+b", opener=private_opener) as file:
                _write(file, tree, arrays)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
        return unpack(tree, arrays)

    def load(self, name: str) -> Any:
        """Raises KeyError if the value was never saved or its file is damaged."""
        try:
            with self._path(name).open("rb") as file:
                return _read(file)
        except FileNotFoundError:
            raise KeyError(name) from None
        except ValueError as error:
            logger.warning(f"The saved work for {name} is computed again. {error}")
            raise KeyError(name) from None

    def _path(self, name: str) -> Path:
        # Names hold users' trait names, which may be long or look like paths.
        return self.folder / f"{hashlib.sha256(ascii(name).encode()).hexdigest()[:24]}.saved"


def _write(file: BufferedRandom, tree: Any, arrays: list[np.ndarray]) -> None:
    file.write(HEADER + bytes(DIGEST_BYTES))
    file.write(json.dumps([len(arrays), tree]).encode() + b"\n")
    for array in arrays:
        np.save(file, array, allow_pickle=False)
    digest = _digest(file)
    file.seek(len(HEADER))
    file.write(digest)


def _read(file: BufferedReader) -> Any:
    if file.read(len(HEADER)) != HEADER:
        raise ValueError("Its file is damaged, or in another version of the format.")
    if file.read(DIGEST_BYTES) != _digest(file):
        raise ValueError("Its file is damaged or cut short.")
    file.seek(len(HEADER) + DIGEST_BYTES)
    n_arrays, tree = json.loads(file.readline())
    return unpack(tree, [np.load(file, allow_pickle=False) for _ in range(n_arrays)])


def _digest(file: BufferedRandom | BufferedReader) -> bytes:
    file.seek(len(HEADER) + DIGEST_BYTES)
    return hashlib.file_digest(file, "sha256").digest()
