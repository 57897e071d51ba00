"""Missing calls of held and tested variants, predicted from each other."""

from dataclasses import replace

import numpy as np

from snpgrove.genotypes.centring import centred
from snpgrove.linkage.correlation import inverse_lengths
from snpgrove.null.codings import centred_codings
from snpgrove.null.local_model import LocalModel
from snpgrove.null.missing_calls import Filler
from snpgrove.numerics.arrays import Floats

FLANK, PROXIES = 64, 6


def completed(model: LocalModel, variant: int) -> Floats:
    """(2, samples): a lead's codings, with its gaps predicted from the variants around it too.

    Otherwise a neighbour that has those calls would explain what the lead leaves, as a signal.
    """
    block = model.source.read(np.array([variant]))
    gaps, filler = ~(block[0] >= 0), model.filler
    if gaps.any():
        around = np.arange(
            max(variant - FLANK, 0), min(variant + FLANK + 1, model.source.n_variants)
        )
        others = model.source.read(around)
        rows = model.whitener.apply(centred(others))
        links = (rows @ rows[variant - around[0]] * inverse_lengths(rows)) ** 2
        promise = links * (others[:, gaps] >= 0).mean(axis=1)
        best = np.argsort(-promise, kind="stable")[: min(PROXIES, np.count_nonzero(promise))]
        if len(best):
            filler = informed(filler, model.filled(others[best]).reshape(-1, len(gaps)))
    return filler.fill(centred_codings(block), block)[:, 0]


def informed(filler: Filler, columns: Floats) -> Filler:
    """One that predicts from these columns too."""
    scaled = columns.astype(np.float64) * filler.roots
    beyond = scaled - scaled @ filler.columns @ filler.rows
    values, vectors = np.linalg.eigh(beyond @ scaled.T)
    kept = values > 1e-6 * abs(values[-1])
    added = (vectors[:, kept] / np.sqrt(values[kept])).T @ beyond
    rows = np.vstack([filler.rows, added], dtype=np.float32)
    return replace(filler, rows=rows, columns=np.ascontiguousarray(rows.T))
