"""What identifies a run's inputs and options, so that saved work is reused only where it fits."""

import hashlib
import json
import os
import secrets
from collections.abc import Iterator
from dataclasses import fields
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from snpgrove.files.reading import is_path
from snpgrove.genotypes.opening import FORMATS, genotype_paths
from snpgrove.options import RUNNING_OPTIONS, Options

# Larger files are sampled, since each job of an array would otherwise read a whole biobank.
WHOLE_FILE_BYTES = 64 << 20
SAMPLED_PIECES, PIECE_BYTES = 256, 16 << 10
# These act only after the last saved piece of work.
FINISHING_OPTIONS = {"pairs", "shortlist", "genes", "sumstats"}

Fingerprints = dict[str, list[dict[str, Any]]]


def input_fingerprints(options: Options) -> Fingerprints:
    """A description of each file or array, under "genotypes" or else its option's name."""
    inputs = _inputs(options)
    if genotypes := [value for name in FORMATS for value in inputs.pop(name)]:
        arrays = [value for value in genotypes if not is_path(value)]
        inputs = {"genotypes": (*genotype_paths(options), *arrays), **inputs}
    return {name: list(map(_describe, values)) for name, values in inputs.items() if values}


def run_key(options: Options, fingerprints: Fingerprints) -> str:
    """A name that changes with the inputs, the options that affect results, and the code."""
    skipped = RUNNING_OPTIONS | FINISHING_OPTIONS | set(_inputs(options))
    settings = {name: value for name, value in vars(options).items() if name not in skipped}
    contents = {
        name: [{**entry, "path": None} for entry in entries]  # nodes may spell a path differently
        for name, entries in fingerprints.items()
        if name not in FINISHING_OPTIONS
    }
    text = json.dumps([_code_digest(), settings, contents], sort_keys=True, default=repr)
    return hashlib.sha256(text.encode()).hexdigest()[:20]


def _inputs(options: Options) -> dict[str, tuple[Any, ...]]:
    inputs = {}
    for option in fields(options):
        kind, value = option.metadata["flag"].kind, getattr(options, option.name)
        if kind == "inputs":
            inputs[option.name] = value
        elif kind == "input":
            inputs[option.name] = () if value is None else (value,)
    return inputs


def _describe(value: Any) -> dict[str, Any]:
    if is_path(value):
        return {"path": os.fspath(value), **_describe_file(Path(value))}
    digest = hashlib.sha256()
    for piece in _contents(value):
        digest.update(piece)
    return {"object": type(value).__name__, "sha256": digest.hexdigest()}


def _describe_file(path: Path) -> dict[str, Any]:
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return {"unread": secrets.token_hex(8)}  # reading a pipe would empty it, so none match
    status = path.stat()
    with path.open("rb") as file:
        if status.st_size <= WHOLE_FILE_BYTES:
            digest = hashlib.file_digest(file, "sha256")
            return {"bytes": status.st_size, "sha256": digest.hexdigest()}
        digest = hashlib.sha256()
        for piece in range(SAMPLED_PIECES):
            file.seek((status.st_size - PIECE_BYTES) * piece // (SAMPLED_PIECES - 1))
            digest.update(file.read(PIECE_BYTES))
    return {
        "bytes": status.st_size,
        "modified_ns": status.st_mtime_ns,
        "sampled_sha256": digest.hexdigest(),
    }


def _contents(value: Any) -> Iterator[Any]:
    """Buffers that together determine an array, a table or a container of them."""
    if isinstance(value, pd.DataFrame | pd.Series | pd.Index):
        yield repr((list(pd.DataFrame(value).columns), value.shape)).encode()
        yield pd.util.hash_pandas_object(value).to_numpy()
    elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
        yield repr((value.dtype, value.shape)).encode()
        yield from map(np.ascontiguousarray, np.atleast_2d(value))
    elif hasattr(value, "__dict__") or isinstance(value, dict):
        yield from _contents(list((value if isinstance(value, dict) else vars(value)).items()))
    elif isinstance(value, list | tuple | np.ndarray):
        yield b"[%d]" % len(value)
        for item in value:
            yield from _contents(item)
    else:
        yield repr(value).encode()


@cache
def _code_digest() -> str:
    """Finer than the version number, which installs from different commits share."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()
