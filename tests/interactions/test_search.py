"""Whole runs. Each phantom is first shown to fool an ordinary test of interaction."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit

import snpgrove
from snpgrove.interactions.exhaustive import all_pairs, representatives
from snpgrove.interactions.selection import SHARES
from snpgrove.interactions.table import COLUMNS
from snpgrove.numerics.arrays import standardised
from snpgrove.report.summary import pairs_sentence
from tests.small_cohorts import genotypes, strangers

N = 1500


def centred(values):
    return values - values.mean(axis=-1, keepdims=True)


def named(pairs):
    return {frozenset(ids) for ids in zip(pairs["ID1"], pairs["ID2"], strict=True)}


def ordinary_p(values, first, second, family=None):
    design = np.column_stack([np.ones(len(values)), first, second, first * second])
    return sm.GLM(values, design, family).fit().pvalues[-1]


@pytest.fixture
def modified(stream, calls):
    """v100 has an effect, and v400 only changes it."""
    return centred(calls[100]) * (0.5 + 0.6 * centred(calls[400])) + stream.standard_normal(N)


def test_a_modifier_and_its_row(run, stream, calls, modified):
    calls[400, :30] = -1
    result = run(calls, modified)
    assert list(result.pairs.columns) == list(COLUMNS)
    (row,) = result.pairs.to_dict("records")
    assert [row[name] for name in ("ID1", "ID2", "CHROM2", "POS2")] == [
        "v100",
        "v400",
        "7",
        4100000,
    ]
    assert (row["DF"], row["FOUND_BY"]) == (1, "modifiers")
    variances = np.ma.masked_less(calls, 0).mean(axis=1)
    variances *= 2 - variances
    threshold = result.record["pair_search"]["searches"]["modifiers"]["threshold"]
    assert threshold == pytest.approx(0.05 * SHARES["modifiers"] / 600)
    price = 0.05 / threshold * variances.mean() / variances[400]
    assert row["P_ADJ"] == pytest.approx(row["P"] * price, rel=1e-6, abs=0)
    assert abs(row["BETA"] - 0.6) < 3 * row["SE"] < 0.2
    product = 0.6 * centred(calls[100]) * centred(calls[400])
    assert row["VARIANCE_EXPLAINED"] == pytest.approx(product.var() / modified.var(), rel=0.3)
    cell = modified[(calls[100] == 2) & (calls[400] == 0)]
    assert (row["N_20"], row["MEAN_20"]) == (len(cell), pytest.approx(cell.mean()))
    assert result.pairs.filter(regex="^N_").sum(axis=1).item() == N - 30
    assert (result.record["pairs"], result.record["pair_search"]["leads"]) == (1, 1)


@pytest.mark.parametrize("options", [{"pairs": False}, {"preset": "zhao2012"}])
def test_no_stage_gives_an_empty_table(run, calls, modified, options):
    result = run(calls, modified, **options)
    assert (len(result.pairs), list(result.pairs.columns)) == (0, list(COLUMNS))
    assert result.record["pair_search"] is None


def test_threads_do_not_change_the_table(run, calls, modified):
    tables = [run(calls, modified, threads=threads).pairs for threads in (1, 2)]
    pd.testing.assert_frame_equal(*tables, check_exact=True)


def test_dosages(run, stream, calls, modified):
    dosages = np.clip(calls + stream.normal(0, 0.1, calls.shape), 0, 2).astype(np.float32)
    assert named(run(dosages, modified).pairs) == {frozenset(["v100", "v400"])}


def test_a_checkerboard_with_a_lead_takes_four_degrees(run, stream, calls):
    pattern = centred(calls[100] == 1) * centred(calls[400] == 1)
    pairs = run(calls, 0.5 * calls[100] + 1.2 * pattern + stream.standard_normal(N)).pairs
    assert pairs[["ID1", "ID2", "DF"]].to_numpy().tolist() == [["v100", "v400", 4]]


def test_the_shortlist_pairs_two_variants_that_are_not_loci(run, stream, calls):
    codes = centred(calls[[100, 400]])
    values = 0.6 * codes[0] * codes[1] + stream.standard_normal(N)
    values += (0.13 - np.linalg.lstsq(codes.T, values)[0]) @ codes
    result = run(calls, values)
    assert result.loci.empty
    assert named(result.pairs) == {frozenset(["v100", "v400"])}
    assert result.pairs["FOUND_BY"].item() == "shortlist"


@pytest.mark.parametrize("kind", ["counts", "heterozygotes", "cases"])
def test_a_pair_with_no_marginal_effect(run, stream, calls, kind):
    codes = centred(calls[[100, 400]] == 1 if kind == "heterozygotes" else calls[[100, 400]])
    values = 0.4 * standardised(codes[0] * codes[1]) + stream.standard_normal(N)
    result = run(calls, 1 + (values > 0) if kind == "cases" else values)
    assert result.loci.empty
    assert result.pairs[["ID1", "ID2"]].isin(["v100", "v400"]).all(axis=1).tolist() == [True]
    assert result.pairs["DF"].item() == (4 if kind == "heterozygotes" else 1)
    if kind == "cases":
        design = np.column_stack(
            [np.ones(N), *codes, *(calls[[100, 400]] == 1), codes.prod(axis=0)]
        )
        fit = sm.Logit(1 * (values > 0), design).fit(disp=False)
        row = result.pairs.iloc[0]
        assert (row["BETA"], row["SE"]) == pytest.approx((fit.params[-1], fit.bse[-1]), rel=0.01)


def test_a_search_too_dear_to_make_unasked(run, stream, calls, monkeypatch):
    monkeypatch.setattr(representatives, "SECONDS_PER_PAIR", 1.0)
    monkeypatch.setattr(representatives, "TRIAL_LENGTH", 20)
    values = 0.8 * centred(calls[100]) * centred(calls[400]) + stream.standard_normal(N)
    values -= np.linalg.lstsq(centred(calls[[100, 400]]).T, values)[0] @ calls[[100, 400]]
    calls[99] = np.where(stream.random(N) < 0.97, calls[100], calls[99])  # represents v100
    unasked = run(calls, values)
    assert unasked.pairs.empty
    assert "among the pairs of the 50 best variants. Other pairs" in pairs_sentence(
        unasked.material
    )
    asked = run(calls, values, all_pairs=True)
    assert asked.record["pair_search"]["representatives"] == 599
    assert asked.pairs[["ID1", "ID2", "FOUND_BY"]].to_numpy().tolist() == [
        ["v100", "v400", "all-pairs"]
    ]
    with pytest.raises(snpgrove.InputError, match="contradict"):
        run(calls, values, all_pairs=True, pairs=False)


def test_an_outlier_nearby_does_not_lead_a_pair_astray(run, stream, calls):
    values = 0.6 * centred(calls[100]) * centred(calls[400]) + stream.standard_normal(N)
    outlier = np.flatnonzero((calls[100] == 2) & (calls[400] == 2))[0]
    calls[[105, 405]] = stream.binomial(1, 0.05, (2, N))
    calls[[105, 405], outlier], values[outlier] = 2, 9
    values -= np.linalg.lstsq(centred(calls[[100, 400]]).T, values)[0] @ calls[[100, 400]]
    assert named(run(calls, values).pairs) == {frozenset(["v100", "v400"])}


def test_a_stronger_signal_has_more_of_the_error_rate(run, stream, calls):
    codes = centred(calls)
    values = codes[100] * (1 + 0.6 * codes[400]) + codes[200] * (0.4 + 0.6 * codes[500])
    result = run(calls, values + stream.standard_normal(N))
    pairs = result.pairs.set_index("ID1")
    prices = pairs["P_ADJ"] / pairs["P"]
    assert prices["v200"] > 3 * prices["v100"]


def test_the_jobs_of_an_array_share_the_search(stream, calls, tmp_path, monkeypatch):
    monkeypatch.setattr(all_pairs, "LONGEST_SIDE", 256)
    values = 0.8 * centred(calls[100]) * centred(calls[400]) + stream.standard_normal(N)
    options = {"bfile": genotypes(calls), "pheno": values, "structure": "none", "threads": 1}
    options |= {"all_pairs": True, "out": tmp_path / "scan"}
    for job in ({"prepare": True}, {"part": "1/2"}, {"part": "2/2"}):
        snpgrove.run(**options, **job)
    monkeypatch.setattr(all_pairs, "pack", None)  # no tile may be left to compute
    (result,) = snpgrove.run(**options).values()
    assert named(result.pairs) == {frozenset(["v100", "v400"])}


def test_dask_shares_the_search(run, stream, calls, cluster, monkeypatch):
    monkeypatch.setattr(all_pairs, "LONGEST_SIDE", 256)
    values = 0.8 * centred(calls[100]) * centred(calls[400]) + stream.standard_normal(N)
    alone = run(calls, values, all_pairs=True).pairs
    monkeypatch.setattr(all_pairs, "pack", None)  # only the workers can compute a tile
    shared = run(calls, values, all_pairs=True, scheduler=cluster.address).pairs
    assert named(alone) == {frozenset(["v100", "v400"])}
    pd.testing.assert_frame_equal(alone, shared, check_exact=True)


@pytest.mark.parametrize("kind", ["counts", "log-normal", "ceiling"])
def test_loci_that_add_on_the_log_scale_are_no_pair(run, stream, calls, kind):
    means = np.exp(0.5 * calls[100] + 0.5 * calls[400] + 0.3 * stream.standard_normal(N))
    values = {"counts": stream.poisson(3 * means), "log-normal": means, "ceiling": 50 - means}[kind]
    assert ordinary_p(values, calls[100], calls[400]) < 1e-7
    assert run(calls, values).pairs.empty


def test_the_only_two_loci_are_a_pair_if_their_noise_is_even(run, stream, calls):
    values = (1 + calls[100]) * (1 + calls[400]) + 2 * stream.standard_normal(N)
    calls[100, np.flatnonzero((calls[100] == 2) & (calls[400] == 2))[4:]] = -1
    (row,) = run(calls, values).pairs.to_dict("records")
    assert row["N_22"] == 4
    assert np.isnan(row["MEAN_22"])


@pytest.mark.parametrize("seed", range(5))
def test_even_noise_permits_no_bend_in_a_small_cohort(run, seed):
    stream = np.random.default_rng(seed)
    calls = stream.binomial(2, stream.uniform(0.3, 0.5, (200, 1)), (200, 400)).astype(np.int8)
    values = calls[10] + calls[150] + calls[10] * calls[150] + stream.standard_normal(400)
    assert named(run(calls, values).pairs) == {frozenset(["v10", "v150"])}


def test_tags_of_an_untyped_modifier_share_one_row(run, stream, calls):
    values = centred(calls[100]) * (1 + 2 * centred(calls[400])) + stream.standard_normal(N)
    for tag in (398, 402):
        calls[tag] = np.where(stream.random(N) < 0.7, calls[400], calls[tag])
    calls[400] = stream.permutation(calls[400])
    assert run(calls, values).pairs["ID2"].item() in ("v398", "v402")


def test_a_trait_without_noise(run, calls):
    assert run(calls, 1.0 * calls[[10, 100, 200, 400]].sum(axis=0)).pairs.empty
    values = (2 + calls[10]) * (1.5 + calls[100]) + (0.5 + calls[200]) * (1 + calls[400])
    assert named(run(calls, values).pairs) == {
        frozenset(["v10", "v100"]),
        frozenset(["v200", "v400"]),
    }


def test_covariates_need_no_lead(run, stream, calls):
    age, diet = stream.uniform(20, 80, N).round(), stream.choice(["fish", "meat", "nuts"], N)
    batch = [f"batch{number % 30}" for number in range(N)]
    values = 0.02 * centred(calls[50]) * centred(age) + stream.standard_normal(N)
    values += 0.7 * centred(calls[300]) * centred(diet == "nuts")
    result = run(calls, values, {"age": age, "diet": diet, "batch": batch})
    assert result.loci.empty
    assert result.record["pair_search"]["covariates"] == ["age", "diet"]
    pairs = result.pairs.set_index("ID2").sort_index()
    assert pairs[["ID1", "DF"]].to_numpy().tolist() == [["v50", 1], ["v300", 2]]
    assert pairs["LEVEL_0"].tolist() == ["20 to 40", "fish"]
    assert pairs.loc["diet", "N_12"] == np.sum((calls[300] == 1) & (diet == "nuts"))
    assert pairs[["CHROM2", "POS2"]].isna().all(axis=None)


def test_a_predictor_is_a_partner_too(run, stream, calls):
    dose = stream.integers(0, 2, N)
    values = 3 * dose + 0.7 * centred(calls[50]) * centred(dose) + stream.standard_normal(N)
    assert named(run(calls, values, {"dose": dose}, predictor="dose").pairs) == {
        frozenset(["v50", "dose"])
    }


def test_two_tags_of_an_untyped_variant_are_no_pair(run, stream, calls):
    haplotypes = stream.integers(0, 2, (2, 2, N))
    calls[[100, 105]] = haplotypes.sum(axis=1)
    values = 2 * (haplotypes[0] * haplotypes[1]).sum(axis=0) + stream.standard_normal(N)
    assert ordinary_p(values, calls[100], calls[105]) < 1e-12
    assert run(calls, values).pairs.empty


def test_an_effect_that_differs_by_ancestry_is_no_pair(run, stream, calls):
    population = np.arange(N) % 2
    frequencies = stream.uniform(0.1, 0.9, (600, 2))
    frequencies[[100, 400]] = [0.5, 0.5], [0.1, 0.9]
    calls = stream.binomial(2, frequencies[:, population]).astype(np.int8)
    values = 1.5 * population * calls[100] + stream.standard_normal(N)
    assert ordinary_p(values, calls[100], calls[400]) < 1e-12
    result = run(calls, values, {"PC1": population + stream.normal(0, 0.01, N)})
    assert result.pairs.empty
    assert result.record["pair_search"]["covariates"] == []


def test_nor_is_a_variant_with_opposite_effects_in_two_populations(run, stream):
    population = np.arange(N) % 2
    frequencies = stream.uniform(0.1, 0.9, (600, 2))
    frequencies[[100, 400]] = [0.2, 0.8], [0.5, 0.5]
    calls = stream.binomial(2, frequencies[:, population]).astype(np.int8)
    values = calls[100] + 2 * centred(population) * centred(calls[400]) + stream.standard_normal(N)
    assert ordinary_p(values, calls[100], calls[400]) < 1e-12
    assert run(calls, values).pairs.empty


@pytest.mark.parametrize("scale", ["risk", "log odds"])
def test_a_binary_trait_that_is_additive_on_some_scale_has_no_pair(run, stream, scale):
    calls = stream.binomial(2, 0.4, (100, 10_000)).astype(np.int8)
    total = calls[10] + calls[60]
    risks = 0.005 + 0.12 * total if scale == "risk" else expit(1.3 * total - 5)
    cases = 1 * (stream.random(10_000) < risks)
    other_scale = sm.families.Binomial() if scale == "risk" else None
    assert ordinary_p(cases, calls[10], calls[60], other_scale) < 1e-6
    assert run(calls, cases + 1).pairs.empty


def test_a_binary_trait_with_a_modifier(run, stream, calls):
    risks = expit(centred(calls[100]) * (0.9 + 1.4 * centred(calls[400])))
    assert named(run(calls, 1 + (stream.random(N) < risks)).pairs) == {frozenset(["v100", "v400"])}


@pytest.fixture
def families(stream):
    """40 sibships of 30, and each sample's family."""
    family = np.arange(1200) // 30
    parents = stream.binomial(1, 0.5, (1000, 40, 2, 2))[:, family]
    passed = np.take_along_axis(parents, stream.integers(0, 2, (1000, 1200, 2, 1)), axis=3)
    return passed.sum(axis=(2, 3)).astype(np.int8), family


