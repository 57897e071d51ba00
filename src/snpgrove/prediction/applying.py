"""A model's predictions for some samples."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import expit

from snpgrove.execution.runner import Runner
from snpgrove.numerics.arrays import Floats, Indices
from snpgrove.prediction.parts import LEAF, Products, Score, Waves
from snpgrove.prediction.predictor import Predictor
from snpgrove.prediction.tree_walks import tree_sums
from snpgrove.prediction.variant_sums import Aligned, steady_product

LEAST_AVAILABLE = 0.25  # of the model; with less, a prediction would be little but the mean
# An outsider is this many times as far beyond the usual distance as the 99th percentile is.
OUTSIDE = 1.5
VARIANTS_PER_TASK = 4096
SAMPLES_AT_ONCE = 4096
SAMPLES_IN_CACHE = 256  # the trees visit their inputs in no order


@dataclass(frozen=True)
class Inputs:
    """The samples to be scored."""

    covariates: Floats  # (columns, samples), centred, with NaN where missing
    variants: Aligned

    def runs(
        self, inputs: Indices, samples: int = SAMPLES_AT_ONCE
    ) -> Iterator[tuple[slice, Floats]]:
        """These sorted inputs, for successive runs of samples."""
        count = len(self.covariates)
        pieces = self.variants.values(inputs[inputs >= count] - count, samples)
        for number, piece in enumerate(pieces):
            run = slice(number * samples, (number + 1) * samples)
            yield run, np.vstack([self.covariates[inputs[inputs < count], run], piece])

    def for_trees(self, inputs: Indices, values: Floats) -> Floats:
        """A run of those inputs as the trees see it."""
        count = len(self.covariates)
        stand_ins = np.full(len(inputs), np.nan, np.float32)
        stand_ins[inputs >= count] = self.variants.stand_ins(inputs[inputs >= count] - count)
        return np.where(np.isnan(values), stand_ins[:, None], values)


@dataclass(frozen=True)
class Applied:
    scores: Floats  # (scores, samples)
    coordinates: Floats  # (axes, samples)
    available: Floats  # the share of the model that is called, over an average training sample's
    remoteness: Floats  # 0 for the usual training sample, and 1 at their 99th percentile


def apply_model(model: Predictor, inputs: Inputs, runner: Runner) -> Applied:
    slopes = np.array([score.slopes for score in model.scores])
    on_columns, on_variants = np.split(slopes, [model.n_columns], axis=1)
    starts = range(0, len(model.variants), VARIANTS_PER_TASK)
    shared = inputs.variants, on_variants, model.importance
    totals = sum(runner.map(_linear_share, shared, starts, label="Scoring"), np.zeros(1))
    scores = totals[:-1] + steady_product(on_columns, np.nan_to_num(inputs.covariates))
    coordinates, distances, called = inputs.variants.place(model.placement)
    for score, row in zip(model.scores, scores, strict=True):
        row += score.intercept + wave_sums(score.waves, coordinates)
        own, joint = renumbered(score), score.joint_inputs
        for run, values in inputs.runs(joint, SAMPLES_IN_CACHE):
            row[run] += tree_sums(own.trees, inputs.for_trees(joint, values))
            row[run] += steady_product(
                own.products.weights[None], deviations(own.products, values)
            )[0]
    # Fewer calls make a distance less sure.
    excess = (distances - model.placement.usual) * np.sqrt(called)
    available = np.minimum(totals[-1] / np.sum(model.importance * model.call_rates), 1)
    return Applied(scores, coordinates, available, excess / model.placement.spread)


def predicted_values(scores: Floats, classes: list[str]) -> Floats:
    """In the trait's units, or as the probability of each class."""
    if len(classes) < 2:
        return expit(scores) if classes else scores
    return expit(scores) / sum(expit(scores))


def prediction_columns(values: Floats, classes: list[str], prefix: str) -> dict[str, object]:
    """A categorical trait has its likeliest class, and then the probability of each."""
    if len(classes) < 2:
        return {prefix: values[0]}
    likeliest = np.where(np.isnan(values[0]), "NA", np.array(classes)[values.argmax(axis=0)])
    chances = {f"{prefix}_{label}": row for label, row in zip(classes, values, strict=True)}
    return {prefix: likeliest, **chances}


def predictions_table(model: Predictor, applied: Applied) -> pd.DataFrame:
    values = predicted_values(applied.scores, model.classes)
    values = np.where(applied.available < LEAST_AVAILABLE, np.nan, values)
    table = pd.DataFrame(prediction_columns(values, model.classes, "PREDICTION"))
    is_outside = np.where(applied.remoteness > OUTSIDE, "Y", "N")
    return table.assign(AVAILABLE=applied.available.round(4), OUTSIDE_ANCESTRY=is_outside)


def renumbered(score: Score) -> Score:
    """With its trees and products naming each input by its place among the joint inputs."""
    used, trees = score.joint_inputs, score.trees
    splits = np.where(trees.inputs == LEAF, LEAF, np.searchsorted(used, trees.inputs))
    return replace(
        score,
        products=replace(score.products, inputs=np.searchsorted(used, score.products.inputs)),
        trees=replace(trees, inputs=splits.astype(np.int32)),
    )


def deviations(products: Products, values: Floats) -> Floats:
    """(products, samples): each product less its centre, or 0 if an input is missing."""
    first, second = products.inputs.T
    rows = values[first] * values[second] - products.centres[:, None]
    return np.where(np.isnan(rows), np.float32(0), rows)


def wave_features(frequencies: Floats, coordinates: Floats) -> Floats:
    """The cosines, then the sines."""
    angles = steady_product(frequencies, coordinates)
    return np.vstack([np.cos(angles), np.sin(angles)])


def wave_sums(waves: Waves, coordinates: Floats) -> Floats:
    sums = np.zeros(coordinates.shape[1])
    for start in range(0, len(sums) * bool(waves.weights.size), SAMPLES_IN_CACHE):
        run = slice(start, start + SAMPLES_IN_CACHE)
        features = wave_features(waves.frequencies, coordinates[:, run])
        sums[run] = steady_product(waves.weights.reshape(1, -1), features)[0]
    return sums


def _linear_share(shared: tuple[Aligned, Floats, Floats], start: int) -> Floats:
    aligned, slopes, importance = shared
    variants = np.arange(start, min(start + VARIANTS_PER_TASK, len(importance)))
    return np.vstack(aligned.sums(variants, slopes[:, variants], importance[variants]))
