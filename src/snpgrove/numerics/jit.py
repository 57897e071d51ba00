"""How every Numba kernel is compiled and cached."""

import hashlib
import inspect
import logging
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core.caching import FunctionCache, NullCache
from numba.extending import register_jitable

from snpgrove.execution.journal import ABOUT_PROCESS
from snpgrove.execution.privacy import make_private_folder, others_can_write
from snpgrove.numerics.code_files import CodeFiles

logger = logging.getLogger(__name__)

_numba_config: Any = numba.config  # its settings are made at run time

_ROOT = Path(__file__).parents[1]

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first call: serial, without the GIL, and with sums in program order.

    A kernel may call only `lanes` and kernels of its own package, by which the cache is keyed.
    """
    compiled: Any = numba.njit(nogil=True, error_model="numpy")(function)
    folder = _cache_folder(_package_of(Path(inspect.getfile(function))))
    compiled._cache = _NoCache() if folder is None else _SharedCache(function, folder)
    return compiled


def routine(function: Function) -> Function:
    """For what only kernels call. It compiles faster, but cannot allocate or return arrays."""
    return register_jitable(_nrt=False, error_model="numpy")(function)


class _SharedCache(FunctionCache):
    """Numba's cache, for many jobs at once. Trouble with it costs a compilation, never a run."""

    def __init__(self, function: Callable[..., Any], folder: Path) -> None:
        previous, _numba_config.CACHE_DIR = _numba_config.CACHE_DIR, str(folder)
        try:
            super().__init__(function)
        finally:
            _numba_config.CACHE_DIR = previous
        name = f"{inspect.getfile(function)} {self._impl.filename_base} {numba.__version__}"
        self._cache_file: Any = CodeFiles(folder, name, self._impl.locator.get_source_stamp())

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        code = super().load_overload(sig, target_context)
        if code is None:
            _announce("Compiling the numerical code for this machine; later runs skip this.")
        return code

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):
            super().save_overload(sig, data)


class _NoCache(NullCache):
    def load_overload(self, sig: Any, target_context: Any) -> None:
        _announce(
            "Compiling the numerical code. To skip this in later runs, set NUMBA_CACHE_DIR to a "
            "folder that you can write to, and others cannot."
        )


@cache
def _announce(message: str) -> None:
    """Once in a process."""
    logger.info(message, extra=ABOUT_PROCESS)


def _package_of(module: Path) -> Path:
    """Kernels of a subpackage share the cache of the package that holds it."""
    return next((folder for folder in module.parents if folder.parent == _ROOT), module.parent)


@cache
def _cache_folder(package: Path) -> Path | None:
    """A folder named by the package's kernel sources: Numba alone misses a changed callee."""
    digest = hashlib.sha256()
    for path in [Path(__file__).with_name("lanes.py"), *sorted(package.rglob("*.py"))]:
        source = path.read_bytes()
        if b"numerics.jit" in source or b"numba" in source:
            digest.update(source)
    try:
        root = _numba_config.CACHE_DIR or os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
        folder = Path(root) / "snpgrove" / f"{package.name}-{digest.hexdigest()[:16]}"
        make_private_folder(folder)
    except (OSError, RuntimeError):  # the latter for a user with no home, as in some containers
        return None
    return folder if os.access(folder, os.W_OK) and not others_can_write(folder.stat()) else None
