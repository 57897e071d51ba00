"""Signals that LD with a stronger one in another neighbourhood explains, as a misplaced copy."""

from dataclasses import replace

import numpy as np

from snpgrove.execution.runner import Runner
from snpgrove.linkage.correlation import chance_correlation
from snpgrove.linkage.same_locus import LocusMap
from snpgrove.null.null_model import NullModel
from snpgrove.numerics.chi_square import chi_square_from_log_p
from snpgrove.signals.conditioning import Conditioner, Lead
from snpgrove.signals.fine_mapping import ECHO_SHARE, Signal


def without_echoes(
    signals: list[Signal], null: NullModel, locus_map: LocusMap, threshold: float, runner: Runner
) -> list[Signal]:
    """Best first. Each is also tested given the stronger ones elsewhere that it correlates with."""
    labels = null.design.groups.labels
    # Where two groups found one signal, that of the lead's own group stands.
    signals = sorted(signals, key=lambda s: (labels[s.lead.variant] != s.group, s.log_p))
    rows = locus_map.unit_rows(np.array([signal.lead.variant for signal in signals], np.int64))
    correlated = np.tril(np.abs(rows @ rows.T) > chance_correlation(rows.shape[1]), -1)
    tasks = {}
    for place, signal in enumerate(signals):
        stronger = (signals[other].lead for other in np.flatnonzero(correlated[place]))
        if distant := [lead for lead in stronger if lead not in signal.companions]:
            tasks[place] = signal, distant
    judged = runner.map(_judge, (null, locus_map, threshold), list(tasks.values()), label="Echoes")
    verdicts = dict(enumerate(signals)) | dict(zip(tasks, judged, strict=True))
    return sorted(filter(None, verdicts.values()), key=lambda signal: signal.log_p)


def _judge(
    shared: tuple[NullModel, LocusMap, float], task: tuple[Signal, list[Lead]]
) -> Signal | None:
    (null, locus_map, threshold), (signal, distant) = shared, task
    variant, conditioner = signal.lead.variant, Conditioner.of(null, signal.group)
    log_p = float(conditioner.log_p(np.array([variant]), [*distant, *signal.companions])[0])
    after, before = chi_square_from_log_p(np.array([log_p, signal.log_p_joint]))
    signs = (
        log_p >= np.log(threshold),
        after < ECHO_SHARE * before,
        any(locus_map.same_locus(lead.variant, variant) for lead in distant),
    )
    # One sign alone fits a near miss, or a second locus that shares some ancestry with the first.
    if sum(map(bool, signs)) >= 2:
        return None
    is_weakest = signal.log_p_conditional == signal.log_p_joint
    conditional = log_p if is_weakest else signal.log_p_conditional
    return replace(signal, log_p_joint=log_p, log_p_conditional=conditional)
