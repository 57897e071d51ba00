"""The negative control: a confounded trait, scanned where it has no causal variant."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from snpgrove.ancestry.adjustment import Adjustment
from snpgrove.ancestry.inference import SIGNIFICANCE, Ancestry
from snpgrove.cohort.model import Cohort
from snpgrove.execution.runner import Runner
from snpgrove.genotypes.source import blocks
from snpgrove.importance.screened import scan_region
from snpgrove.null.background import Background
from snpgrove.null.families import Backgrounds
from snpgrove.null.heritability import kinship_spread
from snpgrove.null.kinship import Kinship
from snpgrove.null.null_model import fit_null_model
from snpgrove.numerics.arrays import Floats, Indices, evenly_spaced, random_stream
from snpgrove.numerics.chi_square import chi_square_from_log_p
from snpgrove.scan.inflation import describe_inflation, tail_inflation
from snpgrove.scan.passes import gather_regions, region_bytes
from snpgrove.scan.plan import Scan, plan_regions, plan_scan
from snpgrove.scan.variants import assess, p_from_log

MOST_SCORED = 3000
FEWEST_SCORED = 200
MOST_CAUSAL = 2000
VARIANCE_SHARES = (0.45, 0.1, 0.45)  # polygenic, the first ancestry axis, noise
# It fails when the mean chi-square exceeds the tolerance, and exceeds 1 by this many errors.
TOLERANCE = 1.15
STANDARD_ERRORS = 3.0
LAXEST_LIMIT = 1.5  # beyond it, the scanned variants are too few or too alike to judge by


@dataclass(frozen=True)
class Control:
    passed: bool | None  # None when there are too few variants to run it
    structure: str | None = None
    mean_chi_square: float | None = None
    limit: float | None = None
    inflation: dict[str, Any] | None = None
    p_values: Floats | None = None

    def describe(self) -> str:
        if self.inflation is None:
            return f"Negative control: not run, as it needs {FEWEST_SCORED} variants to score."
        verdict = "passed" if self.passed else "FAILED, so hits may be false"
        if not self.passed and self.structure != "mixed":
            verdict += "; try --structure mixed"
        if self.passed and (self.limit or 0) > LAXEST_LIMIT:
            verdict += ", but with so much LD it can detect only strong inflation"
        return (
            f"Negative control {verdict}. Mean chi-square {self.mean_chi_square:.2f} "
            f"(limit {self.limit:.2f}); {describe_inflation(self.inflation)}."
        )

    def record(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "p_values"}


def negative_control(
    cohort: Cohort, ancestry: Ancestry, scan: Scan, backgrounds: Backgrounds, runner: Runner
) -> Control:
    """It depends on the trait's samples and covariates, and never on its values."""
    background = backgrounds.common
    options = replace(scan.options, trait_link=None, class_weights=(), cutoff=())
    scored, causal = _divide_genome(background, cohort.scanned)
    find_limit = partial(_limit, background, ancestry, scan, runner)
    limit = find_limit(scored)
    if limit > LAXEST_LIMIT:
        # A small scan borrows the markers. They are in no subset, so the trees are left out.
        scored, causal = _divide_genome(background, background.kinship.markers)
        limit, options = find_limit(scored), replace(options, maf_correction="none")
    if len(scored) < FEWEST_SCORED or len(causal) == 0:
        return Control(passed=None)
    # An axis that is only noise is made of the scored variants themselves, so it must not be used.
    is_real = ancestry.tw_p_values[:1] < SIGNIFICANCE
    values = _simulate(background, causal, ancestry.leading_axes[scan.trait.samples, :1] @ is_real)
    trait = replace(scan.trait, name="the negative control", binary=False, values=values)
    background = backgrounds.for_trait(trait, runner)
    null = fit_null_model(trait, background, options, runner)
    control = plan_scan(trait, background, null, scan.subsets, options, len(scored), MOST_SCORED)
    regions = plan_regions(cohort, control, scored)
    size = region_bytes(len(values), regions)
    results = runner.map(scan_region, control, regions, label="Negative control", task_bytes=size)
    assessed = assess(gather_regions(control, regions, results))
    if len(assessed["log_p"]) < FEWEST_SCORED:
        return Control(passed=None)
    mean = float(chi_square_from_log_p(assessed["log_p_trend"]).mean())
    inflation, p_values = tail_inflation(assessed), p_from_log(assessed["log_p"])
    return Control(mean <= limit, null.structure, mean, limit, inflation, p_values)


def _divide_genome(background: Background, scanned: Indices) -> tuple[Indices, Indices]:
    """Variants to score, in every other group, and marker positions away from those groups."""
    groups, markers = background.groups, background.kinship.markers
    owners = groups.of(scanned)
    chosen = np.unique(owners)[::2]
    is_free = np.ones(len(markers), bool)
    for first, last in groups.left_out[chosen]:
        is_free[first:last] = False
    scored = evenly_spaced(scanned[np.isin(owners, chosen)], MOST_SCORED)
    return scored, evenly_spaced(np.flatnonzero(is_free), MOST_CAUSAL)


def _simulate(background: Background, causal: Indices, axis: Floats) -> Floats:
    """Effects of unadjusted genotypes give the trait the cohort's ancestry and relatedness."""
    stream, n_samples = random_stream(0, "negative control"), len(axis)
    polygenic = np.zeros(n_samples)
    for positions in blocks(causal, n_samples):
        effects = stream.standard_normal(len(positions), np.float32)
        polygenic += effects @ background.kinship.standardised(positions)
    terms = np.stack([polygenic, axis, stream.standard_normal(n_samples)])
    return (np.sqrt(VARIANCE_SHARES) / np.maximum(terms.std(axis=1), 1e-12)) @ terms


def _limit(
    background: Background, ancestry: Ancestry, scan: Scan, runner: Runner, scored: Indices
) -> float:
    """The mean chi-square is a form in the scored variants' own kinship, so LD sets its error."""
    if len(scored) < FEWEST_SCORED:
        return np.inf
    adjustment = background.adjustment
    if scan.options.structure == "none":
        # Uncorrected ancestry must not pass for LD, and so excuse itself.
        axes = ancestry.leading_axes[scan.trait.samples][:, ancestry.tw_p_values < SIGNIFICANCE]
        adjustment = Adjustment.for_covariates(np.hstack([background.covariates, axes]))
    kinship = Kinship(background.source, adjustment, scored)
    error = kinship_spread(kinship, runner).relative_error(kinship)
    return max(TOLERANCE, float(np.exp(STANDARD_ERRORS * error)))
