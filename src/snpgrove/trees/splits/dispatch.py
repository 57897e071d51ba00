"""Choose how a node's best split is searched for.

The choice is a type, so that a kernel is compiled with the one search that it uses.
"""

from typing import Any

import numpy as np
from numba import types
from numba.extending import overload

from snpgrove.numerics.arrays import Indices
from snpgrove.trees.layout import Features
from snpgrove.trees.splits import byte_search
from snpgrove.trees.splits.bit_search import FullSearch, WindowSearch, search_all, search_window
from snpgrove.trees.splits.bit_table import bit_table, suits_bits
from snpgrove.trees.splits.byte_search import ByteSearch, search_bytes
from snpgrove.trees.splits.exact import search_exactly

# Narrower windows find only used-up features more often than free draws do, and end trees early.
NARROWEST_WINDOW = 16

Search = ByteSearch | WindowSearch | FullSearch | None  # None is the exact search
_AS_ROUTINE: Any = {"_nrt": False, "error_model": "numpy"}
_ROUTINES = {ByteSearch: search_bytes, WindowSearch: search_window, FullSearch: search_all}


def search_node(*arguments: Any) -> None:
    """In a kernel: set a node's feature, bin and gain, by the routine for this type of search."""
    raise TypeError("search_node can be called only from a kernel")


@overload(search_node, jit_options=_AS_ROUTINE, strict=False)
def _select(search: Any, features: Any, sample: Any, rules: Any, work: Any, node: Any) -> Any:
    return search_exactly if search is types.none else _ROUTINES[search.instance_class]


def forest_search(
    features: Features, mtry: int, exact: bool, random: np.random.Generator
) -> Search:
    is_scaled = bool((features.factors != 1).any())  # which a window's small nodes cannot allow for
    if exact or is_scaled or mtry < NARROWEST_WINDOW or not suits_bits(features):
        return _search_without_bits(features, exact)
    order = random.permutation(len(features.sizes))
    return WindowSearch(bit_table(features, np.concatenate([order, order[:mtry]])))


def boosting_search(features: Features, exact: bool, order: Indices, part: Indices) -> Search:
    """`order` lists the features of every part; the caller keeps `part` at the current one."""
    if exact or not suits_bits(features):
        return _search_without_bits(features, exact)
    rounded = np.empty(features.codes.shape[1], np.int32)
    return FullSearch(bit_table(features, order), part, rounded, np.ones(1), np.zeros(1, bool))


def _search_without_bits(features: Features, exact: bool) -> Search:
    samples = features.codes.shape[1]
    if exact or samples > byte_search.MOST_SAMPLES:
        return None
    return byte_search.byte_search(samples)
