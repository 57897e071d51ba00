"""A trial's measurements on the scale where lines and environments add best.

Where they add on the log scale, a rich environment multiplies every genetic effect by one factor,
the link's slope there. Dividing by it undoes that. As for two variants, the slopes count as a
change of scale only if the noise grows with them.
"""

from dataclasses import replace

import numpy as np

from snpgrove.ancestry.adjustment import orthonormal_design
from snpgrove.cohort.covariates import Term
from snpgrove.cohort.model import Repeats
from snpgrove.cohort.repeats.contrasts import FEWEST_LINES
from snpgrove.interactions.scales import LEAST_SLOPE, noise_allows
from snpgrove.null.codings import centred_codings
from snpgrove.null.null_model import NullModel
from snpgrove.numerics.arrays import Floats, Indices


def rescaled(null: NullModel, environment: Term, loci: Indices) -> Repeats:
    """`loci` are the signals and the variants whose effects seem to differ by environment."""
    trait, repeats = null.trait, null.trait.repeats
    assert repeats is not None
    counts = centred_codings(null.design.source.read(loci))[0]
    basis = orthonormal_design(np.vstack([null.fit.background.main_effects, counts]).T)
    genetic = basis @ ((trait.values - trait.values.mean()) @ basis)
    lines = np.searchsorted(trait.samples, repeats.lines)
    used = np.isin(repeats.lines, trait.samples)
    groups = [used & (environment.values == level) for level in np.unique(environment.values)]
    groups = [rows for rows in groups if rows.sum() >= FEWEST_LINES]
    if len(groups) < 2:
        return repeats
    fits = [_fit(repeats.values[rows], genetic[lines[rows]], basis[lines[rows]]) for rows in groups]
    centres, slopes, variances, errors = np.transpose(fits)
    values = repeats.values - centres.mean()
    factors = _link_slopes(slopes, variances, errors)
    for rows, centre, factor in zip(groups, centres, factors, strict=True):
        values[rows] = (repeats.values[rows] - centre) / factor
    return replace(repeats, values=values)


def _fit(values: Floats, genetic: Floats, basis: Floats) -> tuple[float, float, float, float]:
    """In one environment: the line on the genetic values, the noise, and its log's standard error.

    The noise is what is left when each locus has an effect of its own there.
    """
    centre, slope = np.linalg.lstsq(np.column_stack([np.ones(len(values)), genetic]), values)[0]
    effects, _, rank, _ = np.linalg.lstsq(basis, values)
    squares, degrees = (values - basis @ effects) ** 2 + 1e-30, max(len(values) - int(rank), 1)
    return centre, slope, squares.sum() / degrees, squares.std() / squares.mean() / degrees**0.5


def _link_slopes(slopes: Floats, variances: Floats, errors: Floats) -> Floats:
    """Those of the genetic effects, or of the noise alone if it belies them."""
    bends, growths = _log_ratios(slopes), _log_ratios(variances)
    size = float(np.linalg.norm(bends))
    direction = bends / max(size, 1e-30)
    growth, error = float(direction @ growths), float(np.linalg.norm(direction * errors))
    return np.exp(bends if noise_allows(size, growth, error) else growths)


def _log_ratios(values: Floats) -> Floats:
    """To their geometric mean."""
    logs = np.log(np.maximum(values, max(LEAST_SLOPE * values.max(), 1e-30)))
    return logs - logs.mean()
