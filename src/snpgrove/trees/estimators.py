"""The tree engine as scikit-learn estimators. docs/estimators.md describes their parameters."""

from abc import ABC, abstractmethod
from dataclasses import replace
from functools import partial
from math import ceil, isqrt, log2
from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy.special import expit, log_expit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from snpgrove.errors import InputError
from snpgrove.execution.resources import available_threads
from snpgrove.execution.runner import Runner
from snpgrove.numerics.arrays import Array, Floats
from snpgrove.trees.binning import MAX_BINS, Binned, bin_columns, encode
from snpgrove.trees.boosting import BoostingFit, BoostingSettings, fit_boosting
from snpgrove.trees.descent import summed_predictions
from snpgrove.trees.estimator_checks import check_parameters, checked_weights
from snpgrove.trees.forest import ForestSettings, class_shares, fit_forest

_ARRAYS: dict[str, Any] = {"dtype": [np.float32, np.int8], "ensure_all_finite": "allow-nan"}


class _Ensemble(BaseEstimator, ABC):
    """Checks and bins the input."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to (samples, features) int8 calls or floats. NaN stands for the feature's mean."""
        check_parameters(self.get_params())
        X, y = validate_data(self, _unmasked(X), y, y_numeric=not is_classifier(self), **_ARRAYS)
        weights = checked_weights(sample_weight, len(y))
        if is_classifier(self):
            check_classification_targets(y)
            self.classes_, y = np.unique(y, return_inverse=True)
            if len(self.classes_) == 1:
                raise InputError("y has only one class, and a classifier needs two or more.")
        jobs = self.n_jobs or 1
        runner = Runner(jobs if jobs > 0 else max(1, available_threads() + 1 + jobs))
        X = X if weights.all() else X[weights > 0]
        self._means = _feature_means(X)
        binned = bin_columns(_filled(X, self._means).T, self.max_bins, runner=runner)
        self._edges = binned.edges[:, : binned.sizes.max()].copy()
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        gains = self._fit_bins(binned, y, weights, seed, runner)
        self.feature_importances_ = gains / (gains.sum() or 1)
        return self

    @abstractmethod
    def _fit_bins(
        self, binned: Binned, y: Array, weights: Floats, seed: int, runner: Runner
    ) -> Floats:
        """Fit to the samples that have weight, which alone are binned; return features' gains."""

    def _tree_settings(self, samples: int) -> dict[str, Any]:
        def count(size: float) -> int:
            return int(size) if isinstance(size, Integral) else ceil(size * samples)

        return {
            "n_trees": self.n_estimators,
            "min_node_size": max(1, count(self.min_samples_split) - 1),
            "min_leaf_size": count(self.min_samples_leaf),
            "max_depth": self.max_depth,
            "keep_trees": True,
        }

    def _codes(self, X: Any) -> Array:
        check_is_fitted(self)
        X = validate_data(self, _unmasked(X), reset=False, **_ARRAYS)
        return encode(_filled(X, self._means).T, self._edges)


def _unmasked(X: Any) -> Any:
    """scikit-learn would drop a mask, and use the values under it."""
    return np.ma.filled(X.astype(np.float32), np.nan) if np.ma.isMaskedArray(X) else X


def _feature_means(X: Array) -> Floats:
    means = X.mean(axis=0, dtype=np.float32)
    gaps = X[:, np.isnan(means)]
    means[np.isnan(means)] = np.nansum(gaps, axis=0) / np.maximum(np.isfinite(gaps).sum(axis=0), 1)
    return means


def _filled(X: Array, means: Floats) -> Array:
    return np.where(np.isnan(X), means, X) if X.dtype != np.int8 and np.isnan(X.min()) else X


