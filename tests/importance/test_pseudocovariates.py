import shutil
import subprocess

import numpy as np
import pytest

from snpgrove.importance.pseudocovariates import (
    FREQUENCIES,
    corrected_scores,
    draw_pseudocovariates,
)


def null_importances(n_subsets, seed=0):
    """Skewed, and growing with the frequency, like boosting's."""
    return np.random.default_rng(seed).exponential(np.sqrt(FREQUENCIES), (n_subsets, 491))


def test_draws_are_binomial():
    calls = draw_pseudocovariates(20_000, np.random.default_rng(0))
    assert (calls.dtype, calls.shape) == (np.int8, (491, 20_000))
    assert (FREQUENCIES[0], FREQUENCIES[-1]) == (0.01, 0.5)
    assert calls.mean(axis=1) / 2 == pytest.approx(FREQUENCIES, abs=0.012)
    assert (calls == 2).mean(axis=1) == pytest.approx(FREQUENCIES**2, abs=0.015)


@pytest.mark.skipif(shutil.which("Rscript") is None, reason="R is absent")
def test_matches_the_papers_steps_in_r(tmp_path):
    null = null_importances(30)
    np.savetxt(tmp_path / "null.txt", null)
    script = """
        null <- as.matrix(read.table("null.txt")); maf <- (10:500) / 1000
        curve <- loess(colMeans(null) ~ maf)
        for (m in c(0.01, 0.0374, 0.2566, 0.5)) {
            spread <- sd(null[, which.min(abs(maf - m))])
            cat((2 - predict(curve, data.frame(maf = m))) / spread, "")
        }"""
    output = subprocess.check_output(["Rscript", "-e", script], cwd=tmp_path, text=True)
    scores = corrected_scores(np.full(4, 2.0), np.array([0.01, 0.0374, 0.2566, 0.5]), null)
    assert scores == pytest.approx([float(word) for word in output.split()], rel=1e-4)


@pytest.mark.parametrize("n_subsets", [1, 2, 7, 300])
def test_null_scores_are_standard_at_every_frequency(n_subsets):
    fresh = null_importances(40, seed=1)
    scores = corrected_scores(fresh, FREQUENCIES, null_importances(n_subsets))
    for band in np.array_split(scores, 3, axis=1):
        assert band.mean() == pytest.approx(0, abs=0.25)
        assert band.std() == pytest.approx(1.15, abs=0.35)


def test_frequencies_out_of_range_take_the_nearer_end():
    scores = corrected_scores(np.ones(4), np.array([0, 0.01, 0.5, 0.51]), null_importances(30))
    assert scores[0] == scores[1] != scores[2] == scores[3]


def test_a_deviation_of_zero_is_replaced_by_the_nearest_other():
    null = null_importances(30)
    null[:, :20], null[:, 20:40] = 0, 0.1
    low, high = corrected_scores(np.array([[1.0], [2.0]]), np.array([0.012, 0.04]), null)
    assert high - low == pytest.approx(1 / null[:, 40].std(ddof=1))


def test_importances_stand_when_no_pseudocovariate_was_used():
    importance = np.array([0.0, 3.0])
    scores = corrected_scores(importance, np.array([0.1, 0.3]), np.zeros((5, 491)))
    assert scores == pytest.approx(importance)
