import numpy as np
import pytest

from snpgrove.execution.runner import Runner
from snpgrove.genotypes.source import ArraySource
from snpgrove.linkage import correlation
from snpgrove.linkage.correlation import CentredSource
from snpgrove.linkage.pruning import linkage_scores, prune


def slow_prune(r, window, r_squared):
    kept = []
    for variant in range(len(r)):
        earlier = [other for other in kept if variant - other <= window]
        if r[variant, variant] > 0 and all(
            r[variant, other] ** 2 <= r_squared for other in earlier
        ):
            kept.append(variant)
    return kept


@pytest.mark.parametrize(("window", "r_squared", "threads"), [(3, 0.5, 1), (40, 0.2, 2)])
def test_matches_twin(linked_calls, all_correlations, monkeypatch, window, r_squared, threads):
    monkeypatch.setattr(correlation, "LONGEST_STRETCH", 64)
    calls = linked_calls(500, 120, block=11, flips=0.08, missing=0.02)
    calls[::29] = 2
    chromosomes = np.arange(500) // 170
    variants = np.flatnonzero(np.arange(500) % 7)
    source = CentredSource(ArraySource(calls))
    kept = prune(source, variants, chromosomes, Runner(threads), window=window, r_squared=r_squared)
    r = all_correlations(calls[variants], chromosomes[variants])
    assert kept.tolist() == variants[slow_prune(r, window, r_squared)].tolist()
    assert 30 < len(kept) < 400


def test_linkage_scores_match_twin(linked_calls, all_correlations, monkeypatch):
    monkeypatch.setattr(correlation, "LONGEST_STRETCH", 64)
    calls, variants = linked_calls(300, 120, block=11, flips=0.08, missing=0.02), np.arange(300)
    source, chromosomes = CentredSource(ArraySource(calls)), variants // 170
    found = linkage_scores(source, variants, chromosomes, Runner(), window=7)
    is_near = np.abs(variants - variants[:, None]) <= 7
    squares = all_correlations(calls, chromosomes) ** 2
    assert found == pytest.approx((is_near * squares).sum(axis=1), rel=1e-4)


def test_no_variants():
    source = CentredSource(ArraySource(np.zeros((3, 10), np.int8)))
    none = np.arange(0)
    assert len(prune(source, none, np.zeros(3, int), Runner(), window=5, r_squared=0.2)) == 0
