"""The negative control: a confounded trait, scanned where it has no causal variant."""

from dataclasses import replace

import numpy as np

from snpgrove.ancestry.adjustment import Adjustment
from snpgrove.ancestry.inference import Ancestry
from snpgrove.association.inflation import tail_inflation
from snpgrove.association.measure import Measures, measure
from snpgrove.cohort.model import Trait
from snpgrove.execution.runner import Runner
from snpgrove.genotypes.source import blocks
from snpgrove.linkage.correlation import inverse_lengths
from snpgrove.null.design import SampleDesign
from snpgrove.null.null_model import NullModel, fit_null_model
from snpgrove.numerics.arrays import Floats, Indices, evenly_spaced, random_stream, standardised
from snpgrove.numerics.chi_square import chi_square_from_log_p
from snpgrove.numerics.thin_products import row_products
from snpgrove.options import Options
from snpgrove.scan.control_verdict import FEWEST_SCORED, Control
from snpgrove.scan.plan import Region, plan_regions, region_bytes
from snpgrove.scan.variants import p_from_log

MOST_SCORED = 3000
MOST_CAUSAL = 2000
VARIANCE_SHARES = (0.6, 0.1, 0.3)  # polygenic, the first ancestry axis, noise
# It fails when the mean chi-square exceeds the tolerance, and exceeds 1 by this many errors.
TOLERANCE = 1.15
STANDARD_ERRORS = 3.0
NOISE_DRAWS = 48


def control_key(trait: Trait, design: SampleDesign) -> str:
    """Traits with one key have the same control."""
    return f"{design.key}-{int(trait.values.sum()) if trait.binary else 'quantitative'}"


def negative_control(
    trait: Trait, design: SampleDesign, ancestry: Ancestry, options: Options, runner: Runner
) -> Control:
    """It has the trait's samples, covariates, type, number of cases and kind of model."""
    scored, causal = _divide_markers(design)
    if len(scored) < FEWEST_SCORED or len(causal) == 0:
        return Control(passed=None)
    axes = ancestry.evident_axes[trait.samples]
    control = replace(trait, values=_simulate(trait, design, causal, axes[:, :1].sum(axis=1)))
    null = NullModel(
        control, design, fit_null_model(control, design, design.markers, options, runner)
    )
    # Uncorrected ancestry must not pass for LD, and so excuse itself.
    draws: Floats = random_stream(0, "control noise").standard_normal(
        (NOISE_DRAWS, design.n_samples)
    )
    draws = Adjustment.for_covariates(axes * (options.structure == "none")).residuals(draws)
    regions = plan_regions(design, scored)
    size = region_bytes(design.n_samples, regions)
    shared = null, draws.astype(np.float32), options
    results = runner.map(_score_region, shared, regions, label="Negative control", task_bytes=size)
    pieces, totals = zip(*results, strict=True)
    measures = Measures.joined(pieces)
    if len((measures := measures.take(measures.error == 0)).error) < FEWEST_SCORED:
        return Control(passed=None)
    mean = float(chi_square_from_log_p(measures.log_p_trend).mean())
    limit = max(TOLERANCE, float(np.exp(STANDARD_ERRORS * np.log(np.sum(totals, axis=0)).std())))
    structure = "mixed" if null.is_mixed else options.structure
    inflation, p_values = tail_inflation(measures), p_from_log(measures.log_p)
    return Control(mean <= limit, structure, mean, limit, inflation, p_values)


def _divide_markers(design: SampleDesign) -> tuple[Indices, Indices]:
    """Markers to score, in every other group, and the positions of markers away from those."""
    owners = design.groups.labels[design.markers]
    chosen = np.unique(owners)[::2]
    is_free = ~design.groups.leaving_out(design.markers)[:, chosen].any(axis=1)
    scored = evenly_spaced(design.markers[np.isin(owners, chosen)], MOST_SCORED)
    return scored, evenly_spaced(np.flatnonzero(is_free), MOST_CAUSAL)


def _simulate(trait: Trait, design: SampleDesign, causal: Indices, axis: Floats) -> Floats:
    """Effects of unadjusted genotypes give the trait the cohort's ancestry and relatedness."""
    stream = random_stream(0, "negative control")
    polygenic, ancestral = np.zeros((2, design.n_samples))
    for _, block, factors in design.kinship.blocks(causal):
        polygenic += (stream.standard_normal(len(block), np.float32) * factors) @ block
        # In a cross an axis is a sum of loci, so it is rebuilt without the scored variants.
        ancestral += (block @ axis.astype(np.float32) * factors**2) @ block
    noise = stream.standard_normal(design.n_samples) / np.sqrt(trait.weights)
    values = standardised(np.column_stack([polygenic, ancestral, noise])) @ np.sqrt(VARIANCE_SHARES)
    if not trait.binary:
        return values
    return 1.0 * (np.argsort(np.argsort(-values)) < trait.values.sum())


def _score_region(
    shared: tuple[NullModel, Floats, Options], region: Region
) -> tuple[Measures, Floats]:
    """Also each draw's sum of chi-squares, whose spread is the error that LD gives the mean."""
    null, draws, options = shared
    model, totals = null.local(region.group), np.zeros(len(draws))
    for rows in map(model.read, blocks(region.variants, model.n_samples)):
        totals += inverse_lengths(rows) ** 2 @ row_products(rows, draws) ** 2
    return measure(model.source.read, region.variants, model, options, tests=True), totals
