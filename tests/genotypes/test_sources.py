"""Packing, selecting and centring, against NumPy."""

import pickle

import numpy as np
import pytest

from snpgrove.genotypes import source as sources
from snpgrove.genotypes.centring import allele_counts, centred, is_constant
from snpgrove.genotypes.packed import PackedSource, narrowed, pack, unpack
from snpgrove.genotypes.source import ArraySource, Concatenation, Selection, as_dosages
from tests.genotypes.writing import random_values, read, write_bed


def block_of(seed, n_variants, n_samples, dosages):
    values = random_values(np.random.default_rng(seed), n_variants, n_samples, dosages)
    return narrowed(values.astype(np.float32))


@pytest.mark.parametrize("n_samples", [1, 2, 3, 4, 5, 63, 257])
@pytest.mark.parametrize("dosages", [False, True])
def test_packing_round_trips(n_samples, dosages):
    block, rows = block_of(n_samples, 9, n_samples, dosages), np.array([8, 0, 3, 3])
    found = unpack(pack(block), rows, n_samples)
    assert found.dtype == (np.float32 if dosages else np.int8)
    np.testing.assert_allclose(found, block[rows], atol=2**-15)


def test_bed_matches_another_reader_and_pickles_as_a_path(tmp_path):
    bed_reader = pytest.importorskip("bed_reader")
    keywords = write_bed(tmp_path, random_values(np.random.default_rng(0), 200, 301))
    cohort, found = read(tmp_path, **keywords)
    expected = bed_reader.open_bed(tmp_path / "g.bed", iid_count=301, sid_count=200).read().T
    np.testing.assert_array_equal(found, expected)
    pickled = pickle.dumps(cohort.source)
    assert len(pickled) < 1000
    np.testing.assert_array_equal(as_dosages(pickle.loads(pickled).read([7])), expected[[7]])


def test_offsets_beyond_4_gib(tmp_path):
    source = PackedSource(tmp_path / "sparse.bed", 400_000, 50_000, offset=3)
    assert source.file_bytes > 2**32
    with source.path.open("wb") as file:
        file.seek(source.file_bytes - 1)
        file.write(bytes([0b11_10_01_00]))
    assert source.read(np.array([49_999], np.int32))[0, -4:].tolist() == [2, -1, 1, 0]
    with pytest.raises(IndexError):
        source.read(np.array([50_000]))


@pytest.mark.parametrize("dosages", [False, True])
def test_nested_selections_merge(monkeypatch, dosages):
    monkeypatch.setattr(sources, "BLOCK_CELLS", 200)
    rng, block = np.random.default_rng(1), block_of(1, 30, 40, dosages)
    source = base = ArraySource(block)
    for _ in range(3):
        variants, samples = (rng.permutation(size)[3:] for size in block.shape)
        source, block = Selection(source, samples, variants), block[variants][:, samples]
        np.testing.assert_array_equal(source.read(np.arange(len(block))), block)
    assert source.source is base
    assert Selection(base, np.arange(40), np.arange(30)).samples is None


def test_calls_beside_dosages_become_dosages():
    calls, dosages = block_of(2, 4, 9, False), block_of(3, 5, 9, True)
    source = Concatenation([ArraySource(calls), ArraySource(dosages)])
    for rows in ([8, 0, 4, 3], [1, 2], []):
        found = source.read(np.array(rows, int))
        assert found.dtype == np.float32
        np.testing.assert_array_equal(found, np.vstack([as_dosages(calls), dosages])[rows])


@pytest.mark.parametrize("dosages", [False, True])
def test_counts_and_centring(dosages):
    block = block_of(4, 20, 131, dosages)
    block[0, 1:], block[0, 0] = 1, np.nan if dosages else -1
    values = as_dosages(block).astype(float)
    totals, observed = allele_counts(block)
    np.testing.assert_allclose(totals, np.nansum(values, axis=1), rtol=1e-6)
    np.testing.assert_array_equal(observed, np.isfinite(values).sum(axis=1))
    expected = np.nan_to_num(values - np.nanmean(values, axis=1, keepdims=True))
    np.testing.assert_allclose(centred(block), expected, atol=1e-6)
    assert np.flatnonzero(is_constant(block)).tolist() == [0]