class _Forest(_Ensemble):
    def __init__(
        self,
        n_estimators: int = 100,
        *,
        max_features: float | str | None = "auto",
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        max_depth: int | None = None,
        max_leaf_nodes: int | None = None,
        max_bins: int = MAX_BINS,
        importance: str = "gain",
        oob_score: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_features = max_features
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.max_depth = max_depth
        self.max_leaf_nodes = max_leaf_nodes
        self.max_bins = max_bins
        self.importance = importance
        self.oob_score = oob_score
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _mtry(self) -> int:
        share, features = self.max_features, self.n_features_in_
        if share == "auto":
            share = "sqrt" if is_classifier(self) else None
        if share is None or isinstance(share, str):
            return {None: features, "sqrt": isqrt(features), "log2": int(log2(features))}[
                share
            ] or 1
        return int(share) if isinstance(share, Integral) else max(1, int(share * features))

    def _fit_bins(
        self, binned: Binned, y: Array, weights: Floats, seed: int, runner: Runner
    ) -> Floats:
        used, classes = weights > 0, len(self.classes_) if is_classifier(self) else 0
        settings = ForestSettings(
            mtry=self._mtry(),
            max_leaves=self.max_leaf_nodes,
            importance=self.importance,
            count_copies=False,
            **self._tree_settings(len(y)),
        )
        grow = partial(
            fit_forest,
            binned,
            y[used],
            seed=seed,
            classes=classes,
            weights=weights[used],
            runner=runner,
        )
        fit = grow(settings)
        self.importances_ = fit.importance
        if self.importance == "sandri":  # trees that split on permuted copies cannot predict
            fit = grow(replace(settings, importance="gain"))
        assert fit.trees is not None
        self.trees_ = fit.trees
        if self.oob_score:
            predictions = np.full((len(y), *fit.oob_prediction.shape[1:]), np.nan)
            predictions[used] = fit.oob_prediction
            self._score_out_of_bag(y, predictions)
        return fit.gain

    def _score_out_of_bag(self, y: Array, predictions: Floats) -> None:
        if is_classifier(self):
            seen = ~np.isnan(predictions[:, 0])
            self.oob_decision_function_ = predictions
            self.oob_score_ = accuracy_score(y[seen], predictions[seen].argmax(axis=1))
        else:
            seen = ~np.isnan(predictions)
            self.oob_prediction_ = predictions
            self.oob_score_ = r2_score(y[seen], predictions[seen])

    def _mean_leaves(self, X: Any) -> Floats:
        codes = self._codes(X)
        return summed_predictions(self.trees_, codes) / len(self.trees_)


class ForestRegressor(RegressorMixin, _Forest):
    """A random forest for a quantitative outcome, with scikit-learn's parameters."""

    def predict(self, X: Any) -> Floats:
        return self._mean_leaves(X)[:, 0]


class ForestClassifier(ClassifierMixin, _Forest):
    """A random forest for two or more classes, with scikit-learn's parameters."""

    def predict_proba(self, X: Any) -> Floats:
        return class_shares(self._mean_leaves(X))

    def predict(self, X: Any) -> Array:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]


class _Boosting(_Ensemble):
    def __init__(
        self,
        n_estimators: int = 100,
        *,
        learning_rate: float = 0.1,
        subsample: float = 1.0,
        max_leaf_nodes: int | None = 8,
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        max_bins: int = MAX_BINS,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.subsample = subsample
        self.max_leaf_nodes = max_leaf_nodes
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.max_bins = max_bins
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _fit_bins(
        self, binned: Binned, y: Array, weights: Floats, seed: int, runner: Runner
    ) -> Floats:
        settings = BoostingSettings(
            shrinkage=self.learning_rate,
            splits=(self.max_leaf_nodes or len(y)) - 1,
            bag_fraction=self.subsample,
            loss="bernoulli" if is_classifier(self) else "gaussian",
            **self._tree_settings(len(y)),
        )
        used = weights > 0
        outcomes = [y[used]]
        if is_classifier(self) and len(self.classes_) > 2:
            outcomes = [y[used] == label for label in range(len(self.classes_))]
        shared = binned, settings, seed, weights[used]
        fits = list(runner.map(_boost_outcome, shared, outcomes, label="Boosting"))
        self.trees_ = [fit.trees for fit in fits if fit.trees is not None]
        self.baselines_ = np.array([fit.baseline for fit in fits])
        self.importances_ = np.sum([fit.importance for fit in fits], axis=0)
        return self.importances_

    def _scores(self, X: Any) -> Floats:
        codes = self._codes(X)
        return self.baselines_ + np.hstack([summed_predictions(one, codes) for one in self.trees_])


def _boost_outcome(shared: tuple[Binned, BoostingSettings, int, Floats], y: Array) -> BoostingFit:
    binned, settings, seed, weights = shared
    return fit_boosting(binned, y, settings, seed, weights=weights)


class BoostingRegressor(RegressorMixin, _Boosting):
    """Gradient boosting of squared error, with scikit-learn's parameters."""

    def predict(self, X: Any) -> Floats:
        return self._scores(X)[:, 0]


class BoostingClassifier(ClassifierMixin, _Boosting):
    """Gradient boosting of log loss. With three or more classes, each is set against the rest."""

    def decision_function(self, X: Any) -> Floats:
        scores = self._scores(X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict_proba(self, X: Any) -> Floats:
        scores = self._scores(X)
        if scores.shape[1] == 1:
            return class_shares(expit(scores))
        return softmax(log_expit(scores), axis=1)

    def predict(self, X: Any) -> Array:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]
