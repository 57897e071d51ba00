import numpy as np
import pytest
from numba import njit

from snpgrove.trees.layout import as_features
from snpgrove.trees.splits.bit_table import bit_table
from snpgrove.trees.splits.counting import BLOCK, list_rows, sum_block
from tests.trees.naive import cohort


@njit
def _sums(bits, lists, rows, values, sums):
    list_rows(lists, 0, rows, values, bits.shape[1] - 1)
    for block in range(len(bits)):
        sum_block(bits[block], lists, 0, 0, BLOCK, sums[block])


@pytest.mark.parametrize("count", [1, 15, 16, 64, 65, 1500])
@pytest.mark.parametrize("kind", ["ones", "zeros", "negative", "normal", "heavy"])
def test_carry_save_sums_equal_a_matrix_product(count, kind):
    random = np.random.default_rng(count)
    binned, _ = cohort(0, samples=1500, features=90, bins=8)
    order = random.permutation(90)
    table = bit_table(as_features(binned), order)
    rows = random.choice(1500, count, replace=False).astype(np.int32)
    values = {
        "ones": np.ones(count),
        "zeros": np.zeros(count),
        "negative": np.full(count, -64),
        "normal": random.normal(0, 80, count),
        "heavy": np.clip(random.standard_cauchy(count) ** 3, -1e6, 1e6),
    }[kind].astype(np.int32)
    sums = np.empty((len(table.bits), BLOCK), np.int32)
    _sums(table.bits, table.lists, rows, values, sums)
    columns = np.array([binned.codes[feature] > cut for feature in order for cut in range(7)])
    assert np.array_equal(sums.ravel()[: len(columns)], columns[:, rows] @ values)
