"""Large loci as covariates, in inbred lines."""

import numpy as np
import pytest

import snpgrove
from snpgrove.association.scores import score_block
from snpgrove.cohort.filters import Thresholds
from snpgrove.execution.runner import Runner
from snpgrove.null.local_model import local_model
from snpgrove.scan.cofactors import _rough_chi_squares, find_cofactors
from tests.small_cohorts import genotypes, null_model

FILTERS = Thresholds(maf=0.01, geno=0.1)
LARGE = (30, 270, 700)  # two on the first of four chromosomes
SMALL = 1100


@pytest.fixture(scope="module")
def lines():
    rng = np.random.default_rng(1)
    frequencies = np.clip(rng.uniform(0.3, 0.7, (1200, 1)) + rng.normal(0, 0.1, (1200, 3)), 0, 1)
    calls = 2 * (rng.random((1200, 300)) < frequencies[:, np.arange(300) % 3]).astype(np.int8)
    return calls, calls[list(LARGE)].sum(axis=0) + 0.3 * calls[SMALL] + rng.normal(0, 0.8, 300)


def run(calls, values, chromosomes="1234", **options):
    (result,) = snpgrove.run(
        bfile=genotypes(calls, list(chromosomes)), pheno=values, pairs=False, **options
    ).values()
    return result


def test_large_loci_no_longer_hide_a_small_one_or_each_other(lines, caplog):
    caplog.set_level("INFO")
    given, plain = run(*lines), run(*lines, structure="mixed")
    assert (
        set(given.loci["ID"])
        == set(given.record["cofactors"])
        == {f"v{n}" for n in (*LARGE, SMALL)}
    )
    assert f"v{SMALL}" not in set(plain.loci["ID"])
    assert plain.record["cofactors"] == []
    assert f"variants: {given.record['cofactors'][0]}, " in caplog.text
    large, before = (result.variants.iloc[list(LARGE)] for result in (given, plain))
    assert np.all(large["SE"] < 0.85 * before["SE"])
    assert np.all(np.abs(large["BETA"] - 1) < 3 * large["SE"])
    others = given.variants["P_TREND"].drop(index=[*LARGE, SMALL])
    assert 0.03 < np.mean(others < 0.05) < 0.07


@pytest.mark.parametrize("chromosomes", ["1234", "123X"])
@pytest.mark.parametrize("listed", [None, [f"v{number}" for number in range(1, 1200, 2)]])
def test_a_misplaced_copy_of_a_locus_does_not_erase_it(lines, chromosomes, listed):
    calls, values = lines[0].copy(), lines[1] + lines[0][1000]
    calls[451] = calls[1000]
    p_values = run(calls, values, chromosomes, structure_extract=listed).variants["P"]
    assert p_values[[451, 1000]].max() < 1e-25


def test_a_copy_that_the_search_cannot_see_gets_no_wild_estimate(lines, monkeypatch):
    calls, values = lines[0].copy(), lines[1]
    calls[451] = calls[700]
    monkeypatch.setattr("snpgrove.scan.cofactors.MOST_SEARCHED", 600)
    copy = run(calls, values).variants.iloc[451]
    assert copy["P"] > 0.01
    assert copy["BETA"] == pytest.approx(1, abs=0.3)


def test_a_cross_with_no_ancestry_axis_gets_cofactors_too():
    rng = np.random.default_rng(3)
    crossovers = rng.random((2, 800, 250)) < np.where(np.arange(800) % 200, 0.01, 0.5)[:, None]
    calls = (crossovers.cumsum(axis=1) % 2).sum(axis=0).astype(np.int8)
    result = run(calls, 2 * calls[100] + calls[500] + rng.normal(size=250), pcs=0)
    assert [
        abs(int(name[1:]) - place) < 10
        for name, place in zip(result.record["cofactors"], (100, 500), strict=True)
    ] == [True, True]
    assert set(result.loci["#CHROM"]) == {"1", "3"}


def test_p_values_do_not_depend_on_what_is_scanned(lines):
    whole, part = (run(*lines, **options).variants for options in ({}, {"chr": "4"}))
    np.testing.assert_allclose(part["P_TREND"], whole["P_TREND"][900:], 1e-3)


@pytest.mark.parametrize("trait_type", ["quantitative", "binary"])
def test_a_trait_that_one_variant_determines_has_one_locus(lines, trait_type):
    result = run(lines[0], lines[0][700] // 2, trait_type=trait_type)
    assert result.loci["ID"].tolist() == ["v700"]
    assert len(result.record["cofactors"]) == (trait_type == "quantitative")


def test_null_traits_seldom_get_a_cofactor(lines):
    rng, counts = np.random.default_rng(2), []
    for _ in range(12):
        model = null_model(lines[0], rng.normal(size=1200) @ lines[0] / 35 + rng.normal(size=300))
        counts.append(len(find_cofactors(*model, FILTERS, Runner()).variants))
    assert np.count_nonzero(counts) <= 1


def test_the_rough_test_follows_the_exact_one(lines):
    background, null = null_model(*lines)
    model = local_model(background, null, None)
    rough = _rough_chi_squares(background, model, np.arange(1200), FILTERS, Runner())
    scores = score_block(lines[0], model)
    np.testing.assert_allclose(rough, scores.values[:, 0] ** 2 / scores.information, 0.15, 1e-3)
