"""BLAS on one thread: its sums then have one order, and it leaves the cores to our own tasks."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib import import_module

from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_limit = ExitStack()
_holders = 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The setting belongs to the whole process, so the last holder to leave restores it."""
    global _holders
    with _lock:
        if _holders == 0:
            _limit.enter_context(_libraries().limit(limits=1, user_api="blas"))
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if _holders == 0:
                _limit.close()


@cache
def _libraries() -> ThreadpoolController:
    # NumPy and SciPy each bring a BLAS, and the controller sees only those already loaded.
    import_module("scipy.linalg")
    return ThreadpoolController()
