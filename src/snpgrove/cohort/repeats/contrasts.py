"""Each line's value in one environment less its value in the others, as a trait."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from snpgrove.cohort.covariates import Term
from snpgrove.cohort.model import Repeats, Trait
from snpgrove.numerics.arrays import Floats

FEWEST_LINES = 30  # beyond the covariates; the ancestry axes may need 20 of them


@dataclass(frozen=True)
class Contrast:
    trait: Trait  # over the lines that grew in this environment and in another
    labels: tuple[str, str]  # of this environment, and of the others
    sides: Floats  # (2, lines): the values whose difference the trait is


def environment_contrasts(trait: Trait, repeats: Repeats, environment: Term) -> Iterator[Contrast]:
    """A line is only ever compared with itself, so it does not matter which lines grew where."""
    levels, labels = np.unique(environment.values), environment.labels or []
    counts, means, noise = _cells(trait, repeats, environment)
    for place, level in enumerate(levels[: 1 if len(levels) == 2 else None]):
        is_other = (counts > 0) & (np.arange(len(levels)) != place)
        rows = np.flatnonzero((counts[:, place] > 0) & is_other.any(axis=1))
        if len(rows) < FEWEST_LINES + trait.covariates.shape[1]:
            continue
        shares = is_other[rows] / is_other[rows].sum(axis=1, keepdims=True)
        sides = np.array([means[rows, place], np.vecdot(shares, means[rows])])
        values = sides[0] - sides[1]
        if values.std() <= 1e-9 * sides.std():
            continue
        shares[:, place] = 1
        contrast = replace(
            trait,
            name=f"{trait.name} in {labels[level]}",
            binary=False,
            samples=trait.samples[rows],
            values=values,
            covariates=trait.covariates[rows],
            predictors=trait.predictors[rows],
            weights=_weights(values, shares**2, counts[rows], noise),
            factors=[],
            repeats=None,
        )
        others = [labels[other] for other in levels if other != level]
        names = labels[level], ", ".join(others) if len(others) <= 3 else "the others"
        yield Contrast(contrast, names, sides)


def _cells(trait: Trait, repeats: Repeats, environment: Term) -> tuple[Floats, Floats, float]:
    """Counts and means as (lines, environments), and the variance of plots within a cell."""
    levels, places = np.unique(environment.values, return_inverse=True)
    used = np.isin(repeats.lines, trait.samples)
    cells = np.searchsorted(trait.samples, repeats.lines[used]), places[used]
    counts, totals = np.zeros((2, len(trait.samples), len(levels)))
    np.add.at(counts, cells, 1)
    np.add.at(totals, cells, repeats.values[used])
    means = totals / np.maximum(counts, 1)
    squares = np.sum((repeats.values[used] - means[cells]) ** 2)
    return counts, means, float(squares / max(used.sum() - np.count_nonzero(counts), 1))


def _weights(values: Floats, squares: Floats, counts: Floats, noise: float) -> Floats:
    """Each cell brings its plots' noise, and the line's own response to that environment."""
    errors, cells = noise * np.vecdot(squares, 1 / np.maximum(counts, 1)), squares.sum(axis=1)
    response = max(values.var() - errors.mean(), 0) / cells.mean()
    weights = 1 / (errors + response * cells)
    return weights / weights.mean()
