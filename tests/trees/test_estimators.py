import numpy as np
import pytest
from sklearn.ensemble import (
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.utils.class_weight import compute_sample_weight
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


@pytest.mark.parametrize(("patience", "tol"), [(1, 0), (4, 1e-4), (10, 0.01)])
@pytest.mark.parametrize("classes", [False, True])
def test_boosting_stops_where_scikit_learn_does(classes, patience, tol):
    calls, outcome = calls_and_outcome()
    outcome = outcome > 1 if classes else outcome
    weights = np.random.default_rng(0).uniform(0.5, 2, 600)
    settings = {"n_iter_no_change": patience, "tol": tol, "validation_fraction": 0.25}
    settings |= {"max_leaf_nodes": 3, "max_depth": None, "min_samples_leaf": 20, "random_state": 3}
    ours, theirs = (
        kind(n_estimators=400, **settings).fit(calls, outcome, weights)
        for kind in (
            (BoostingClassifier, GradientBoostingClassifier)
            if classes
            else (BoostingRegressor, GradientBoostingRegressor)
        )
    )
    assert patience < ours.n_estimators_ == theirs.n_estimators_ < 400
    scores = "decision_function" if classes else "predict"
    assert np.allclose(getattr(ours, scores)(calls), getattr(theirs, scores)(calls))
    assert np.allclose(ours.feature_importances_, theirs.feature_importances_)


@pytest.mark.parametrize("spread", [0, 1])
def test_leaves_keep_their_share_of_the_weight_as_in_scikit_learn(spread):
    calls, outcome = calls_and_outcome()
    weights = np.random.default_rng(0).lognormal(0, spread, 600)
    settings = {"max_leaf_nodes": 3, "max_depth": None, "min_weight_fraction_leaf": 0.2}
    ours = BoostingRegressor(5, **settings).fit(calls, outcome, weights)
    theirs = GradientBoostingRegressor(n_estimators=5, **settings).fit(calls, outcome, weights)
    assert ours.trees_[0].nodes["weight"].min() >= 0.2 * weights.sum()
    assert np.allclose(ours.predict(calls), theirs.predict(calls))


def test_each_class_stops_by_itself_on_any_number_of_threads():
    calls, outcome = calls_and_outcome()
    labels = np.digitize(outcome, [0.5, 2])
    one, two = (
        BoostingClassifier(500, n_iter_no_change=5, n_jobs=jobs, random_state=0).fit(calls, labels)
        for jobs in (1, 2)
    )
    lengths = [len(trees) for trees in one.trees_]
    assert min(lengths) < max(lengths) == one.n_estimators_ < 500
    assert np.array_equal(one.predict_proba(calls), two.predict_proba(calls))


def test_early_stopping_with_nothing_to_learn_or_to_hold_out():
    calls, _ = calls_and_outcome()
    flat = BoostingRegressor(n_iter_no_change=2).fit(calls, np.ones(600))
    assert flat.n_estimators_ == 0
    assert np.allclose(flat.predict(calls), 1)
    with pytest.raises(InputError, match=r"cannot hold out 0\.1 of 600"):
        BoostingClassifier(n_iter_no_change=2).fit(calls, np.arange(600) == 0)


@pytest.mark.parametrize("wanted", ["balanced", {"case": 3}, {"case": 0.5, "control": 2}])
def test_class_weights_in_boosting_are_sample_weights(wanted):
    calls, outcome = calls_and_outcome()
    labels = np.where(outcome > 2, "case", "control")
    by_class = BoostingClassifier(10, class_weight=wanted, random_state=0).fit(calls, labels)
    by_sample = BoostingClassifier(10, random_state=0)
    by_sample.fit(calls, labels, compute_sample_weight(wanted, labels))
    assert np.allclose(by_class.predict_proba(calls), by_sample.predict_proba(calls))


def test_a_balanced_forest_favours_the_rare_class_as_scikit_learn_does():
    calls, outcome = calls_and_outcome()
    labels = outcome > np.quantile(outcome, 0.85)
    plain, ours, theirs = (
        kind(100, class_weight=wanted, random_state=0)
        .fit(calls[:400], labels[:400])
        .predict_proba(calls[400:])[:, 1]
        .mean()
        for kind, wanted in (
            (ForestClassifier, None),
            (ForestClassifier, "balanced"),
            (RandomForestClassifier, "balanced"),
        )
    )
    assert abs(ours - theirs) < (ours - plain) / 3


@pytest.mark.parametrize("kind", [ForestClassifier, BoostingClassifier])
def test_a_class_without_weight_is_never_predicted(kind):
    calls, outcome = calls_and_outcome()
    labels = np.digitize(outcome, [0.5, 2])
    by_class = kind(10, class_weight={1: 0}).fit(calls, labels)
    by_sample = kind(10, class_weight="balanced").fit(calls, labels, labels != 1)
    assert set(by_class.predict(calls)) == set(by_sample.predict(calls)) == {0, 2}


@pytest.mark.parametrize("wanted", ["even", {True: -1}, {"yes": 2}, {True: 0, False: 0}])
def test_faulty_class_weights_are_refused(wanted):
    calls, outcome = calls_and_outcome()
    with pytest.raises(InputError, match="class_weight"):
        ForestClassifier(class_weight=wanted).fit(calls, outcome > 1)


def test_masked_calls_are_missing():
    random = np.random.default_rng(0)
    calls, mask = random.integers(3, size=(80, 4), dtype=np.int8), random.random((80, 4)) < 0.2
    forms = np.ma.array(calls, mask=mask), np.where(mask, np.nan, calls)
    model = ForestRegressor(n_estimators=3, random_state=0)
    masked, gappy = (model.fit(form, calls[:, 0]).predict(form) for form in forms)
    assert np.array_equal(masked, gappy)
