"""End boosting when it no longer helps on held-out samples, by scikit-learn's rule."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from snpgrove.numerics.arrays import Array, Floats, Indices
from snpgrove.trees.binning import Binned
from snpgrove.trees.boosting import BoostingFit, BoostingSettings, mean_deviance, start_boosting
from snpgrove.trees.descent import branches, find_leaves
from snpgrove.trees.layout import Trees


@dataclass(frozen=True)
class Stopping:
    """The last tree is the first to beat none of the `patience` before it by `tolerance`."""

    training: Indices
    held_out: Indices
    patience: int
    tolerance: float  # in mean deviance

    def is_due(self, deviances: list[float]) -> bool:
        earlier = deviances[-1 - self.patience : -1]
        return len(earlier) == self.patience and deviances[-1] + self.tolerance >= max(earlier)


def boost_until_stalled(
    binned: Binned,
    outcome: Array,
    settings: BoostingSettings,
    seed: int,
    weights: Floats,
    stopping: Stopping,
) -> BoostingFit:
    """Like `fit_boosting` on the training samples. The trees are kept, and have no slopes."""
    training, held_out = stopping.training, stopping.held_out
    seen = replace(binned, codes=binned.codes.take(training, axis=1))
    boosting = start_boosting(seen, outcome[training], settings, seed, weights[training])
    codes, truth = binned.codes.take(held_out, axis=1), outcome[held_out]
    scores, deviances, grown = np.full(len(truth), boosting.baseline), [], []

    def all_steps() -> Iterator[Floats]:
        for group, _ in boosting.groups:
            grown.append(group)
            everyone = np.ones((len(group), len(truth)), bool)
            yield from group.values[find_leaves(branches(group), group.starts, codes, everyone), 0]

    for steps in all_steps():
        scores += steps
        deviances.append(mean_deviance(truth, weights[held_out], scores, settings.loss))
        if stopping.is_due(deviances):
            break
    whole = Trees.joined(grown)
    starts = whole.starts[: len(deviances) + 1]
    trees = Trees(whole.nodes[: starts[-1]], whole.values[: starts[-1]], starts)
    return BoostingFit(trees.gains(len(codes)), len(trees), None, trees, boosting.baseline)
