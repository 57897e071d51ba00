import gzip

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import snpgrove
from snpgrove import InputError
from snpgrove.prediction.learning import working_set
from tests.small_cohorts import genotypes, siblings, strangers


def estimate(fit, measure="R", samples="all", model="snpgrove"):
    return fit.accuracy.set_index(["MODEL", "SAMPLES", "MEASURE"]).loc[model, samples, measure]


def train(calls, values, columns=None, **keywords):
    table = pd.DataFrame({"IID": range(len(values)), "y": values, **(columns or {})})
    keywords = {"bfile": genotypes(calls), "pheno_name": "y", "threads": 1, "folds": 3} | keywords
    return snpgrove.train(pheno=table, **keywords)["y"]


def test_it_beats_gblup_and_reports_what_untouched_samples_get(study):
    ours, table = estimate(study.fit), study.fit.predictions
    others = [estimate(study.fit, model=name)["VALUE"] for name in ("GBLUP", "covariates")]
    assert ours["LOW"] > others[0] > others[1] > 0
    held_out = np.corrcoef(table["HELD_OUT"][:400], study.truth[:400])[0, 1]
    assert held_out == pytest.approx(ours["VALUE"])
    untouched = table["PREDICTION"][400:]
    assert np.corrcoef(untouched, study.truth[400:])[0, 1] == pytest.approx(held_out, abs=0.06)
    assert np.polyfit(untouched, study.truth[400:], 1)[0] == pytest.approx(1, abs=0.15)
    assert untouched.mean() == pytest.approx(study.truth[400:].mean(), abs=0.2)


def test_no_sample_is_named_in_the_model_or_the_page(study):
    model = gzip.decompress(study.path.read_bytes().split(b"\n", 1)[1]).decode()
    page = study.path.with_suffix(".html").read_text("utf-8")
    assert "person" in study.path.with_suffix(".predictions.tsv").read_text()
    assert "person" not in model + page
    assert f"{estimate(study.fit)['VALUE']:.3f}" in page
    trees = study.fit.model.scores[0].trees
    assert trees.shares.min() * 400 > 4.99


def test_screened_variants_find_a_locus_and_leak_nothing(monkeypatch):
    monkeypatch.setattr(working_set, "SPREAD_SIZES", (50, 50))
    monkeypatch.setattr(working_set, "MOST_PICKS", 100)
    rng = np.random.default_rng(2)
    calls, noise = strangers(rng, 300, 3000, least=0.3), rng.standard_normal(300)
    table = pd.DataFrame({"IID": range(300), "noise": noise, "y": 2 * calls[7] + noise[::-1]})
    inputs = {"bfile": genotypes(calls), "pheno": table, "folds": 3}
    fits = snpgrove.train(**inputs, pheno_name="all", threads=2)
    assert abs(estimate(fits["noise"])["VALUE"]) < 3 * np.sqrt(2 / 300)
    assert estimate(fits["y"])["VALUE"] > 0.72
    alone = snpgrove.train(**inputs, pheno_name="y", threads=1)["y"]
    pd.testing.assert_frame_equal(alone.predictions, fits["y"].predictions, check_exact=True)


def test_a_model_of_ancestry_alone_is_exposed_and_outsiders_are_marked():
    rng = np.random.default_rng(3)
    frequencies = np.clip(
        rng.uniform(0.1, 0.9, (600, 1)) + rng.normal(0, 0.18, (600, 3)), 0.02, 0.98
    )
    population = np.repeat([0, 1, 0, 2], [150, 150, 30, 30])
    calls = rng.binomial(2, frequencies[:, population]).astype(np.int8)
    values = np.where(np.arange(360) < 300, 3 * population + rng.standard_normal(360), np.nan)
    fit = train(calls, values)
    assert estimate(fit)["LOW"] > 0.7
    for samples in ("adjusted for ancestry", "within ancestry groups", "ancestry group 1"):
        assert estimate(fit, samples=samples)["LOW"] < 0
    assert "no evidence" in str(fit)
    is_outside = fit.predictions["OUTSIDE_ANCESTRY"] == "Y"
    assert is_outside[330:].all()
    assert is_outside[:330].sum() <= 1


def test_a_lone_outlier_gets_no_axis_that_would_hold_its_genotypes():
    rng = np.random.default_rng(9)
    calls = rng.binomial(2, 0.1, (400, 100)).astype(np.int8)
    calls[:, 0] = rng.integers(3, size=400)
    model = train(calls, rng.standard_normal(100), hwe=0).model
    own = calls[model.variants["ID"].str[1:].astype(int), 0] - model.means
    assert np.sum((model.placement.loadings @ own) ** 2) < 0.5 * own @ own


def test_a_trait_with_too_few_samples_is_skipped(caplog):
    table = pd.DataFrame({"IID": range(40), "full": np.arange(40) + 0.5})
    table["few"] = table["full"][:10]
    calls = strangers(np.random.default_rng(10), 40, 20)
    fits = snpgrove.train(bfile=genotypes(calls), pheno=table, pheno_name="all", folds=2)
    assert list(fits) == ["full"]
    assert "Skipped the trait few" in caplog.text


def test_folds_by_family_remove_what_relatives_share_and_copies_stay_together():
    rng = np.random.default_rng(4)
    calls, family = siblings(rng, 30, 8, 500), np.arange(240) // 8
    values = 2 * rng.standard_normal(30)[family] + rng.standard_normal(240)
    calls[:, -1] = calls[:, 0]
    data = genotypes(calls)
    data.samples["FID"] = family.astype(str)
    random = train(calls, values, bfile=data)
    assert estimate(random)["LOW"] > 0.5
    assert estimate(random, samples="within families")["LOW"] < 0
    own = train(calls, values, {"part": [f"p{number % 3}" for number in family]}, folds="part")
    assert estimate(own)["VALUE"] < 0.3
    assert list(own.predictions["FOLD"][[0, 8, 16, 238, 239]]) == ["p0", "p1", "p2", "p2", "p0"]


