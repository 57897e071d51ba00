"""The number of independent tests that a cohort's variants amount to, given their LD.

Chance makes variants significant in clumps, so a test counts as the mean of 1 / S, where S is the
size of its clump when it is significant. Drawing null traits under that condition measures this at
any level from a few draws (Owen, Maximov and Chertkov 2019, Electron J Stat 13:231).
"""

from dataclasses import dataclass

import numpy as np

from snpgrove.association.combine import combined_log_p
from snpgrove.execution.runner import Runner
from snpgrove.genotypes.source import block_cells, blocks
from snpgrove.linkage.correlation import inverse_lengths
from snpgrove.null.local_model import LocalModel
from snpgrove.null.null_model import NullModel
from snpgrove.numerics.arrays import Array, Floats, Indices, Mask, evenly_spaced, random_stream
from snpgrove.numerics.chi_square import chi_square_from_log_p

# LD beyond a window is ignored, which errs towards too many tests.
LONGEST_WINDOW = 1024
# This share of the windows is measured, within these bounds.
MEASURED_SHARE = 0.1
FEWEST_WINDOWS, MOST_WINDOWS = 6, 96
# In a window: the variants that are made significant, and the null traits, each used for all.
ANCHORS, DRAWS = 32, 12
# The count is measured where the threshold is these multiples of Bonferroni's, and interpolated.
LOOSENINGS = np.array([1.0, 8.0, 256.0])


@dataclass(frozen=True)
class _Window:
    variants: Indices
    has_dominance: Mask


def effective_tests(
    null: NullModel, variants: Indices, has_dominance: Mask, alpha: float, runner: Runner
) -> float:
    """`alpha` over this count holds the family-wise error of P among these sorted variants.

    The count grows slowly as the level falls, since stronger chance hits come in smaller clumps.
    """
    windows = _plan_windows(null.design.groups.labels[variants])
    count = int(np.clip(MEASURED_SHARE * len(windows), FEWEST_WINDOWS, MOST_WINDOWS))
    chosen = [windows[place] for place in evenly_spaced(np.arange(len(windows)), count)]
    tasks = [_Window(variants[rows], has_dominance[rows]) for rows in chosen]
    levels = np.minimum(alpha / len(variants) * LOOSENINGS, 0.5)
    size = 32 * block_cells(null.design.n_samples) + 16 * ANCHORS * null.design.n_samples
    found = runner.map(_window_shares, (null, levels), tasks, label="Threshold", task_bytes=size)
    weights = np.array([len(rows) for rows in chosen]) / len(variants)
    counts = len(variants) * _upper_mean(np.array(list(found)), weights)
    solved = np.interp(np.log(alpha), np.log(counts * levels), np.log(counts))
    return float(np.clip(np.exp(solved), 1, len(variants)))


