"""A joint model of each neighbourhood of hits, and the signals that it holds."""

from dataclasses import dataclass

import numpy as np

from snpgrove.association.measure import Measures
from snpgrove.association.screen import screen
from snpgrove.association.single_variant import single_variant_tests
from snpgrove.execution.runner import Runner
from snpgrove.genotypes.source import block_cells
from snpgrove.linkage.same_locus import LocusMap
from snpgrove.null.null_model import NullModel
from snpgrove.numerics.arrays import Floats, Indices, Mask
from snpgrove.scan.plan import BYTES_PER_BLOCK_CELL
from snpgrove.signals.conditioning import Conditioner, Lead
from snpgrove.signals.large_loci import exact_outcomes
from snpgrove.signals.neighbourhood import MOST_KEPT_CELLS, Neighbourhood
from snpgrove.signals.posterior import causal_chances, credible_set
from snpgrove.signals.stepwise import TRIAL_FACTOR, Stepwise, without
from snpgrove.signals.untyped import credible_interval, without_second_tags

# A neighbourhood reaches this many variants past its hits, so long LD makes it long.
REACH = 500
# A variant that keeps less than this share of its chi-square, given some signals, is their echo.
ECHO_SHARE = 0.5
MOST_NEAR_MISSES = 16  # of a neighbourhood's unexplained hits are looked at


@dataclass(frozen=True)
class Signal:
    """Variants are given by their numbers in the cohort."""

    lead: Lead
    group: int  # whose model found it
    companions: list[Lead]  # the other signals of its neighbourhood
    log_p: float  # alone
    log_p_conditional: float  # given the stronger signals
    log_p_joint: float  # given all others, as are the next five
    beta: float
    standard_error: float
    split: int
    dominance: float  # the heterozygotes' deviation over the additive effect
    variance: float  # that it explains, in the trait's units
    candidates: Indices
    chances: Floats  # that each candidate carries it
    credible_set: Indices
    bounds: Indices  # the positions between which it lies
    interval: Indices  # the first and the last variant within them
    hits: Indices  # the significant variants that it accounts for best


@dataclass(frozen=True)
class _MappingTask:
    group: int
    variants: Indices
    log_p: Floats
    has_dominance: Mask
    outcome: Floats | None


def fine_map(
    null: NullModel, measures: Measures, locus_map: LocusMap, threshold: float, runner: Runner
) -> list[Signal]:
    """Every neighbourhood's signals. One may still echo another neighbourhood's."""
    size = 8 * MOST_KEPT_CELLS + BYTES_PER_BLOCK_CELL * block_cells(null.design.n_samples)
    numbers = locus_map.variants
    outcomes = exact_outcomes(null, numbers, measures, threshold, runner, size)
    tasks = [
        _MappingTask(
            group,
            numbers[rows],
            measures.log_p[rows],
            measures.has_dominance[rows],
            outcomes.get(group),
        )
        for group, rows in _plan(null, numbers, measures.log_p, threshold)
    ]
    shared = null, locus_map, threshold
    found = runner.map(_map_one, shared, tasks, label="Fine-mapping", task_bytes=size)
    return [signal for signals in found for signal in signals]


def _plan(
    null: NullModel, numbers: Indices, log_p: Floats, threshold: float
) -> list[tuple[int, slice]]:
    """Rows around each group's promising variants, within what its null model leaves out."""
    groups, plans = null.design.groups, []
    seeds = np.flatnonzero(log_p < np.log(threshold * TRIAL_FACTOR))
    labels = groups.labels[numbers[seeds]]
    for group in np.unique(labels).tolist():
        own = seeds[labels == group]
        first, stop = np.searchsorted(numbers, groups.spans[group])
        for run in np.split(own, np.flatnonzero(np.diff(own) > 2 * REACH) + 1):
            plans.append((group, slice(max(run[0] - REACH, first), min(run[-1] + REACH + 1, stop))))
    return plans


def _map_one(shared: tuple[NullModel, LocusMap, float], task: _MappingTask) -> list[Signal]:
    null, locus_map, threshold = shared
    conditioner = Conditioner.of(null, task.group, task.outcome)
    hood = Neighbourhood(conditioner, task.variants, task.has_dominance)
    search = Stepwise(hood, task.log_p, threshold)
    leads, tags = without_second_tags(search, search.select())
    if not leads:
        return []
    leads.sort(key=lambda lead: task.log_p[hood.rows([lead.variant])[0]])
    listed = leads + _near_misses(search, leads, tags, locus_map)
    owners = _owners(search, listed)
    signals = [
        _describe(search, lead, without(leads, place), owners == place, tags, locus_map)
        for place, lead in enumerate(listed)
    ]
    # The flanks belong to other groups, whose own models judge what lies wholly in them.
    labels = null.design.groups.labels
    return [signal for signal in signals if (labels[signal.credible_set] == task.group).any()]


