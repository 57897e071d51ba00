"""How every Numba kernel is compiled and cached."""

import hashlib
import inspect
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first call: serial, without the GIL, and with sums in program order.

    A kernel may call kernels of its own package only, since the cache is keyed by package.
    """
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    folder = _cache_folder(Path(inspect.getfile(function)).parent)
    if folder is not None:
        previous, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            compiled.enable_caching()
        finally:
            numba.config.CACHE_DIR = previous
    return compiled


@cache
def _cache_folder(package: Path) -> Path | None:
    """A folder named by the package's kernel sources: Numba alone misses a changed callee."""
    digest = hashlib.sha256()
    for path in sorted(package.glob("*.py")):
        source = path.read_bytes()
        if b"@kernel" in source or b"numba" in source:
            digest.update(source)
    user_cache = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    root = Path(numba.config.CACHE_DIR or user_cache) / "snpgrove"
    folder = root / f"{package.name}-{digest.hexdigest()[:16]}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return None
    return folder if os.access(folder, os.W_OK) else None