def _plan_windows(groups: Indices) -> list[Indices]:
    runs = np.split(np.arange(len(groups)), np.flatnonzero(np.diff(groups)) + 1)
    return [rows for run in runs for rows in np.array_split(run, -(-len(run) // LONGEST_WINDOW))]


def _upper_mean(shares: Floats, weights: Floats) -> Floats:
    """The windows' mean, plus its standard error, since too low a count gives false loci."""
    unmeasured, weights = max(1 - weights.sum(), 0), weights / weights.sum()
    mean = weights @ shares
    variance = weights @ (shares - mean) ** 2 / max(1 / (weights @ weights) - 1, 1)
    return mean + np.sqrt(unmeasured * variance)


def _window_shares(shared: tuple[NullModel, Floats], window: _Window) -> Floats:
    """At each level, the share of an independent test that a variant of the window is worth."""
    null, levels = shared
    model = null.local(null.design.groups.labels[window.variants[0]])
    # The stream is fixed, so that the threshold does not depend on --seed.
    stream = random_stream(0, "threshold", int(window.variants[0]))
    anchors = evenly_spaced(np.arange(len(window.variants)), ANCHORS)
    own = _planes(model, window.variants[anchors], window.has_dominance[anchors], 2)
    draws = stream.standard_normal((DRAWS, model.n_samples), np.float32)
    probes, n_codings = np.vstack([*own, draws]), 1 + int(window.has_dominance.any())
    pieces = [
        _planes(model, window.variants[rows], window.has_dominance[rows], n_codings) @ probes.T
        for rows in blocks(np.arange(len(window.variants)), model.n_samples)
    ]
    products = np.concatenate(pieces, axis=1).transpose(0, 2, 1)
    links = products[:, :-DRAWS].reshape(n_codings, 2, len(anchors), -1)
    field = _Field(links, products[:, -DRAWS:], anchors, window.has_dominance)
    chances = stream.random((3, len(anchors), DRAWS))
    return np.array([field.share(level, chances) for level in levels])


def whitened_codings(model: LocalModel, block: Array, count: int) -> Floats:
    """The first `count` of `model.codings`: inbred lines need only one, at half the cost."""
    codings = model.filled(block)[:count]
    model.whitener.apply(codings.reshape(-1, model.n_samples))
    return codings


def _planes(model: LocalModel, variants: Indices, has_dominance: Mask, n_codings: int) -> Floats:
    """Each variant's orthonormal columns, whose products with white noise are its null scores."""
    planes = whitened_codings(model, model.source.read(variants), n_codings)
    if model.noise.variances is not None:
        planes *= np.sqrt(model.noise.variances)
    planes[0] *= inverse_lengths(planes[0])[:, None]
    for second in planes[1:]:
        second -= np.vecdot(second, planes[0])[:, None] * planes[0]
        second *= (inverse_lengths(second) * has_dominance)[:, None]
    return planes


@dataclass(frozen=True)
class _Field:
    """A window's scores under null traits. The first axis is a variant's column."""

    links: Floats  # (columns, 2, anchors, variants): correlations with the anchors' columns
    scores: Floats  # (columns, draws, variants)
    anchors: Indices
    has_dominance: Mask

    def share(self, level: float, chances: Floats) -> float:
        """A variant with dominance has two tests, each at the stricter level that P implies."""
        log_level = np.log(level)
        stricter = 2 * log_level - combined_log_p(log_level, log_level, np.array(True))
        log_levels = np.where(self.has_dominance, stricter, log_level)
        limits = chi_square_from_log_p(log_levels).astype(np.float32), np.float32(-2 * stricter)
        own = log_levels[self.anchors, None]
        targets = self._targets(own + np.log1p(-chances[0]), chances[1], chances[2])
        squares = self._moved(targets) ** 2
        sizes = np.count_nonzero(squares[0] > limits[0], axis=2)
        if len(squares) > 1:
            is_outside = (squares[0] + squares[1] > limits[1]) & self.has_dominance
            sizes += np.count_nonzero(is_outside, axis=2)
        tests = (1 + self.has_dominance[self.anchors, None]) * np.exp(own - log_level)
        return float(np.mean(tests / np.maximum(sizes, 1)))

    def _targets(self, log_p: Floats, turns: Floats, coins: Floats) -> Floats:
        """(columns, anchors, draws): scores that give the trend or the genotypic test these p."""
        targets = self.scores[:, :, self.anchors].mT.copy()
        targets[0] = np.sqrt(chi_square_from_log_p(log_p))
        if len(targets) == 1:
            return targets
        circle = np.sqrt(-2 * log_p) * [np.cos(2 * np.pi * turns), np.sin(2 * np.pi * turns)]
        is_genotypic = self.has_dominance[self.anchors, None] & (coins < 0.5)
        return np.where(is_genotypic, circle.astype(np.float32), targets)

    def _moved(self, targets: Floats) -> Floats:
        """(columns, anchors, draws, variants): all scores, given that an anchor has its target."""
        shifts = (targets - self.scores[:, :, self.anchors].mT).transpose(1, 2, 0)
        return self.scores[:, None] + shifts @ self.links[:, : len(targets)].transpose(0, 2, 1, 3)