@pytest.mark.parametrize("step", [2, 1], ids=["exact", "iterative"])
def test_in_families_only_the_true_pair_holds(run, stream, families, step):
    calls, family = np.ascontiguousarray(families[0][:, ::step]), families[1][::step]
    codes = centred(calls)
    values = codes[150] * (2 + 2 * stream.standard_normal(40)[family])
    values += codes[550] * (1 + 1.5 * codes[850])
    values += stream.normal(0, 0.02, 1000) @ codes + stream.standard_normal(len(family))
    assert min(ordinary_p(values, calls[150], other) for other in calls[200:500]) < 1e-9
    result = run(calls, values, structure="mixed", pcs=0)
    assert named(result.pairs) == {frozenset(["v550", "v850"])}


@pytest.mark.parametrize(("n_variants", "n_samples"), [(10, 12), (10, 60), (600, 25)])
def test_tiny_cohorts(run, stream, calls, n_variants, n_samples):
    calls = np.ascontiguousarray(calls[:n_variants, :n_samples])
    values = 5.0 * calls[0] + stream.normal(0, 0.1, n_samples)
    assert run(calls, values, {"age": stream.random(n_samples)}, structure="none").pairs.empty


def test_hipster(public_data):
    folder = public_data / "cohorts" / "kg2504_hipster"
    result = snpgrove.run(
        bfile=folder / folder.name,
        pheno=folder / "pheno.tsv",
        pheno_name="hipster_score",
        structure="none",
    )
    expected = {frozenset(["rs2218065", "rs1363387"]), frozenset(["rs4410790", "rs4864809"])}
    assert named(result["hipster_score"].pairs) == expected


