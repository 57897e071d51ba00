"""Several rows for a line give one value and a weight."""

import numpy as np
import pandas as pd
import pytest

import snpgrove
from snpgrove import InputError
from snpgrove.cohort.repeats.group_effects import fit_within
from snpgrove.numerics.arrays import standardised
from tests.cohort.loading import load
from tests.small_cohorts import genotypes, strangers

LINES = [f"L{number}" for number in range(200)]
SHIFTS = {"Aurora": 0, "Urbana": 4, "Clayton": -2}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def plots(rng, values, names=LINES, noise=1.0):
    """`values` has one for each line, or a row of them for each site."""
    rows = [
        (name, site, block, value + SHIFTS[site] + rng.normal(0, noise))
        for site, own in zip(SHIFTS, np.broadcast_to(values, (3, len(names))), strict=True)
        for block in (1, 2)
        for name, value in zip(names, own, strict=True)
        if rng.random() < 0.7
    ]
    return pd.DataFrame(rows, columns=["line", "site", "block", "y"])


def dummies(column):
    return pd.get_dummies(column).to_numpy(float)


def test_line_values_are_those_of_least_squares(rng):
    table = plots(rng, rng.normal(size=200))
    (trait,) = load(LINES, pheno=table, pheno_name="y", covar_name="site").traits
    lines = table["line"].map(LINES.index)
    design = np.hstack([dummies(lines), dummies(table["site"])[:, 1:]])
    expected = np.linalg.lstsq(design, table["y"])[0][:-2]
    np.testing.assert_allclose(trait.values - trait.values.mean(), expected - expected.mean())
    assert (trait.covariate_names, trait.repeats.absorbed) == ([], ["site"])
    precisions = 1 / (1 + 1 / np.unique(lines, return_counts=True)[1])
    np.testing.assert_allclose(trait.weights, precisions / precisions.mean(), rtol=0.1)


def test_the_fit_within_lines_is_generalised_least_squares(rng):
    lines, blocks, rows = np.arange(1200) % 300, np.arange(1200) // 8, rng.integers(40, size=1200)
    blocks, fixed = rng.permutation(blocks), standardised(rng.normal(size=(1200, 2)))
    values = fixed @ [1, -2] + rng.normal(0, 5, 300)[lines] + rng.normal(size=1200)
    values += rng.normal(0, 2, 150)[blocks] + rng.normal(0, 1, 40)[rows]
    fit = fit_within(values, lines, fixed, [blocks, rows])
    shared = [np.equal.outer(levels, levels) for levels in (blocks, rows)]
    inverse = np.linalg.inv(np.eye(1200) + np.tensordot(fit.ratios, shared, 1))
    design = np.hstack([fixed, dummies(lines)])
    covariance = np.linalg.inv(design.T @ inverse @ design)
    estimates = covariance @ (design.T @ (inverse @ values))
    np.testing.assert_allclose(fit.slopes, estimates[:2])
    np.testing.assert_allclose(fit.covariance, np.linalg.inv(design.T @ design)[:2, :2])
    effects = fit.ratios[0] * shared[0] @ (inverse @ (values - design @ estimates))
    np.testing.assert_allclose(fit.level_effects[0], effects, atol=1e-8)
    np.testing.assert_allclose([*fit.ratios, fit.noise], [4, 1, 1], rtol=0.5)


@pytest.mark.parametrize("names", [LINES, [str(number + 1) for number in range(200)]])
def test_a_trial_needs_no_flag_and_any_order_gives_the_same_values(rng, tmp_path, names):
    table = plots(rng, rng.normal(size=200), names)
    table.sort_values("line")[["site", "block", "line", "y"]].to_csv(tmp_path / "t", index=False)
    shuffled, saved = (
        load(names, pheno=pheno).traits[0]
        for pheno in (table.sample(frac=1, random_state=0), tmp_path / "t")
    )
    assert shuffled.repeats.absorbed == ["site", "site:block"]
    np.testing.assert_array_equal(shuffled.values, saved.values)


def test_sites_that_follow_families_take_none_of_their_difference(rng):
    family = np.arange(200) // 100
    table = plots(rng, 3.0 * family, noise=0.1)
    is_second = table["line"].isin(LINES[100:])
    linked = table[table["site"] != np.where(is_second, "Aurora", "Urbana")]
    (trait,) = load(LINES, pheno=linked).traits
    design = np.column_stack([family[trait.samples], trait.samples * 0 + 1, trait.covariates])
    assert np.linalg.lstsq(design, trait.values)[0][0] == pytest.approx(3, abs=0.05)
    apart = table[table["site"] == np.where(is_second, "Urbana", "Aurora")]
    (trait,) = load(LINES, pheno=apart, environment="site").traits
    assert trait.covariate_names[0].startswith("site=")  # lines never share a site


def test_many_small_levels_cost_no_columns(rng):
    cages = np.arange(200) // 4
    table = pd.DataFrame({"y": rng.normal(0, 2, 50)[cages] + rng.normal(size=200), "cage": cages})
    (trait,) = load(LINES, pheno=table, pheno_name="y", cat_covar="cage").traits
    assert trait.covariate_names == [] and 2 < trait.factors[0].ratio < 8
    truth = rng.normal(size=200)
    table = plots(rng, truth, noise=0.3)
    table["block"] = rng.integers(40, size=len(table))
    table["y"] += rng.normal(0, 3, (3, 40))[pd.factorize(table["site"])[0], table["block"]]
    (trait,) = load(LINES, pheno=table).traits
    assert trait.covariate_names == [] and np.std(trait.values - truth[trait.samples]) < 0.25


def test_faulty_trials(rng):
    table = plots(rng, rng.normal(size=200))
    single = table.drop_duplicates("line")
    with pytest.raises(InputError, match=r"appears twice.*several rows for most lines"):
        load(LINES, pheno=pd.concat([single, single[:3]]), pheno_name="y")
    with pytest.raises(InputError, match="--covar takes one for each"):
        load(LINES, pheno=table, covar=table[["line", "site"]])
    with pytest.raises(InputError, match="--environment names year"):
        load(LINES, pheno=table, environment="year")


def test_a_locus_and_an_effect_at_one_site_are_found(rng, tmp_path):
    calls = strangers(rng, 200, 400, least=0.3)
    values = 1.5 * calls[5] + np.outer([0, 1.5, 0], calls[300]) + rng.normal(size=200)
    table = plots(rng, values, [str(number) for number in range(200)])
    result = snpgrove.run(
        bfile=genotypes(calls), pheno=table, environment="site", threads=1, out=tmp_path / "scan"
    )["y"]
    assert result.loci["ID"][0] == "v5"
    assert result.pairs[["ID1", "ID2", "LEVEL_0"]].values.tolist() == [["v300", "site", "Urbana"]]
    pair = result.pairs.iloc[0]
    gain = (pair["MEAN_10"] - pair["MEAN_00"]) - (pair["MEAN_11"] - pair["MEAN_01"])
    assert gain == pytest.approx(1.5, abs=0.5)
