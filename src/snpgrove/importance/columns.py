"""Genotypes as the binned columns that the trees split on."""

from collections.abc import Iterable
from dataclasses import fields

import numpy as np

from snpgrove.ancestry.adjustment import Adjustment
from snpgrove.ancestry.links import genotype_residuals
from snpgrove.association.screen import SPLITS
from snpgrove.genotypes.centring import centred
from snpgrove.null.codings import adjusted_codings
from snpgrove.numerics.arrays import Array, Floats, Indices
from snpgrove.scan.plan import Scan
from snpgrove.trees.binning import Binned, bin_columns

DEFAULT_BINS = 8
# Behind the screen, a forest would go on to split each genotype by ancestry, which is only noise.
SCREENED_FOREST_BINS = 3


def most_bins(scan: Scan) -> int:
    is_screened_forest = scan.options.model == "rf" and scan.decoys is not None
    return scan.options.bins or (SCREENED_FOREST_BINS if is_screened_forest else DEFAULT_BINS)


def bin_genotypes(
    block: Array, scan: Scan, adjustment: Adjustment, splits: Indices | None = None
) -> Binned:
    """Adjust and bin a block. With `splits`, a variant is coded as its best split before that."""
    options, bins = scan.options, most_bins(scan)
    if options.adjust == "trait" or (adjustment.only_centres and splits is None):
        is_complete = block.dtype == np.int8 and block.min() >= 0
        return bin_columns(block if is_complete else centred(block), bins)
    if options.genotype_link != "identity":
        design = adjustment.design * np.sqrt(block.shape[1])
        values = genotype_residuals(block, design, options.genotype_link)
    elif splits is None:
        values = adjustment.apply(centred(block))
    else:
        weights = SPLITS[splits].astype(np.float32)
        values = np.einsum("vc,cvs->vs", weights, adjusted_codings(block, adjustment))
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


def bin_predictors(scan: Scan, adjustment: Adjustment) -> Binned:
    values = scan.trait.predictors.T
    if scan.options.adjust == "both":
        values = adjustment.residuals(values)
    return bin_columns(np.ascontiguousarray(values, np.float32), most_bins(scan))


def join_bins(pieces: Iterable[Binned]) -> Binned:
    arrays = [[getattr(piece, field.name) for field in fields(Binned)] for piece in pieces]
    return Binned(*(np.concatenate(column) for column in zip(*arrays, strict=True)))
