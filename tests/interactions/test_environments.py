import numpy as np
import pandas as pd
import pytest
from scipy.stats import linregress

import snpgrove
from tests.small_cohorts import genotypes, strangers

N = 300
SITES = np.array([0.0, 1.5, 0.5])[:, None, None]  # sites × blocks × lines


@pytest.fixture
def lines(stream):
    return strangers(stream, N, 200, least=0.3)


def site_pairs(lines, plots):
    site, _, line = np.indices(plots.shape).reshape(3, -1)
    table = pd.DataFrame({"line": line.astype(str), "site": np.array(list("ABC"))[site]})
    pheno = table.assign(y=plots.ravel())
    options = {"environment": "site", "pairs": False, "threads": 1, "trees": 5}
    pairs = snpgrove.run(bfile=genotypes(lines), pheno=pheno, **options)["y"].pairs
    return pairs[["ID1", "LEVEL_0"]].to_numpy().tolist()


def noise(stream):
    return stream.standard_normal((3, 2, N))


@pytest.mark.parametrize("kind", ["counts", "log-normal", "ceiling"])
def test_a_locus_and_a_site_that_add_on_the_log_scale_are_no_pair(stream, lines, kind):
    means = np.exp(1 + SITES + 0.5 * lines[5] + 0.2 * noise(stream))
    plots = {"counts": stream.poisson(means), "log-normal": means, "ceiling": 200 - means}[kind]
    assert linregress(lines[5], np.mean(plots[1] - plots[0], axis=0)).pvalue < 1e-20
    assert site_pairs(lines, plots) == []


def test_an_effect_that_grows_with_the_site_is_a_pair_if_the_noise_is_even(stream, lines):
    assert site_pairs(lines, np.exp(SITES) * (1 + lines[5]) + noise(stream)) == [["v5", "B"]]


def test_counts_keep_a_locus_that_acts_at_one_site(stream, lines):
    logs = 1 + SITES + 0.5 * lines[5] + 0.6 * (SITES == 0.5) * lines[150]
    plots = stream.poisson(np.exp(logs + 0.2 * noise(stream)))
    assert [variant for variant, _ in site_pairs(lines, plots)] == ["v150"]
