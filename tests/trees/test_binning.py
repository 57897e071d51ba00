import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from snpgrove.execution.runner import Runner
from snpgrove.trees.binning import bin_columns, encode

SHAPES = st.tuples(st.integers(1, 3), st.integers(1, 60))
FLOATS = st.floats(width=32, allow_nan=False, allow_infinity=False)
VALUES = (
    arrays(np.float32, SHAPES, elements=FLOATS)
    | arrays(np.int8, SHAPES)
    | arrays(np.int8, SHAPES, elements=st.integers(-1, 3))
)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(VALUES, st.integers(2, 12), st.none() | st.lists(FLOATS | st.just(np.nan), max_size=3))
def test_bins_are_ordered_never_empty_and_follow_their_edges(values, max_bins, cuts):
    cuts = None if cuts is None else np.tile(np.float32(cuts), (len(values), 1))
    binned = bin_columns(values, max_bins, cuts)
    for row, codes, size, edges, means in zip(values, *vars(binned).values(), strict=True):
        assert np.array_equal(codes, np.searchsorted(edges, row))
        assert np.array_equal(np.unique(codes), np.arange(size))
        distinct = len(np.unique(row))
        assert size == distinct if distinct <= max_bins else 2 <= size <= max_bins
        expected = [row[codes == code].mean(dtype=np.float64) for code in range(size)]
        assert np.allclose(means[:size], expected, atol=1e-6 * np.abs(row.astype(float)).max())
    assert np.array_equal(encode(values, binned.edges), binned.codes)


@pytest.mark.parametrize("max_bins", [33, 34, 49, 200, 255])
def test_many_edges_are_searched_rightly(max_bins):
    values = np.random.default_rng(0).normal(size=(2, 900)).astype(np.float32)
    edges = bin_columns(values, max_bins).edges
    probes = np.hstack([3 * values, edges[:, :-1]])
    for row, codes, own in zip(probes, encode(probes, edges), edges, strict=True):
        assert np.array_equal(codes, np.searchsorted(own, row))


@pytest.mark.parametrize("kind", [np.int8, np.float32, np.float64])
@pytest.mark.parametrize("shape", [(3, 2), (16, 16), (70, 33), (131, 19), (5, 50)])
def test_the_order_in_memory_changes_nothing(shape, kind):
    by_sample = np.random.default_rng(0).integers(-9, 9, shape).astype(kind)
    for values in by_sample.T, by_sample[::-1, ::2].T:
        expected = np.array([np.unique(row, return_inverse=True)[1] for row in values])
        assert np.array_equal(bin_columns(values, 20).codes, expected)


def test_quantile_bins_are_equally_full():
    values = np.random.default_rng(0).exponential(size=(2, 800)).astype(np.float32)
    assert np.array_equal(np.bincount(bin_columns(values, 8).codes[0]), [100] * 8)


def test_cuts_keep_even_a_rare_class_apart():
    random = np.random.default_rng(1)
    calls = np.repeat([0, 1, 2], [900, 97, 3])
    values = np.float32(calls + random.normal(0, 0.05, 1000))[None]
    binned = bin_columns(values, 8, np.array([[1.5, np.nan, 0.5]]))
    assert binned.sizes[0] == 8
    assert all(len(set(calls[binned.codes[0] == code])) == 1 for code in range(8))


def test_gaps_between_clusters_are_cut_without_being_named():
    random = np.random.default_rng(1)
    calls = np.repeat([0, 1, 2], [700, 270, 30])
    values = np.float32(calls + random.normal(0, 0.05, 1000))
    values[-1] = 500
    codes = bin_columns(values[None], 8).codes[0]
    assert all(len(set(calls[codes == code])) == 1 for code in range(8))


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_values_that_are_not_finite_are_refused(value):
    with pytest.raises(ValueError, match="finite"):
        bin_columns(np.float32([[1, value, 2]]), 2)


@pytest.mark.parametrize("dtype", [np.int8, np.float32])
def test_layout_threads_and_taking_change_nothing(dtype):
    values = np.random.default_rng(2).uniform(0, 3, (200, 5000)).astype(dtype)
    picks = np.array([150, 3, 77])
    whole = bin_columns(np.asfortranarray(values), 8, runner=Runner(2)).take(picks)
    for name, array in vars(bin_columns(values[picks], 8)).items():
        assert np.array_equal(array, getattr(whole, name))
