import numpy as np
import pytest


@pytest.fixture(scope="session")
def linked_calls():
    """Makes int8 (variants, samples) calls in independent LD blocks of a given length."""

    def make(n_variants, n_samples, block=8, seed=0, flips=0.03, missing=0.0):
        rng = np.random.default_rng(seed)
        n_blocks = -(-n_variants // block)
        frequencies = rng.uniform(0.2, 0.8, (n_blocks, 1, 1))
        founders = rng.random((n_blocks, 2, n_samples)) < frequencies
        haplotypes = np.repeat(founders, block, axis=0)[:n_variants]
        haplotypes ^= rng.random(haplotypes.shape) < flips
        calls = haplotypes.sum(axis=1).astype(np.int8)
        calls[rng.random(calls.shape) < missing] = -1
        return calls

    return make


@pytest.fixture(scope="session")
def all_correlations():
    """The slow twin of every band: r for all pairs; 0 across chromosomes or with no variance."""

    def compute(calls, chromosomes):
        values = np.ma.masked_less(calls.astype(float), 0)
        deviations = (values - values.mean(axis=1, keepdims=True)).filled(0)
        with np.errstate(invalid="ignore", divide="ignore"):
            r = np.nan_to_num(np.atleast_2d(np.corrcoef(deviations)))
        return r * (chromosomes[:, None] == chromosomes)

    return compute
