"""The cohort's ancestry: which axes to adjust for, with clusters and outliers."""

import logging
from dataclasses import dataclass, replace

import numpy as np

from snpgrove.ancestry import tracy_widom
from snpgrove.ancestry.axes import LeadingAxes, MarkerPanel, decompose, trace_to_markers
from snpgrove.ancestry.markers import choose_markers, long_range_markers
from snpgrove.cohort.model import Cohort
from snpgrove.execution.runner import Runner
from snpgrove.genotypes.source import Selection
from snpgrove.numerics.arrays import Floats, Indices, Mask
from snpgrove.options import Options

logger = logging.getLogger(__name__)

LEADING_AXES = 20
SIGNIFICANCE = 0.01
# Each axis takes a degree of freedom from the samples and a share of every marker's variance.
FEWEST_PER_AXIS = 10
FEW_MARKERS = 1000
THINNING_ROUNDS = 2
MOST_THINNED = 0.4  # of the markers; in a cross or a family, long haplotypes are everywhere
# EIGENSOFT's rule for outliers.
OUTLIER_AXES = 10
OUTLIER_DEVIATIONS = 6.0
OUTLIER_ROUNDS = 5
NO_CLUSTER = -1


@dataclass(frozen=True)
class Ancestry:
    """Rows are the cohort's samples; a removed outlier's row is zero."""

    axes: Floats  # (samples, k), orthonormal: the axes to adjust for
    lengths: Floats  # (k,) the roots of their eigenvalues
    covariates: Floats  # the axes, then indicators of clusters or bipartitions
    names: tuple[str, ...]  # of the covariates
    leading_axes: Floats  # significant or not
    eigenvalues: Floats  # of the leading axes; all eigenvalues sum to samples - 1
    tw_statistics: Floats
    tw_p_values: Floats
    clusters: Indices  # from 0; all 0 unless the structure is mds or phylo
    outliers: Indices
    markers: Indices

    @property
    def evident_axes(self) -> Floats:
        """The significant axes, whether or not the options adjust for them."""
        return self.leading_axes[:, : _count_significant(self.tw_p_values)]

    @property
    def drift_axes(self) -> Floats:
        """Those along which allele frequencies may differ, even if nothing is adjusted for."""
        return self.axes if self.axes.size else self.evident_axes


@dataclass(frozen=True)
class _Fit:
    panel: MarkerPanel
    spectrum: LeadingAxes
    statistics: Floats
    p_values: Floats
    chosen: Indices  # the axes to adjust for


def find_ancestry(cohort: Cohort, options: Options, runner: Runner) -> Ancestry:
    """Infer ancestry from LD-pruned markers. The result does not depend on the seed."""
    similarity = options.similarity if options.structure in ("mds", "phylo") else "inner"
    panel = MarkerPanel(cohort.source, choose_markers(cohort, options, runner), similarity)
    fit = _fit_without_local_axes(panel, cohort.chromosomes, options, runner)
    everyone: Indices = np.arange(cohort.source.n_samples)
    if options.remove_outliers:
        fit, kept = _remove_outliers(fit, cohort, options, runner)
        outliers = np.setdiff1d(everyone, kept)
    else:
        kept, outliers = everyone, everyone[_is_outlier(fit.spectrum)]
    _log(fit, len(outliers), options)

    leading = np.zeros((len(everyone), len(fit.spectrum.values)))
    leading[kept] = fit.spectrum.vectors
    clusters = np.full(len(everyone), NO_CLUSTER)
    clusters[kept], groups = _find_groups(fit, options.structure)
    indicators = np.zeros((len(everyone), len(groups)))
    for column, members in enumerate(groups.values()):
        indicators[kept, column] = members
    return Ancestry(
        axes=leading[:, fit.chosen],
        lengths=np.sqrt(fit.spectrum.values[fit.chosen]),
        covariates=np.hstack([leading[:, fit.chosen], indicators]),
        names=(*map(axis_name, fit.chosen), *groups),
        leading_axes=leading,
        eigenvalues=fit.spectrum.values,
        tw_statistics=fit.statistics,
        tw_p_values=fit.p_values,
        clusters=clusters,
        outliers=outliers,
        markers=fit.panel.markers,
    )


def axis_name(axis: int) -> str:
    return f"PC{axis + 1}"


def _fit(panel: MarkerPanel, options: Options, runner: Runner) -> _Fit:
    asked = 0 if isinstance(options.pcs, str) else options.pcs
    spectrum = decompose(panel, max(asked, LEADING_AXES), runner)
    statistics = tracy_widom.statistics(
        spectrum.values, spectrum.rank, spectrum.total, spectrum.total_squares
    )
    p_values = np.array([tracy_widom.upper_tail(statistic) for statistic in statistics])
    n_samples = panel.source.n_samples
    if options.structure == "none":
        count = 0
    elif options.pcs == "auto":
        affordable = min(n_samples, len(panel.markers)) // FEWEST_PER_AXIS
        count = min(_count_significant(p_values), affordable)
    else:  # an intercept, a variant and the error each need a degree of freedom
        count = min(asked, len(p_values), n_samples - 3)
    return _Fit(panel, spectrum, statistics, p_values, np.arange(count))


def _count_significant(p_values: Floats) -> int:
    """The axes before the first that fails its test."""
    return int(np.cumprod(p_values < SIGNIFICANCE).sum())


