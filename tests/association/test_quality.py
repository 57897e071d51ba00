"""The default filters skip miscalled and badly imputed variants, and keep true loci."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import power_divergence

import snpgrove
from snpgrove.association.equilibrium import Equilibrium, SampleGroup
from snpgrove.association.quality import DOUBTFUL, ODD, heterozygote_statistics, shares_a_batch
from snpgrove.cohort.genotype_counts import expected_heterozygotes, genotype_counts
from snpgrove.genotypes.source import ArraySource
from tests.small_cohorts import genotypes, strangers
from validation import quality as designs


def run(given, values, **options):
    return snpgrove.run(bfile=given, pheno=pd.DataFrame({"y": values}), pairs=False, **options)["y"]


def skipped(result):
    codes = result.variants["ERRCODE"]
    return codes[codes != "."].to_dict()


def fitted(calls, axes=None):
    n_samples = calls.shape[1]
    group = SampleGroup.of(
        np.ones(n_samples, bool), np.zeros((n_samples, 0)) if axes is None else axes
    )
    counts = genotype_counts(calls, group.members)
    return Equilibrium.fit(counts, group.wahlund_shares(calls, counts)), group


def test_a_departure_is_the_root_of_the_g_statistic():
    counts = np.array([[500, 300, 200], [200, 700, 100], [900, 80, 20]])
    moved = counts[:, 1] - expected_heterozygotes(counts)
    expected = counts + np.outer(moved, [0.5, -1, 0.5])
    statistics = power_divergence(counts, expected, axis=1, lambda_="log-likelihood").statistic
    found = Equilibrium().departures(counts, 0)
    np.testing.assert_allclose(found, [-1, 1, -1] * np.sqrt(statistics))


def test_heterozygote_statistics_compare_the_genotypes_means():
    rng = np.random.default_rng(0)
    calls = rng.binomial(2, 0.4, 500)
    values = 0.8 * (calls == 1) + 0.2 * calls + rng.normal(size=500)
    codings = np.array([calls - calls.mean(), (calls == 1) - (calls == 1).mean()])
    outside = heterozygote_statistics((codings @ values)[None], (codings @ codings.T)[None])[2]
    means, sizes = np.bincount(calls, values) / np.bincount(calls), np.bincount(calls)
    by_hand = (means[1] - means[::2]) / np.sqrt(1 / sizes[1] + 1 / sizes[::2])
    assert outside[0] == pytest.approx(by_hand.min())


def test_ancestry_and_inbreeding_excuse_a_lack_of_heterozygotes():
    rng = np.random.default_rng(1)
    calls, is_north = strangers(rng, 2000, 300), np.arange(2000) < 1000
    calls[0] = rng.binomial(2, np.where(is_north, 0.05, 0.9))
    is_selfed = (calls == 1) & (rng.random(calls.shape) < 0.3)
    calls[is_selfed] = 2 * rng.integers(2, size=is_selfed.sum())
    designs.miscall(rng, calls[1], "lost", True, 0.5)
    for axes, failing in ((None, [0, 1]), (is_north[:, None] * 1.0, [1])):
        equilibrium, group = fitted(calls, axes)
        assert equilibrium.rate == pytest.approx(0.7, abs=0.02)
        assert np.flatnonzero(np.abs(equilibrium.test(calls, group)) > 4).tolist() == failing


def test_lines_and_crosses_are_not_held_to_equilibrium():
    rng = np.random.default_rng(2)
    first, second = rng.integers(2, size=(2, 200, 150), dtype=np.int8)
    for calls in (2 * first, first, first + second):
        assert not fitted(calls)[0].is_population
    assert fitted(strangers(rng, 150, 200))[0].is_population


def test_each_filter_has_its_code_and_can_be_turned_off():
    rng = np.random.default_rng(3)
    calls, values = strangers(rng, 400, 200, least=0.3), rng.normal(size=400)
    designs.miscall(rng, calls[0], "lost", True, 0.8)
    calls[1, :300] = -1
    dosages = np.where(calls < 0, np.nan, calls).astype(np.float32)
    dosages[2:4] = calls[2:4].mean() + [[0.4], [0.7]] * (calls[2:4] - calls[2:4].mean())
    given = replace(genotypes(calls), source=ArraySource(dosages))
    given.variants["INFO"] = [np.nan] * 4 + [0.1, 0.3] + [np.nan] * 194
    assert skipped(run(given, values)) == {0: "HWE", 2: "LOW_INFO", 4: "LOW_INFO"}
    assert skipped(run(given, values, hwe=0, min_info=0)) == {}
    assert skipped(run(given, values, preset="zhao2012", trees=5)) == {1: "HIGH_MISSING"}


def test_polyploids_are_neither_out_of_equilibrium_nor_badly_imputed():
    rng = np.random.default_rng(4)
    dosages = (rng.binomial(4, rng.uniform(0.02, 0.5, (200, 1)), (200, 400)) / 2).astype(np.float32)
    assert skipped(run(genotypes(dosages), rng.normal(size=400))) == {}


def test_sex_chromosomes_give_no_locus_and_w_is_judged_among_females():
    cohort, planted = designs.bird(np.random.default_rng(5))
    result = designs.scan(**cohort, geno=0.1)
    assert skipped(result) == {}
    assert result.loci.empty
    assert (result.variants["OBS_CT"][planted["W"]] == 150).all()


@pytest.mark.parametrize(
    ("kind", "among_cases"),
    [("lost", 1), ("lost", 0), ("gained", 1), ("paralogue", 0), ("dropout", 0)],
)
def test_a_miscalled_batch_gives_no_locus(kind, among_cases):
    rng = np.random.default_rng(6)
    calls, ill = strangers(rng, 2000, 200, least=0.35), np.arange(2000) % 2
    for row in calls[::25]:
        designs.miscall(rng, row, kind, ill == among_cases, 0.45)
    assert len(designs.scan(calls, ill, hwe=0).loci) >= 6
    assert designs.scan(calls, ill).loci.empty


@pytest.mark.parametrize("design", [designs.batch_of_values, designs.stray_heterozygotes])
def test_a_batch_that_differs_in_a_quantitative_trait_gives_no_locus(design):
    first = designs.outcomes(design, 0).iloc[0]
    assert first["Skipped"] > 0
    assert first["Loci"] == 0


@pytest.mark.parametrize("design", [designs.population, designs.families, designs.case_control])
def test_true_loci_of_every_shape_are_found(design):
    assert designs.outcomes(design, 0)["Loci"].tolist() == [1, 1, 1]


def test_doubtful_hits_on_three_chromosomes_condemn_those_that_depart_like_them():
    verdicts = np.array([DOUBTFUL, DOUBTFUL, DOUBTFUL, ODD, -ODD, 0])
    assert shares_a_batch(verdicts, np.arange(6)).tolist() == [True] * 4 + [False] * 2
    assert not shares_a_batch(verdicts, np.array([0, 0, 1, 2, 3, 4])).any()


def test_the_notice_does_not_urge_a_looser_filter_for_an_artefact(caplog):
    rng = np.random.default_rng(7)
    calls, ill = strangers(rng, 1000, 200, least=0.3), np.arange(1000) % 2
    designs.miscall(rng, calls[0], "dropout", ill == 0, 0.9)
    assert skipped(run(genotypes(calls), ill)) == {0: "HWE"}
    assert "probably an artefact" in caplog.text
    assert "loosen" not in caplog.text


def test_a_file_of_x_alone_is_judged_by_its_females():
    rng = np.random.default_rng(0)
    is_male, calls = rng.random(400) < 0.45, strangers(rng, 400, 600)
    calls[:, is_male] = 2 * (rng.random((600, is_male.sum())) < calls.mean(1, keepdims=True) / 2)
    given = genotypes(calls, ("X",), sex=np.where(is_male, 1, 2))
    (result,) = snpgrove.run(bfile=given, pheno=rng.normal(size=400), pairs=False).values()
    assert (result.variants["ERRCODE"] == ".").all()
