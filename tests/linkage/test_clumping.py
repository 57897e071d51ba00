import numpy as np
import pytest
from scipy.stats import chi2, norm

from snpgrove.genotypes import source as genotype_source
from snpgrove.genotypes.source import ArraySource
from snpgrove.linkage.clumping import clump
from snpgrove.linkage.correlation import CentredSource


def slow_clump(r, p_values, positions, threshold, n_samples):
    z = norm.isf(p_values / 2)
    clumps = {}
    for variant in sorted(np.flatnonzero(p_values < threshold), key=p_values.__getitem__):
        for lead, members in clumps.items():
            linkage = abs(r[variant, lead])
            near = abs(positions[variant] - positions[lead]) <= 250_000
            if linkage * z[lead] >= z[variant] / 2 or (near and linkage > 3.3 / n_samples**0.5):
                members.append(variant)
                break
        else:
            clumps[variant] = [variant]
    return [(lead, sorted(members)) for lead, members in clumps.items()]


def clump_p(source, p_values, chromosomes, positions, threshold):
    with np.errstate(divide="ignore"):
        return clump(source, np.log(p_values), chromosomes, positions, np.log(threshold))


def trend_p_values(calls, trait):
    r = np.array([np.corrcoef(row, trait)[0, 1] for row in calls])
    return chi2.sf(len(trait) * r**2, 1)


@pytest.mark.parametrize("seed", range(3))
def test_matches_twin_across_blocks(linked_calls, all_correlations, monkeypatch, seed):
    monkeypatch.setattr(genotype_source, "BLOCK_CELLS", 1)
    rng = np.random.default_rng(seed)
    calls = linked_calls(400, 300, block=15, seed=seed, flips=0.2)
    chromosomes, positions = np.arange(400) // 190, np.arange(400) * 80_000
    p_values = 10 ** -rng.exponential(5, 400)
    p_values[::11] = np.nan
    found = clump_p(CentredSource(ArraySource(calls)), p_values, chromosomes, positions, 1e-3)
    expected = slow_clump(all_correlations(calls, chromosomes), p_values, positions, 1e-3, 300)
    assert [(each.lead, each.members.tolist()) for each in found] == expected


def test_long_peaks_stay_whole_and_separate():
    rng = np.random.default_rng(0)
    n_variants, n_samples = 900, 1500
    # Haplotypes as in a cross, where LD decays over about 10 Mb.
    switches = rng.random((n_variants, 2, n_samples)) < 0.005
    switches[0] = rng.random((2, n_samples)) < 0.5
    calls = (np.cumsum(switches, axis=0) % 2).sum(axis=1).astype(np.int8)
    trait = calls[150] + 0.5 * calls[750] + rng.standard_normal(n_samples)
    p_values = trend_p_values(calls, trait)
    positions, chromosomes = np.arange(n_variants) * 100_000, np.zeros(n_variants, int)
    found = clump_p(CentredSource(ArraySource(calls)), p_values, chromosomes, positions, 1e-6)
    assert [each.lead for each in found] == pytest.approx([150, 750], abs=10)
    assert len(found[0].members) > 200


def test_a_p_value_of_zero_and_no_hits(linked_calls):
    source = CentredSource(ArraySource(linked_calls(4, 200)))
    chromosomes, positions = np.zeros(4, int), np.arange(4) * 10**7
    (found,) = clump_p(source, np.array([1e-9, 0, 0, 0.5]), chromosomes, positions, 1e-3)
    assert (found.lead, found.members.tolist()) == (1, [0, 1, 2])
    assert clump_p(source, np.full(4, 0.5), chromosomes, positions, 1e-3) == []
