import numpy as np
import pytest

from snpgrove.genotypes.centring import centred
from snpgrove.linkage.correlation import LINKAGE_SAMPLES, banded_correlations, linkage_samples


@pytest.mark.parametrize(("n_variants", "width"), [(1, 3), (5, 20), (64, 1), (150, 7), (150, 90)])
def test_band_matches_all_pairs(linked_calls, all_correlations, n_variants, width):
    calls = linked_calls(n_variants, 80, missing=0.05)
    calls[3::17], calls[4::31] = 1, -1
    chromosomes = np.arange(n_variants) // 43
    expected = np.pad(all_correlations(calls, chromosomes), [(0, 0), (0, width)])
    band = banded_correlations(centred(calls), chromosomes, width)
    for variant, row in enumerate(band):
        assert row == pytest.approx(expected[variant, variant : variant + width + 1], abs=1e-5)
    heads = banded_correlations(centred(calls), chromosomes, width, (n_variants + 1) // 2)
    assert heads == pytest.approx(band[: len(heads)], abs=1e-5)


def test_rounding_error_is_not_variance():
    rows = np.tile(np.float32([1e-7, -1e-7]), (2, 50))
    assert not banded_correlations(rows, np.zeros(2, int), 1).any()


def test_only_large_cohorts_are_thinned():
    assert linkage_samples(LINKAGE_SAMPLES) is None
    samples = linkage_samples(100_000)
    assert len(np.unique(samples)) == LINKAGE_SAMPLES
    assert samples[-1] > 99_900