def _near_misses(
    search: Stepwise, leads: list[Lead], tags: list[int], locus_map: LocusMap
) -> list[Lead]:
    """Significant variants that no signal is linked to or explains, yet that did not enter."""
    hood, known = search.hood, [*(lead.variant for lead in leads), *tags]
    left = hood.given([*leads, *(Lead(variant, False) for variant in tags)])
    keeps = left.gains >= ECHO_SHARE * hood.given([]).gains
    rows = np.flatnonzero(keeps & (search.log_p < search.level))
    ranked = hood.variants[rows[np.argsort(search.log_p[rows], kind="stable")[:MOST_NEAR_MISSES]]]
    free = [at for at in ranked if not any(locus_map.same_locus(lead, at) for lead in known)]
    return [hood.lead(row, left) for row in hood.rows(locus_map.leads(free))]


def _owners(search: Stepwise, leads: list[Lead]) -> Indices:
    """For each variant, the lead whose LD would give it the largest chi-square."""
    hood, alone = search.hood, search.hood.given([])
    gains = alone.gains[hood.rows([lead.variant for lead in leads])]
    owed = np.array([hood.r_squared(lead.variant, alone) for lead in leads]) * gains[:, None]
    owners = owed.argmax(axis=0)
    owners[hood.rows([lead.variant for lead in leads])] = np.arange(len(leads))
    return owners


def _describe(
    search: Stepwise,
    lead: Lead,
    others: list[Lead],
    owned: Mask,
    tags: list[int],
    locus_map: LocusMap,
) -> Signal:
    hood, conditioner = search.hood, search.hood.conditioner
    row, variant = int(hood.rows([lead.variant])[0]), np.array([lead.variant])
    remainder = hood.given(others)
    chances = causal_chances(hood, lead, others, search.places(lead, remainder))
    members = credible_set(chances, row)
    share = 1 - remainder.dispersion_after(remainder.gains[row]) / remainder.dispersion
    own_tags = hood.rows(tags)[owned[hood.rows(tags)]]
    # A neighbourhood may run over several small contigs.
    is_beside = locus_map.chromosomes[hood.variants] == locus_map.chromosomes[lead.variant]
    positions = np.where(is_beside, locus_map.positions[hood.variants], np.nan)
    ends = credible_interval(hood, positions, chances, row, share)
    bounds = np.nanquantile([*ends, *positions[members], *positions[own_tags]], [0, 1])
    scores = conditioner.scores(variant, others)
    tests = single_variant_tests(scores, textbook=False) | screen(scores)
    log_p = float(search.log_p[row])
    joint = float(tests["log_p"][0]) if others else log_p
    stronger = [other for other in others if search.log_p[hood.rows([other.variant])[0]] < log_p]
    conditional = joint if stronger else log_p
    if 0 < len(stronger) < len(others):
        conditional = float(conditioner.log_p(variant, stronger)[0])
    dominance, variance = _shape(hood, lead, others)
    return Signal(
        lead=lead,
        group=conditioner.group,
        companions=others,
        log_p=log_p,
        log_p_conditional=conditional,
        log_p_joint=joint,
        beta=float(tests["beta"][0]),
        standard_error=float(tests["standard_error"][0]),
        split=int(tests["split"][0]),
        dominance=dominance,
        variance=variance,
        candidates=hood.variants[chances > 0],
        chances=chances[chances > 0],
        credible_set=hood.variants[members],
        bounds=bounds.astype(np.int64),
        interval=hood.variants[(bounds[0] <= positions) & (positions <= bounds[1])][[0, -1]],
        hits=hood.variants[owned & is_beside & (search.log_p < search.level)],
    )


def _shape(hood: Neighbourhood, lead: Lead, others: list[Lead]) -> tuple[float, float]:
    """The degree of dominance, and the variance of the effect."""
    model = hood.model
    codings = model.filled(model.source.read(np.array([lead.variant])))[:, 0]
    effect = hood.coefficients([lead, *others])[:, 0] @ codings * model.unit / model.gain
    if not hood.has_dominance[hood.rows([lead.variant])[0]]:
        return np.nan, float(effect.var())
    additive, deviation = hood.coefficients([Lead(lead.variant, True), *others])[:, 0]
    return float(deviation / additive) if additive else np.nan, float(effect.var())
