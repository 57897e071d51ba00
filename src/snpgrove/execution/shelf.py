"""A mapping that keeps only its first entries in memory."""

import os
import pickle
import tempfile
import threading
import weakref
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import IO, Any, TypeVar

Entry = TypeVar("Entry")


class Shelf(Mapping[str, Entry]):
    """The other entries lie in a private, nameless file, and are read anew at each access."""

    def __init__(self, names: Sequence[str], held: int, folder: Path, shared: list[Any]) -> None:
        """`names` gives the order. Entries may refer to the `shared` objects, which stay here."""
        self._names, self._room, self._folder, self._shared = names, held, folder, shared
        self._held: dict[str, Entry] = {}
        self._offsets: dict[str, int] = {}
        self._lock = threading.Lock()

    def put(self, name: str, entry: Entry) -> None:
        if len(self._held) < self._room:
            self._held[name] = entry
            return
        with self._lock:
            self._offsets[name] = self._file.seek(0, os.SEEK_END)
            _Writer(self._file, self._shared).dump(entry)

    def __getitem__(self, name: str) -> Entry:
        if name in self._held:
            return self._held[name]
        offset = self._offsets[name]
        with self._lock:
            self._file.seek(offset)
            return _Reader(self._file, self._shared).load()

    def __iter__(self) -> Iterator[str]:
        return (name for name in self._names if name in self._held or name in self._offsets)

    def __len__(self) -> int:
        return len(self._held) + len(self._offsets)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy, or a pickle, is a plain dictionary."""
        return dict, (list(self.items()),)

    @cached_property
    def _file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file


class _Writer(pickle.Pickler):
    def __init__(self, file: IO[bytes], shared: list[Any]) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self._places = {id(value): place for place, value in enumerate(shared)}

    def persistent_id(self, value: Any) -> int | None:
        return self._places.get(id(value))


class _Reader(pickle.Unpickler):
    def __init__(self, file: IO[bytes], shared: list[Any]) -> None:
        super().__init__(file)
        self._shared = shared

    def persistent_load(self, place: int) -> Any:
        return self._shared[place]
