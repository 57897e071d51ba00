"""Large loci, found before the scan so that they do not hide the rest.

In families, lines and crosses, one locus may explain a tenth of a trait. The kinship models it
poorly, so it adds noise to every other test and casts shadows on other chromosomes. As a cofactor
it does neither.
"""

from dataclasses import dataclass

import numpy as np

from snpgrove.ancestry.adjustment import Adjustment
from snpgrove.association.scores import is_explained, score_block
from snpgrove.cohort.filters import TASK_BYTES, USABLE, Thresholds, variant_errors
from snpgrove.execution.runner import Runner
from snpgrove.genotypes.centring import centred, squared_lengths
from snpgrove.genotypes.source import GenotypeSource, blocks
from snpgrove.linkage.correlation import inverse_lengths
from snpgrove.null.background import Background
from snpgrove.null.local_model import LocalModel, local_model
from snpgrove.null.null_model import NullModel, with_cofactors
from snpgrove.numerics.arrays import Array, Floats, Indices, Mask, evenly_spaced
from snpgrove.numerics.chi_square import chi_square_from_log_p
from snpgrove.numerics.thin_products import row_products

# Genome-wide. The first must be significant, so that a trait with no locus seldom gets one.
LEVEL = 0.05
# Later ones may be weaker. But a chance cofactor lifts the others' chi-squares, by more the fewer
# the samples. This level keeps the false hits that it adds to about a fifth of those allowed.
LATER_LEVEL_PER_SAMPLE, LAXEST_LEVEL = 1 / 1500, 0.5
MOST_COFACTORS, SAMPLES_PER_COFACTOR = 10, 20
MOST_SEARCHED = 100_000
# Each run of neighbours offers its best variant, so that one locus cannot supply every candidate.
RUNS, CANDIDATES = 1024, 256
EXACT_EIGENVECTORS = 32
LINKED_R_SQUARED = 0.25


@dataclass(frozen=True)
class Cofactors:
    variants: Indices  # in the order chosen
    rows: Floats  # their adjusted allele counts
    linked: list[Indices]  # for each, the candidates in LD with it, on any chromosome


@dataclass(frozen=True)
class _RoughTest:
    """A trend test whose variance is exact along the kinship's main eigenvectors alone."""

    source: GenotypeSource
    adjustment: Adjustment
    thresholds: Thresholds
    directions: Floats  # the outcome, then those eigenvectors
    weights: Floats  # V⁻¹ along each eigenvector, less its mean along the others
    mean_weight: float


def find_cofactors(
    background: Background, null: NullModel, thresholds: Thresholds, runner: Runner
) -> Cofactors:
    """Forward selection by the trend test, under the exact mixed model of the whole genome."""
    model = local_model(background, null, None)
    pool = evenly_spaced(np.arange(background.source.n_variants), MOST_SEARCHED)
    rough = _rough_chi_squares(background, model, pool, thresholds, runner)
    candidates = pool[_best_of_runs(rough)]
    if not len(candidates):
        return Cofactors(candidates, np.empty((0, len(null.residual))), [])
    block = background.source.read(candidates)
    rows = model.codings(block)[0]
    chosen = _select(background, null, block, rows, int(np.count_nonzero(rough)))
    linked = [candidates[mask] for mask in _are_linked(model.whiten(rows), chosen)]
    return Cofactors(candidates[chosen], rows[chosen], linked)


def _select(
    background: Background, null: NullModel, block: Array, rows: Floats, n_tests: int
) -> list[int]:
    chosen: list[int] = []
    additive = np.tile([1.0, 0.0], (len(block), 1))
    degrees = background.kinship.adjustment.degrees_of_freedom
    later_level = np.clip(degrees * LATER_LEVEL_PER_SAMPLE, LEVEL, LAXEST_LEVEL)
    while len(chosen) < min(MOST_COFACTORS, degrees // SAMPLES_PER_COFACTOR):
        least = chi_square_from_log_p(np.log((later_level if chosen else LEVEL) / n_tests))
        given = with_cofactors(null, rows[chosen], background)
        scores = score_block(block, local_model(background, given, None))
        chi_squares = scores.calibrated(additive, scores.chi_squares(additive) > least / 2)
        chi_squares[scores.explained] = chi_squares[chosen] = 0
        if chi_squares.max() < least:
            break
        chosen.append(int(chi_squares.argmax()))
    return chosen


def _are_linked(whitened: Floats, chosen: list[int]) -> Mask:
    whitened = whitened * inverse_lengths(whitened)[:, None]
    return (whitened[chosen] @ whitened.T) ** 2 > LINKED_R_SQUARED


def _best_of_runs(chi_squares: Floats) -> Indices:
    usable = np.flatnonzero(chi_squares)
    if len(usable) > RUNS:
        usable = np.array([run[chi_squares[run].argmax()] for run in np.array_split(usable, RUNS)])
    return np.sort(usable[np.argsort(-chi_squares[usable], kind="stable")[:CANDIDATES]])


def _rough_chi_squares(
    background: Background, model: LocalModel, pool: Indices, thresholds: Thresholds, runner: Runner
) -> Floats:
    """Up to a constant; 0 for a variant that the filters skip."""
    assert model.inverse is not None
    spectrum, weights = background.spectrum, model.inverse.scales**2
    main, others = slice(-EXACT_EIGENVECTORS, None), slice(None, -EXACT_EIGENVECTORS)
    # A variant's share along an eigenvector follows the eigenvalue.
    shares = spectrum.values[others] + 1e-12
    mean_weight = float(weights[others] @ shares / shares.sum()) if len(shares) else 1.0
    directions = np.vstack([model.outcome, spectrum.vectors.T[main]])
    source, excess = background.source, weights[main] - mean_weight
    test = _RoughTest(source, model.fixed_effects, thresholds, directions, excess, mean_weight)
    tasks = list(blocks(pool, source.n_samples))
    found = runner.map(_test_block, test, tasks, label="Finding large loci", task_bytes=TASK_BYTES)
    return np.concatenate(list(found))


def _test_block(test: _RoughTest, variants: Indices) -> Floats:
    block = test.source.read(variants)
    rows = test.adjustment.apply(centred(block))
    squares, products = squared_lengths(rows), row_products(rows, test.directions) ** 2
    information = np.maximum(test.mean_weight * squares + products[:, 1:] @ test.weights, 1e-6)
    usable = variant_errors(block, test.thresholds) == USABLE
    return usable * ~is_explained(squares, block.shape[1]) * products[:, 0] / information
