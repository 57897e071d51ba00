import numpy as np
import pytest
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks

from snpgrove import (
    BoostingClassifier,
    BoostingRegressor,
    ForestClassifier,
    ForestRegressor,
    InputError,
)
from tests.trees.naive import cohort

KINDS = [ForestClassifier, ForestRegressor, BoostingClassifier, BoostingRegressor]


def exceptions(estimator):
    reason = "a bootstrap, and the choice among tied splits, are random for each set of rows"
    return {"check_sample_weight_equivalence_on_dense_data": reason}


@parametrize_with_checks([kind(20) for kind in KINDS], expected_failed_checks=exceptions)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def calls_and_outcome(samples=600):
    binned, outcome = cohort(1, samples=samples)
    return np.ascontiguousarray(binned.codes.T, np.int8), outcome


def test_boosting_predicts_as_scikit_learn_does():
    calls, outcome = calls_and_outcome()
    weights = np.random.default_rng(0).uniform(0.5, 2, 600)
    settings = {"n_estimators": 15, "max_leaf_nodes": 4, "max_depth": None, "min_samples_leaf": 10}
    ours = BoostingRegressor(**settings).fit(calls, outcome, weights)
    theirs = GradientBoostingRegressor(**settings).fit(calls, outcome, weights)
    assert np.allclose(ours.predict(calls), theirs.predict(calls))
    assert np.allclose(ours.feature_importances_, theirs.feature_importances_)


def test_a_forest_scores_and_ranks_as_scikit_learn_does():
    calls, outcome = calls_and_outcome()
    settings = {"max_features": 0.5, "min_samples_leaf": 4, "oob_score": True, "random_state": 0}
    ours = ForestRegressor(150, **settings).fit(calls, outcome)
    theirs = RandomForestRegressor(150, **settings).fit(calls, outcome)
    assert abs(ours.oob_score_ - theirs.oob_score_) < 0.02
    assert np.allclose(ours.feature_importances_, theirs.feature_importances_, atol=0.02)


def test_whole_weights_act_as_repeated_rows_where_no_splits_tie():
    calls, outcome = calls_and_outcome()
    counts = np.random.default_rng(0).integers(0, 4, 600)
    model = BoostingRegressor(10, max_leaf_nodes=3)
    weighted = model.fit(calls, outcome, counts / 2).predict(calls)
    repeated = model.fit(
        calls.repeat(counts, 0), outcome.repeat(counts), np.full(counts.sum(), 0.5)
    )
    assert np.allclose(weighted, repeated.predict(calls))


@pytest.mark.parametrize("kind", KINDS)
def test_threads_and_the_input_type_change_nothing(kind):
    calls, outcome = calls_and_outcome()
    labels = np.digitize(outcome, [0.5, 2])
    one = kind(20, random_state=1).fit(calls, labels)
    two = kind(20, random_state=1, n_jobs=2).fit(calls.astype(float), labels)
    assert np.array_equal(one.feature_importances_, two.feature_importances_)
    assert np.array_equal(one.predict(calls), two.predict(calls))


def test_permuted_copies_play_no_part_in_prediction():
    calls, outcome = calls_and_outcome()
    plain, sandri = (
        ForestRegressor(8, importance=name, random_state=0).fit(calls, outcome)
        for name in ("gain", "sandri")
    )
    assert np.array_equal(plain.predict(calls), sandri.predict(calls))
    assert sandri.importances_.sum() < 0.8 * plain.importances_.sum()


def test_nan_stands_for_the_mean_and_negative_calls_are_numbers():
    calls, outcome = calls_and_outcome()
    model = ForestRegressor(10, random_state=0)
    expected = model.fit(calls, outcome).predict(calls)
    assert np.array_equal(model.fit(calls - 1, outcome).predict(calls - 1), expected)
    gaps = np.where(np.random.default_rng(0).random(calls.shape) < 0.1, np.nan, calls)
    gaps[:, -1] = np.nan
    filled = np.ma.masked_invalid(gaps).mean(axis=0).filled(0)
    filled = np.where(np.isnan(gaps), filled, gaps)
    expected = model.fit(filled, outcome).predict(filled)
    assert np.array_equal(model.fit(gaps, outcome).predict(gaps), expected)


@pytest.mark.parametrize(
    "fault", [{"max_bins": 256}, {"max_features": 1.5}, {"n_estimators": 0}, {"importance": "gini"}]
)
def test_faulty_parameters_are_named(fault):
    with pytest.raises(InputError, match=f"{next(iter(fault))} is .* but must be"):
        ForestRegressor(**fault).fit(*calls_and_outcome())


def test_masked_calls_are_missing():
    random = np.random.default_rng(0)
    calls, mask = random.integers(3, size=(80, 4), dtype=np.int8), random.random((80, 4)) < 0.2
    forms = np.ma.array(calls, mask=mask), np.where(mask, np.nan, calls)
    model = ForestRegressor(n_estimators=3, random_state=0)
    masked, gappy = (model.fit(form, calls[:, 0]).predict(form) for form in forms)
    assert np.array_equal(masked, gappy)
