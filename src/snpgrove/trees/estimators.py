"""The tree engine as scikit-learn estimators. docs/estimators.md describes their parameters."""

from abc import ABC, abstractmethod
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from math import ceil, isqrt, log2
from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy.special import expit, log_expit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.metrics import accuracy_score, r2_score
from sklearn.model_selection import train_test_split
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
from snpgrove.trees.estimator_checks import check_parameters, checked_class_weights, checked_weights
from snpgrove.trees.forest import ForestSettings, class_shares, fit_forest
from snpgrove.trees.stopping import Stopping, boost_until_stalled

_ARRAYS: dict[str, Any] = {"dtype": [np.float32, np.int8], "ensure_all_finite": "allow-nan"}


@dataclass(repr=False, eq=False)
class _Ensemble(BaseEstimator, ABC):
    """Checks and bins the input."""

    n_estimators: int = 100
    _: KW_ONLY
    min_samples_split: float = 2
    min_samples_leaf: float = 1
    max_depth: int | None = None
    max_bins: int = MAX_BINS
    n_jobs: int | None = None
    random_state: Any = None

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
            self._class_weights = checked_class_weights(
                self.class_weight, self.classes_, y, weights
            )
            weights = weights * (self._class_weights[y] > 0)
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


@dataclass(repr=False, eq=False, kw_only=True)
class _Forest(_Ensemble):
    max_features: float | str | None = "auto"
    max_leaf_nodes: int | None = None
    importance: str = "gain"
    oob_score: bool = False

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
        if classes and self.class_weight is not None:
            # As weights within a tree they would do little, since full trees have pure leaves.
            settings = replace(settings, class_chances=tuple(self._class_weights))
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


@dataclass(repr=False, eq=False, kw_only=True)
class ForestClassifier(ClassifierMixin, _Forest):
    """A random forest for two or more classes, with scikit-learn's parameters."""

    class_weight: dict[Any, float] | str | None = None

    def predict_proba(self, X: Any) -> Floats:
        return class_shares(self._mean_leaves(X))

    def predict(self, X: Any) -> Array:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]


@dataclass(repr=False, eq=False, kw_only=True)
class _Boosting(_Ensemble):
    learning_rate: float = 0.1
    subsample: float = 1.0
    max_leaf_nodes: int | None = 8
    min_weight_fraction_leaf: float = 0.0
    n_iter_no_change: int | None = None
    validation_fraction: float = 0.1
    tol: float = 1e-4

    def _fit_bins(
        self, binned: Binned, y: Array, weights: Floats, seed: int, runner: Runner
    ) -> Floats:
        used = weights > 0
        stopping, outcomes = self._stopping(y[used]), [y[used]]
        settings = BoostingSettings(
            shrinkage=self.learning_rate,
            splits=(self.max_leaf_nodes or len(y)) - 1,
            bag_fraction=self.subsample,
            min_leaf_share=self.min_weight_fraction_leaf,
            loss="bernoulli" if is_classifier(self) else "gaussian",
            **self._tree_settings(len(stopping.training if stopping else y)),
        )
        if is_classifier(self):
            weights = weights * self._class_weights[y]
            if len(self.classes_) > 2:
                outcomes = [y[used] == label for label in range(len(self.classes_))]
        shared = binned, settings, seed, weights[used], stopping
        fits = list(runner.map(_boost_outcome, shared, outcomes, label="Boosting"))
        self.n_estimators_ = max(fit.n_trees for fit in fits)
        self.trees_ = [fit.trees for fit in fits if fit.trees is not None]
        self.baselines_ = np.array([fit.baseline for fit in fits])
        self.importances_ = np.sum([fit.importance for fit in fits], axis=0)
        return self.importances_

    def _stopping(self, y: Array) -> Stopping | None:
        if self.n_iter_no_change is None:
            return None
        try:
            training, held_out = train_test_split(
                np.arange(len(y)),
                test_size=self.validation_fraction,
                stratify=y if is_classifier(self) else None,
                random_state=self.random_state,
            )
        except ValueError as error:
            raise InputError(
                f"Early stopping cannot hold out {self.validation_fraction} of {len(y)} samples. "
                f"Change validation_fraction, or set n_iter_no_change to None. {error}"
            ) from error
        return Stopping(training, held_out, int(self.n_iter_no_change), self.tol)

    def _scores(self, X: Any) -> Floats:
        codes = self._codes(X)
        return self.baselines_ + np.hstack([summed_predictions(one, codes) for one in self.trees_])


def _boost_outcome(
    shared: tuple[Binned, BoostingSettings, int, Floats, Stopping | None], y: Array
) -> BoostingFit:
    binned, settings, seed, weights, stopping = shared
    if stopping is None:
        return fit_boosting(binned, y, settings, seed, weights=weights)
    return boost_until_stalled(binned, y, settings, seed, weights, stopping)


class BoostingRegressor(RegressorMixin, _Boosting):
    """Gradient boosting of squared error, with scikit-learn's parameters."""

    def predict(self, X: Any) -> Floats:
        return self._scores(X)[:, 0]


@dataclass(repr=False, eq=False, kw_only=True)
class BoostingClassifier(ClassifierMixin, _Boosting):
    """Gradient boosting of log loss. With three or more classes, each is set against the rest."""

    class_weight: dict[Any, float] | str | None = None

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