def _fit_without_local_axes(
    panel: MarkerPanel, chromosomes: Indices, options: Options, runner: Runner
) -> _Fit:
    """Thin the regions that make axes of their own: adjusting for those would hide their loci."""
    fewest_markers = (1 - MOST_THINNED) * len(panel.markers)
    for rounds_left in range(THINNING_ROUNDS, -1, -1):
        fit = _fit(panel, options, runner)
        if not len(fit.chosen):
            return fit
        shares, from_ld = trace_to_markers(panel, fit.spectrum.vectors[:, fit.chosen], runner)
        if options.pcs == "auto":
            stands = _stands_without_ld(fit.spectrum, from_ld)
            fit, shares = replace(fit, chosen=fit.chosen[stands]), shares[:, stands]
        heavy = long_range_markers(shares, chromosomes[panel.markers])
        if not heavy.any():
            return fit
        remaining = panel.markers[~heavy.any(axis=1)]
        if not rounds_left or len(remaining) < fewest_markers:
            break
        logger.info("Markers thinned for long-range LD: %d.", heavy.any(axis=1).sum())
        panel = replace(panel, markers=remaining)
    is_local = heavy.any(axis=0)
    if options.pcs != "auto":
        logger.warning("Axes that follow one region, but that --pcs asks for: %d.", is_local.sum())
        return fit
    logger.info("Axes left out for following one region, not ancestry: %d.", is_local.sum())
    return replace(fit, chosen=fit.chosen[~is_local])


def _stands_without_ld(spectrum: LeadingAxes, from_ld: Floats) -> Mask:
    """Whether each of the first axes is still significant without its share from LD.

    With many more samples than markers, even the weak LD that pruning leaves passes the test.
    """
    statistics = tracy_widom.statistics(
        spectrum.values[: len(from_ld)],
        spectrum.rank,
        spectrum.total,
        spectrum.total_squares,
        credit=1 - from_ld,
    )
    return np.array([tracy_widom.upper_tail(value) < SIGNIFICANCE for value in statistics])


def _is_outlier(spectrum: LeadingAxes) -> Mask:
    deviations = np.abs(spectrum.vectors[:, :OUTLIER_AXES]) * np.sqrt(len(spectrum.vectors))
    return (deviations > OUTLIER_DEVIATIONS).any(axis=1)


def _remove_outliers(
    fit: _Fit, cohort: Cohort, options: Options, runner: Runner
) -> tuple[_Fit, Indices]:
    """The fit without outliers, and the samples that remain."""
    kept = np.arange(cohort.source.n_samples)
    for _ in range(OUTLIER_ROUNDS):
        is_outlier = _is_outlier(fit.spectrum)
        if not is_outlier.any():
            break
        kept = kept[~is_outlier]
        panel = replace(fit.panel, source=Selection(cohort.source, samples=kept))
        fit = _fit_without_local_axes(panel, cohort.chromosomes, options, runner)
    return fit, kept


def _find_groups(fit: _Fit, structure: str) -> tuple[Indices, dict[str, Mask]]:
    """Each sample's cluster, and the named indicators that join the axes as covariates."""
    vectors, values = fit.spectrum.vectors, fit.spectrum.values
    if structure not in ("mds", "phylo") or not len(fit.chosen):
        return np.zeros(len(vectors), np.int64), {}
    # SciPy's spatial module is slow to import, and only these two methods need it.
    from snpgrove.ancestry.clusters import find_clusters
    from snpgrove.ancestry.phylogeny import main_bipartitions

    coordinates = (vectors * np.sqrt(values))[:, fit.chosen]
    if structure == "mds":
        clusters = find_clusters(coordinates)
        logger.info("Clusters, counted by the gap statistic: %d.", clusters.max() + 1)
        return clusters, {f"CLUSTER{k + 1}": clusters == k for k in range(1, clusters.max() + 1)}
    noise = values[min(_count_significant(fit.p_values), len(values) - 1)]
    sides = main_bipartitions(coordinates, noise)
    logger.info("Main bipartitions of the tree of samples: %d.", sides.shape[1])
    clusters = np.unique(sides @ 2 ** np.arange(sides.shape[1]), return_inverse=True)[1]
    return clusters, {f"CLADE{k + 1}": side for k, side in enumerate(sides.T)}


def _log(fit: _Fit, n_outliers: int, options: Options) -> None:
    count, n_markers = len(fit.chosen), len(fit.panel.markers)
    if options.structure != "none":
        rule = "by Tracy-Widom tests" if options.pcs == "auto" else "by --pcs"
        logger.info("Ancestry axes: %d, chosen %s, from %d markers.", count, rule, n_markers)
        if options.pcs not in ("auto", count):
            logger.warning("The data allow only %d of the %s axes asked for.", count, options.pcs)
    are_fixed_effects = options.pcs != "auto" or not options.may_be_mixed
    if count and are_fixed_effects and n_markers < FEW_MARKERS:
        logger.warning(
            "Axes from only %d markers may follow haplotypes and absorb true effects. If you can, "
            "give genome-wide genotypes and choose the variants to scan with --extract or --chr.",
            n_markers,
        )
    if options.remove_outliers:
        logger.info("Ancestry outliers: %d, removed.", n_outliers)
    elif n_outliers:
        logger.info("Ancestry outliers: %d, kept; --remove-outliers drops them.", n_outliers)
