"""One replicate: embed SNPs, then score every variant by every method."""

from dataclasses import replace

import numpy as np

from snpgrove.execution.runner import Runner
from snpgrove.genotypes.source import ArraySource
from snpgrove.importance.pseudocovariates import corrected_scores, draw_pseudocovariates
from snpgrove.linkage.correlation import CentredSource
from snpgrove.linkage.subsets import Subsets, build_subsets
from snpgrove.numerics.arrays import Array, Floats, Indices, Mask, random_stream
from snpgrove.option_checks import check_options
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
WITH_SUBSETS = ("RF Gini + subsets", "RF MDA + subsets", "GBM + subsets")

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
    calls, places = calls[map_order], np.argsort(map_order)
    scores = _whole_scores(calls, embedding.is_case, rng)
    subsets = _published_subsets(calls, region.k, rng)
    if experiment == "dense":
        scores |= _one_subset_scores(calls, embedding.is_case, subsets, places[: len(CELLS)], rng)
    else:
        scores |= _subset_scores(calls, embedding.is_case, subsets, rng)
    return {method: values[places] for method, values in scores.items()}


def _null_design(region: Region, rng: np.random.Generator) -> Embedding:
    """Anchors are dealt afresh, so that no cell is tied to one anchor's LD."""
    anchors = rng.permutation(region.anchors)
    return null_embedding(region.calls[anchors], anchors, CELLS, rng)


def _whole_scores(calls: Array, is_case: Mask, rng: np.random.Generator) -> Scores:
    gini, accuracy = forest_importances(calls, is_case, WHOLE_FOREST, rng)
    whole = {"RF Gini": gini, "RF MDA": accuracy, "GBM": boosting_importances(calls, is_case, rng)}
    trend = len(is_case) * np.corrcoef(calls, is_case)[-1, :-1] ** 2
    return whole | {"Trend test": trend}


def _published_subsets(calls: Array, k: int, rng: np.random.Generator) -> Subsets:
    variants = np.arange(len(calls))
    options = replace(PAPER, subsets=k, seed=int(rng.integers(2**31)))
    source = CentredSource(ArraySource(calls))
    return build_subsets(source, variants, np.zeros_like(variants), options, Runner())


def _one_subset_scores(
    calls: Array, is_case: Mask, subsets: Subsets, wanted: Indices, rng: np.random.Generator
) -> Scores:
    """Each wanted SNP's importance in a random one of its subsets, where k is too large for all."""
    values = np.full((3, len(calls)), np.nan)
    for subset in rng.permutation(subsets.n_subsets):
        members = subsets.members(subset)
        is_new = np.isin(members, wanted) & np.isnan(values[0, members])
        if is_new.any():
            values[:, members[is_new]] = _fit_subset(calls[members], is_case, rng)[:, is_new]
    return dict(zip(WITH_SUBSETS, values, strict=True))


def _fit_subset(calls: Array, is_case: Mask, rng: np.random.Generator) -> Floats:
    """A row for each method in WITH_SUBSETS."""
    gini, accuracy = forest_importances(calls, is_case, SUBSET_FOREST, rng)
    return np.array([gini, accuracy, boosting_importances(calls, is_case, rng)])


def _subset_scores(
    calls: Array, is_case: Mask, subsets: Subsets, rng: np.random.Generator
) -> Scores:
    totals, null = np.zeros((4, len(calls))), []
    for subset in range(subsets.n_subsets):
        members = subsets.members(subset)
        padded = np.vstack([calls[members], draw_pseudocovariates(len(is_case), rng)])
        real, pseudo = np.split(boosting_importances(padded, is_case, rng), [len(members)])
        null.append(pseudo)
        totals[:, members] += [*_fit_subset(calls[members], is_case, rng), real]
    *means, beside_null = totals / subsets.times_held
    return dict(zip(WITH_SUBSETS, means, strict=True)) | {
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
