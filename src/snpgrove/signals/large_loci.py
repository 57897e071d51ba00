"""Outcomes in which large loci are just what the whitened genotypes would give.

In a large cohort the whitening is exact only along some axes. Its small error, times a large
effect, would pass for a second signal and move the first. So a rough fit of each group's loci is
taken from the outcome exactly, and put back as the whitening sees it.
"""

from dataclasses import dataclass

import numpy as np

from snpgrove.association.measure import Measures
from snpgrove.execution.runner import Runner
from snpgrove.null.null_model import NullModel
from snpgrove.numerics.arrays import Floats, Indices, Mask, evenly_spaced
from snpgrove.signals.conditioning import Conditioner, Lead
from snpgrove.signals.neighbourhood import Neighbourhood

# The rough fit chooses among this many of a group's best hits, and as many spread over the rest.
HITS = 32
LEAST_GAIN = 25.0
MOST_LEADS = 16


@dataclass(frozen=True)
class _Hits:
    group: int
    variants: Indices
    has_dominance: Mask


def exact_outcomes(
    null: NullModel,
    numbers: Indices,
    measures: Measures,
    threshold: float,
    runner: Runner,
    task_bytes: int,
) -> dict[int, Floats]:
    """By group, for those that need one."""
    if null.design.is_exact or not null.is_mixed:
        return {}
    log_p, tasks = measures.log_p, []
    hits = np.flatnonzero(log_p < np.log(threshold))
    labels = null.design.groups.labels[numbers[hits]]
    for group in np.unique(labels).tolist():
        own = hits[labels == group]
        best = own[np.argsort(log_p[own], kind="stable")[:HITS]]
        rows = np.union1d(best, evenly_spaced(own, HITS))
        tasks.append(_Hits(group, numbers[rows], measures.has_dominance[rows]))
    fits = runner.map(_rough_fit, null, tasks, label="Large loci", task_bytes=task_bytes)
    found = {task.group: fit for task, fit in zip(tasks, fits, strict=True) if fit is not None}
    if not found:
        return {}
    effects, outcomes = np.array(list(found.values())).transpose(1, 0, 2)
    solved = null.covariance.solve(effects, np.array(list(found)), runner)
    return {
        group: (outcome - null.covariance.whitener(group).shrink(row, -1)).astype(np.float32)
        for group, outcome, row in zip(found, outcomes, solved, strict=True)
    }


def _rough_fit(null: NullModel, hits: _Hits) -> tuple[Floats, Floats] | None:
    """The loci's adjusted effect, and the outcome with its whitened form added."""
    hood = Neighbourhood(Conditioner.of(null, hits.group), hits.variants, hits.has_dominance)
    leads: list[Lead] = []
    while len(leads) < MOST_LEADS and (left := hood.given(leads)).gains.max() > LEAST_GAIN:
        leads.append(hood.lead(int(left.gains.argmax()), left))
    if not leads:
        return None
    model, whitener = hood.model, hood.model.whitener
    codings = model.filled(model.source.read(np.array([lead.variant for lead in leads])))
    effect = np.tensordot(hood.coefficients(leads), codings, 2)
    outcome = model.outcome + whitener.whiten(effect)
    adjusted = whitener.without_fixed_effects(whitener.scaling.apply(effect[None] / model.gain))
    return adjusted[0], outcome
