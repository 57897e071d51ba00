import numpy as np
import pytest
from numba import njit

from snpgrove.trees.layout import as_features
from snpgrove.trees.splits.bit_table import bit_table
from snpgrove.trees.splits.counting import BLOCK, list_rows, sum_block
from tests.trees.naive import cohort


@njit
def _tally(bits, lists, rows, values, weights, tally):
    list_rows(lists, rows, values, weights, bits.shape[1] - 1)
    for block in range(len(bits)):
        sum_block(bits[block], lists, 0, BLOCK, tally, block * BLOCK, True)


@pytest.mark.parametrize("count", [1, 15, 16, 65, 128, 300, 1500, 2500])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("kind", ["ones", "zeros", "negative", "minus one", "normal", "heavy"])
def test_carry_save_sums_equal_a_matrix_product(count, weighted, kind):
    random = np.random.default_rng(count)
    binned, _ = cohort(0, samples=2500, features=90, bins=8)
    order = random.permutation(90)
    table = bit_table(as_features(binned), order)
    rows = random.choice(2500, count, replace=False).astype(np.int32)
    values = {
        "ones": np.ones(count),
        "zeros": np.zeros(count),
        "negative": np.full(count, -64),
        "minus one": np.full(count, -1),
        "normal": random.normal(0, 80, count),
        "heavy": np.clip(random.standard_cauchy(count) ** 3, -1e6, 1e6),
    }[kind].astype(np.int32)
    weights = random.geometric(0.5, count) if weighted else np.ones(count)
    tally = table.tallies[0]
    _tally(table.bits, table.lists, rows, values, np.float64(weights[: count * weighted]), tally)
    columns = np.array([binned.codes[feature] > cut for feature in order for cut in range(7)])
    expected = np.array([values, weights, np.ones(count)]) @ columns[:, rows].T
    assert np.array_equal(tally[:, : len(columns)], expected)