def test_candidates_keep_their_covariates_when_the_panel_has_copies():
    rng = np.random.default_rng(11)
    calls, age = strangers(rng, 70, 200), rng.uniform(20, 70, 70)
    calls[:, 1] = calls[:, 0]
    values = np.where(np.arange(70) < 60, age + rng.standard_normal(70), np.nan)
    fit = train(calls, values, {"age": age}, covar_name="age", folds=2)
    assert fit.model.n_samples == 59
    assert np.allclose(fit.predictions["PREDICTION"][60:], age[60:], atol=2)


def test_gaps_that_mark_a_family_mean_the_same_in_new_samples():
    rng = np.random.default_rng(12)
    family, calls = np.arange(400) % 4, 2 * rng.integers(2, size=(100, 400), dtype=np.int8)
    calls[(rng.random((100, 4)) < 0.4)[:, family]] = -1
    values = 3.0 * family + rng.standard_normal(400)
    fit = train(calls[:, :300], values[:300], mind=1)
    new = snpgrove.predict(fit.model, bfile=genotypes(calls[:, 300:]))
    assert np.std(new["PREDICTION"] - 3 * family[300:]) < 0.7
    assert new["PREDICTION"].mean() == pytest.approx(4.5, abs=0.3)


def test_probabilities_are_calibrated_in_untouched_samples():
    rng = np.random.default_rng(5)
    calls, age = strangers(rng, 4000, 120, least=0.3), rng.standard_normal(4000)
    risk = expit(-3.5 + calls[3] + 1.2 * (calls[50] == 2) + 0.7 * calls[90] + 0.6 * age)
    status = np.where(np.arange(4000) < 900, rng.random(4000) < risk, np.nan)
    fit = train(calls, status, {"age": age}, covar_name="age")
    predicted = fit.predictions["PREDICTION"][900:]
    assert predicted.mean() == pytest.approx(risk[900:].mean(), abs=0.03)
    assert np.polyfit(predicted, risk[900:], 1)[0] == pytest.approx(1, abs=0.2)
    assert estimate(fit, "AUC")["LOW"] > estimate(fit, "AUC", model="covariates")["VALUE"]


def test_a_categorical_trait_has_one_model_whose_probabilities_are_explained():
    calls = strangers(np.random.default_rng(6), 150, 120, least=0.4)
    colours = np.array(["red", "pink", "white"])[calls[5]]
    fit = train(calls, colours)
    assert (fit.predictions["HELD_OUT"] == colours).all()
    chances = fit.predictions.filter(like="PREDICTION_")
    assert np.allclose(chances.sum(axis=1), 1)
    parts = snpgrove.predict(fit.model, bfile=genotypes(calls), explain=True)
    assert np.allclose(parts["PREDICTION"], chances.to_numpy().ravel())
    assert np.allclose(parts.loc[:, "BASELINE":].sum(axis=1), parts["PREDICTION"], atol=1e-5)


def test_africans_and_east_asians_are_outside_a_european_panel(public_data):
    folder = public_data / "cohorts" / "kg2504"
    table = pd.read_table(folder / "pheno.tsv")
    panel = list(table["IID"][table["superpop"] == "EUR"][::2])
    inputs = {"bfile": folder / "kg2504", "threads": 1}
    traits = {"pheno": table, "pheno_name": "SIM_null_superpop"}
    (fit,) = snpgrove.train(**inputs, **traits, keep=panel).values()
    scored = snpgrove.predict(fit.model, **inputs, remove=panel).merge(table, on="IID")
    shares = (scored["OUTSIDE_ANCESTRY"] == "Y").groupby(scored["superpop"]).mean()
    assert shares[["AFR", "EAS"]].min() > 0.95
    assert shares["EUR"] < 0.02


def test_a_trial_gives_a_model_that_needs_no_sites():
    rng = np.random.default_rng(7)
    calls, line = strangers(rng, 120, 120, least=0.3), np.repeat(np.arange(120), 2)
    site = (line % 3 + np.tile([0, 1], 120)) % 3
    values = 2 * calls[9, line] + 10 * site + rng.standard_normal(240)
    fit = train(calls, values, {"IID": line, "site": np.array(list("abc"))[site]})
    predicted = snpgrove.predict(fit.model, bfile=genotypes(calls))["PREDICTION"]
    assert np.corrcoef(predicted, calls[9])[0, 1] > 0.93


@pytest.mark.parametrize(
    ("values", "keywords", "message"),
    [
        (np.arange(20) + 0.5, {}, "has 20 samples, but a model needs 30"),
        (1.0 * (np.arange(60) < 3), {}, "in 3 of 60 samples"),
        (np.arange(60) + 0.5, {"folds": 1}, "must be from 2"),
        (np.arange(60) + 0.5, {"folds": "absent"}, "no such column"),
        (np.arange(60) + 0.5, {"folds": "FID"}, "gives 1 folds"),
        (np.arange(60) + 0.5, {"trees": 5}, "trees is an option of run, but not of train"),
    ],
)
def test_faulty_input_is_named(values, keywords, message):
    with pytest.raises(InputError, match=message):
        train(strangers(np.random.default_rng(8), len(values), 50), values, **keywords)


def test_a_small_unrelated_panel_with_many_variants_trains():
    """Its kinship is nearly the identity, so each of ridge's directions is a tiny remainder."""
    rng = np.random.default_rng(11)
    calls = strangers(rng, 80, 10_000, least=0.3)
    assert np.isfinite(train(calls, rng.standard_normal(80)).predictions["PREDICTION"]).all()
