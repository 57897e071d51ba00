"""Genotypes as the binned columns that the trees split on."""

from collections.abc import Iterable
from dataclasses import fields

import numpy as np

from snpgrove.ancestry.links import genotype_residuals
from snpgrove.association.screen import SPLITS
from snpgrove.genotypes.centring import centred
from snpgrove.importance.learner import Learner
from snpgrove.null.local_model import LocalModel
from snpgrove.numerics.arrays import Array, Floats, Indices
from snpgrove.trees.binning import Binned, bin_columns


def bin_genotypes(
    block: Array, learner: Learner, model: LocalModel, splits: Indices | None = None
) -> Binned:
    """Adjust and bin a block. With `splits`, a variant is coded as its best split before that."""
    options, bins = learner.options, learner.bins
    if options.adjust == "trait" or (model.whitener.only_centres and splits is None):
        is_complete = block.dtype == np.int8 and block.min() >= 0
        return bin_columns(block if is_complete else centred(block), bins)
    if options.genotype_link != "identity":
        design = np.hstack([learner.ancestry.design, model.whitener.fixed_effects.T])
        values = genotype_residuals(block, design, options.genotype_link)
    elif splits is None:
        values = model.whitener.apply(model.filler.fill(centred(block)[None], block)[0])
    else:
        weights = SPLITS[splits].astype(np.float32)
        values = model.whitener.apply(np.einsum("vc,cvs->vs", weights, model.filled(block)))
    return bin_columns(values, bins, _class_cuts(block, values))


def _class_cuts(block: Array, values: Floats) -> Floats:
    """Midpoints between the genotypes' mean values: quantiles alone would blur the classes."""
    calls = block if block.dtype == np.int8 else np.rint(block)
    means = np.full((len(block), 3), np.nan, np.float32)
    for genotype in range(3):
        members = (calls == genotype).astype(np.float32)
        sizes = members.sum(axis=1)
        np.divide(np.vecdot(members, values), sizes, out=means[:, genotype], where=sizes > 0)
    means.sort(axis=1)
    return (means[:, :-1] + means[:, 1:]) / 2


def bin_predictors(learner: Learner, model: LocalModel) -> Binned:
    values = learner.trait.predictors.T
    if learner.options.adjust == "both":
        values = model.whitener.whiten(values)
    return bin_columns(np.ascontiguousarray(values, np.float32), learner.bins)


def join_bins(pieces: Iterable[Binned]) -> Binned:
    arrays = [[getattr(piece, field.name) for field in fields(Binned)] for piece in pieces]
    return Binned(*(np.concatenate(column) for column in zip(*arrays, strict=True)))
