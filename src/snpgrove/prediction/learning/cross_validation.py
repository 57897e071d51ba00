"""One outcome's fits: one without each fold, and one of all samples that becomes the model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from snpgrove.execution.runner import Runner
from snpgrove.numerics.arrays import Floats, Indices
from snpgrove.prediction.applying import Inputs
from snpgrove.prediction.learning.lessons import Lesson, Stages
from snpgrove.prediction.learning.ridges import fit_kernel, fit_placement, fit_ridge
from snpgrove.prediction.learning.sparse_effects import fit_sparse
from snpgrove.prediction.learning.stacking import HeldOut, fit_blend
from snpgrove.prediction.learning.tree_methods import fit_trees
from snpgrove.prediction.learning.working_set import WorkingSet
from snpgrove.prediction.parts import Placement, Score

METHODS = ["sparse", "ridge", "kernel", "boosting", "forest"]
OURS = "snpgrove"
COMPARED = {OURS: METHODS, "GBLUP": ["ridge"], "covariates": []}
BYTES_PER_SAMPLE = 20_000  # that a fit needs


@dataclass(frozen=True)
class Problem:
    working: WorkingSet
    inputs: Inputs
    values: Floats
    weights: Floats
    binary: bool
    folds: Indices
    picks: Sequence[Indices]  # of each fold's fit, and last of the whole one
    seed: int


@dataclass(frozen=True)
class Solved:
    score: Score
    placement: Placement
    weights: dict[str, float]  # of the methods
    held_out: dict[str, Floats]  # the scores of each of COMPARED


@dataclass(frozen=True)
class _Learnt:
    fixed: Stages
    methods: dict[str, Stages]
    placement: Placement
    distances: Floats  # of the held-out samples from the axes


def solve(problem: Problem, runner: Runner) -> Solved:
    numbers, size = range(len(problem.picks)), BYTES_PER_SAMPLE * len(problem.values)
    *fits, whole = runner.map(_learn, problem, numbers, label="Training", task_bytes=size)
    order = np.argsort(np.argsort(problem.folds, kind="stable"))
    held_out = HeldOut(
        problem.values,
        problem.weights,
        problem.binary,
        np.hstack([fit.fixed.held_out[0] for fit in fits])[order],
        {
            name: np.hstack([fit.methods[name].held_out for fit in fits])[:, order]
            for name in METHODS
        },
    )
    has_covariates = bool(len(problem.inputs.covariates))
    blend = fit_blend(held_out, METHODS, problem.folds >= 0, has_covariates=has_covariates)
    score = whole.fixed.scores[0] * blend.fixed
    for name, stage in blend.stages.items():
        score += whole.methods[name].scores[stage] * blend.weights[name]
    usual, far = np.nanquantile(np.hstack([fit.distances for fit in fits]), [0.5, 0.99])
    return Solved(
        replace(score, intercept=score.intercept + blend.intercept),
        replace(whole.placement, usual=float(usual), spread=max(float(far - usual), 1e-6)),
        blend.weights,
        {
            model: _honest_scores(held_out, names, problem.folds, has_covariates)
            for model, names in COMPARED.items()
        },
    )


def _honest_scores(
    held_out: HeldOut, names: list[str], folds: Indices, has_covariates: bool
) -> Floats:
    """Each fold's scores, by a blend that the other folds chose."""
    scores = np.empty(len(folds))
    for fold in range(folds.max() + 1):
        blend = fit_blend(held_out, names, folds != fold, has_covariates=has_covariates)
        scores[folds == fold] = blend.scores(held_out)[folds == fold]
    return scores


def _learn(problem: Problem, number: int) -> _Learnt:
    weights = problem.weights * (problem.folds != number)
    known = np.where(weights > 0, problem.values, 0)
    lesson = Lesson(
        problem.working, problem.inputs, known, weights, problem.picks[number], problem.seed, number
    )
    coefficients = lesson.fixed.coefficients(known)
    fitted = coefficients @ lesson.fixed.design[:, lesson.is_held_out]
    fixed = Stages(fitted[None], [lesson.linear(coefficients)])
    sparse = fit_sparse(lesson)
    placement, coordinates = fit_placement(lesson)
    found = [sparse, fit_ridge(lesson), fit_kernel(lesson, coordinates)]
    found += fit_trees(lesson, sparse.scores[0].slopes)
    distances: Floats = np.empty(0)
    if lesson.is_held_out.any():
        found = [replace(stages, scores=[]) for stages in found]
        distances = lesson.held_out_inputs.variants.place(placement)[1]
    return _Learnt(fixed, dict(zip(METHODS, found, strict=True)), placement, distances)
