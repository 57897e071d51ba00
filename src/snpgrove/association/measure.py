"""One pass over some variants: filters, single-variant tests and the screen."""

from collections.abc import Callable
from dataclasses import dataclass, fields

import numpy as np

from snpgrove.association.quality import EXAMINED_P, MISCALLED, SOUND, QualityControl
from snpgrove.association.scores import score_block
from snpgrove.association.screen import screen
from snpgrove.association.single_variant import single_variant_tests
from snpgrove.cohort.filters import EXPLAINED_BY_COVARIATES, HET_ARTEFACT, variant_errors
from snpgrove.genotypes.centring import allele_counts
from snpgrove.genotypes.source import blocks
from snpgrove.null.local_model import LocalModel
from snpgrove.numerics.arrays import Array, Floats, Indices, Mask
from snpgrove.numerics.columnar import Columnar
from snpgrove.options import Options

# A filtered variant with this many minor alleles is still tested, to warn if it is a strong hit.
FEWEST_TESTED_ALLELES = 10


@dataclass(frozen=True)
class Measures(Columnar):
    """A row for each variant. One that was not tested has zeros, so that its p-values are 1."""

    error: Array  # its index in ERRCODES
    frequency: Floats
    observed: Indices
    split: Indices  # the best, as an index in SPLITS
    entry_gain: Floats  # that split's chi-square, if it passes the screen
    beta: Floats
    standard_error: Floats
    log_p_trend: Floats
    log_p_genotypic: Floats
    log_p: Floats  # of the two together
    has_dominance: Mask
    verdict: Array  # on its heterozygotes; see QualityControl.verdicts

    @property
    def minor_frequency(self) -> Floats:
        return np.minimum(self.frequency, 1 - self.frequency)


def measure(
    read: Callable[[Indices], Array],
    variants: Indices,
    model: LocalModel,
    options: Options,
    *,
    tests: bool,
    quality: QualityControl | None = None,
) -> Measures:
    """Without `tests`, as for decoys, the variants are only screened.

    Without `quality` they need only pass --maf and --geno.
    """
    runs = blocks(variants, len(model.outcome))
    return Measures.joined(
        _measure_block(read(run), run, model, options, tests, quality) for run in runs
    )


def _measure_block(
    block: Array,
    variants: Indices,
    model: LocalModel,
    options: Options,
    tests: bool,
    quality: QualityControl | None,
) -> Measures:
    errors = quality.errors(block, variants) if quality else variant_errors(block, options)
    totals, observed = allele_counts(block)
    tested = errors == 0
    if tests:
        tested |= np.minimum(totals, 2 * observed - totals) >= FEWEST_TESTED_ALLELES
    scores = score_block(block if tested.all() else block[tested], model)
    found = screen(scores)
    if tests:
        found |= single_variant_tests(scores, textbook=options.preset is not None)
    informative = np.flatnonzero(tested)[~scores.explained]
    columns: dict[str, Array] = {field.name: np.zeros(len(block)) for field in fields(Measures)}
    for name, values in found.items():
        columns[name] = np.zeros(len(block), values.dtype)
        columns[name][informative] = values[~scores.explained]
    explained = np.flatnonzero(tested)[scores.explained]
    errors[explained[errors[explained] == 0]] = EXPLAINED_BY_COVARIATES
    verdicts: Array = np.full(len(block), SOUND, np.int8)
    if quality:
        is_examined = (errors == 0) & (columns["log_p_genotypic"] < np.log(EXAMINED_P))
        rows = np.flatnonzero(is_examined & columns["has_dominance"])
        own = np.cumsum(tested)[rows] - 1
        verdicts[rows] = quality.verdicts(
            block[rows], variants[rows], scores.values[own], scores.covariance[own]
        )
    errors[np.abs(verdicts) == MISCALLED] = HET_ARTEFACT
    columns["entry_gain"][errors != 0] = 0
    frequency = np.divide(totals, 2 * observed, out=np.full(len(block), np.nan), where=observed > 0)
    columns |= {"error": errors, "frequency": frequency, "observed": observed}
    return Measures(**columns | {"verdict": verdicts})