@pytest.mark.parametrize("curve", [np.square, lambda x: 3 * np.exp(x / 2), lambda x: 3.0 * (x > 2)])
def test_a_heritable_covariate_with_a_curved_effect_makes_no_pair(run, stream, calls, curve):
    mass = 1.2 * calls[10] + stream.standard_normal(N)
    values = curve(mass) + stream.standard_normal(N)
    assert ordinary_p(values, calls[10], mass) < 1e-6
    assert run(calls, values, {"mass": mass}, predictor="mass").pairs.empty


def test_the_coding_of_males_on_x_makes_no_pair(stream):
    calls, sex = strangers(stream, N, 200, least=0.4), stream.integers(1, 3, N)
    copies = np.where(sex == 1, stream.binomial(1, calls[150:] / 2), calls[150:])
    calls[150:] = np.where(sex == 1, 2 * copies, copies)
    values = 2.0 * copies[20] + stream.standard_normal(N)
    assert ordinary_p(values, calls[170], sex) < 1e-10
    source, covar = genotypes(calls, ("1", "2", "3", "X"), sex), pd.DataFrame({"sex": sex})
    (result,) = snpgrove.run(bfile=source, pheno=values, covar=covar).values()
    assert result.loci["ID"].tolist() == ["v170"]
    assert result.pairs.empty
