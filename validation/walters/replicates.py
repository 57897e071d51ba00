"""One replicate: embed SNPs, then score every variant by every method."""

from dataclasses import replace

import numpy as np

from snpgrove.arrays import Array, Floats, Mask, random_stream
from snpgrove.execution.runner import Runner
from snpgrove.io.source import ArraySource
from snpgrove.linkage.correlation import CentredSource
from snpgrove.linkage.subsets import build_subsets
from snpgrove.option_checks import check_options
from snpgrove.scan.pseudocovariates import corrected_scores, draw_pseudocovariates
from snpgrove.simulate.walters import Embedding, functional_embedding, null_embedding
from snpgrove.trees.binning import bin_columns
from snpgrove.trees.boosting import BoostingSettings, fit_boosting
from snpgrove.trees.forest import ForestSettings, fit_forest
from validation.walters.region import CELLS, N_SAMPLES, SEED, Region, minor_frequencies

PAPER = check_options(preset="walters2012")
BOOSTING = BoostingSettings(
    PAPER.trees, PAPER.shrinkage, PAPER.splits, PAPER.bag_fraction, loss="bernoulli"
)
# The paper grows 5,000 trees in every forest.
WHOLE_FOREST, SUBSET_FOREST = 1000, 50

Scores = dict[str, Array]  # by method: the simulated SNPs in their design's order, then the real


def run_replicate(region: Region, experiment: str, number: int) -> Scores:
    rng = random_stream(SEED, experiment, number)
    if experiment == "functional":
        embedding = functional_embedding(N_SAMPLES, region.places, rng)
    else:
        embedding = _null_design(region, rng)
    calls = np.vstack([embedding.calls, region.calls])
    map_order = np.argsort(
        np.append(embedding.after + 0.5, np.arange(len(region.calls))), stable=True
    )
    scores = _whole_scores(calls[map_order], embedding.is_case, rng)
    if experiment != "dense":  # where k, and so the cost of subsets, is seven times as large
        scores |= _subset_scores(calls[map_order], embedding.is_case, region.k, rng)
    return {method: values[np.argsort(map_order)] for method, values in scores.items()}


def _null_design(region: Region, rng: np.random.Generator) -> Embedding:
    """Anchors are dealt afresh, so that no cell is tied to one anchor's LD."""
    anchors = rng.permutation(region.anchors)
    return null_embedding(region.calls[anchors], anchors, CELLS, rng)


def _whole_scores(calls: Array, is_case: Mask, rng: np.random.Generator) -> Scores:
    gini, accuracy = forest_importances(calls, is_case, WHOLE_FOREST, rng)
    whole = {"RF Gini": gini, "RF MDA": accuracy, "GBM": boosting_importances(calls, is_case, rng)}
    trend = len(is_case) * np.corrcoef(calls, is_case)[-1, :-1] ** 2
    return whole | {"Trend test": trend}


def _subset_scores(calls: Array, is_case: Mask, k: int, rng: np.random.Generator) -> Scores:
    variants = np.arange(len(calls))
    options = replace(PAPER, subsets=k, seed=int(rng.integers(2**31)))
    source = CentredSource(ArraySource(calls))
    subsets = build_subsets(source, variants, np.zeros_like(variants), options, Runner())
    totals, null = np.zeros((4, len(calls))), []
    for subset in range(subsets.n_subsets):
        members = subsets.members(subset)
        padded = np.vstack([calls[members], draw_pseudocovariates(len(is_case), rng)])
        real, pseudo = np.split(boosting_importances(padded, is_case, rng), [len(members)])
        null.append(pseudo)
        totals[:, members] += [
            *forest_importances(calls[members], is_case, SUBSET_FOREST, rng),
            boosting_importances(calls[members], is_case, rng),
            real,
        ]
    gini, accuracy, boosted, beside_null = totals / subsets.times_held
    return {
        "RF Gini + subsets": gini,
        "RF MDA + subsets": accuracy,
        "GBM + subsets": boosted,
        "GBM beside PCVs": beside_null,
        "GBM + PCVs": corrected_scores(beside_null, minor_frequencies(calls), np.array(null)),
        "subsets": subsets.times_held,
    }


def boosting_importances(calls: Array, is_case: Mask, rng: np.random.Generator) -> Floats:
    return fit_boosting(
        bin_columns(calls, 3), is_case, BOOSTING, int(rng.integers(2**31))
    ).importance


def forest_importances(
    calls: Array, is_case: Mask, n_trees: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Gini importance and the unscaled mean decrease in accuracy, from one forest.

    The paper's class weights are the observed shares, which weigh every sample alike.
    """
    settings = ForestSettings(n_trees, mtry=max(len(calls) // 10, 1), importance="permutation")
    fit = fit_forest(bin_columns(calls, 3), is_case, settings, int(rng.integers(2**31)), classes=2)
    return fit.gain, fit.importance
