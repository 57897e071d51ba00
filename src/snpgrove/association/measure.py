"""One pass over some variants: filters, single-variant tests and the screen."""

from collections.abc import Callable, Iterable

import numpy as np

from snpgrove.association.scores import score_block
from snpgrove.association.screen import screen
from snpgrove.association.single_variant import single_variant_tests
from snpgrove.cohort.filters import EXPLAINED_BY_COVARIATES, variant_errors
from snpgrove.genotypes.centring import allele_counts
from snpgrove.genotypes.source import blocks
from snpgrove.null.local_model import LocalModel
from snpgrove.numerics.arrays import Array, Indices
from snpgrove.options import Options

Columns = dict[str, Array]  # of equal length, with a row for each variant
# A filtered variant with this many minor alleles is still tested, to warn if it is a strong hit.
FEWEST_TESTED_ALLELES = 10


def join_columns(pieces: Iterable[Columns]) -> Columns:
    pieces = list(pieces)
    return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}


def measure(
    read: Callable[[Indices], Array],
    variants: Indices,
    model: LocalModel,
    options: Options,
    *,
    tests: bool,
) -> Columns:
    """Columns for the variants. One that was not tested has zeros, so that its p-values are 1."""
    runs = blocks(variants, len(model.outcome))
    return join_columns(_measure_block(read(run), model, options, tests) for run in runs)


def _measure_block(block: Array, model: LocalModel, options: Options, tests: bool) -> Columns:
    errors = variant_errors(block, options)
    totals, observed = allele_counts(block)
    tested = errors == 0
    if tests:
        tested |= np.minimum(totals, 2 * observed - totals) >= FEWEST_TESTED_ALLELES
    scores = score_block(block if tested.all() else block[tested], model)
    found = screen(scores)
    if tests:
        found |= single_variant_tests(scores, textbook=options.preset is not None)
    informative = np.flatnonzero(tested)[~scores.explained]
    columns = {}
    for name, values in found.items():
        columns[name] = np.zeros(len(block), values.dtype)
        columns[name][informative] = values[~scores.explained]
    explained = np.flatnonzero(tested)[scores.explained]
    errors[explained[errors[explained] == 0]] = EXPLAINED_BY_COVARIATES
    columns["entry_gain"][errors != 0] = 0
    frequency = np.divide(totals, 2 * observed, out=np.full(len(block), np.nan), where=observed > 0)
    return columns | {"error": errors, "frequency": frequency, "observed": observed}
