"""Grouping significant variants into loci by their LD with stronger ones."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri_exp

from snpgrove.genotypes.source import blocks
from snpgrove.linkage.correlation import (
    LINKAGE_SAMPLES,
    FloatSource,
    chance_correlation,
    inverse_lengths,
)
from snpgrove.numerics.arrays import Array, Floats, Indices, Mask

# A variant joins a lead when the z that LD with the lead would give it is this share of its own.
# The lead's z is the larger, so an |r| this high is always enough.
EXPLAINED_SHARE = 0.5
# It also joins a lead that is this near, in base pairs, if their LD is beyond chance.
NEAR = 250_000
LEAST_LOG_P = -1e12  # keeps z finite for a p of 0


@dataclass(frozen=True)
class Clump:
    """One locus, as indices of variants in the source."""

    lead: int
    members: Indices  # sorted, with the lead among them


@dataclass(frozen=True)
class _Hits:
    """Significant variants of one chromosome, strongest first."""

    variants: Indices
    rows: Floats  # centred genotypes of length 1
    z: Floats
    positions: Indices

    def take(self, which: Array) -> "_Hits":
        return _Hits(*(column[which] for column in vars(self).values()))


def clump(
    source: FloatSource,
    log_p: Floats,
    chromosomes: Indices,
    positions: Indices,
    log_threshold: float,
) -> list[Clump]:
    """Clumps of the variants whose natural log p is below `log_threshold`, best first.

    The arrays cover every variant of the source, with NaN for one that was not tested.
    From the smallest p up, a variant joins the strongest lead on its chromosome that accounts for
    it, or else becomes a lead. No window limits a clump, since LD in crosses and inbred lines
    spans tens of megabases.
    """
    significant = np.flatnonzero(log_p < log_threshold)
    if len(significant) == 0:
        return []
    ranked = significant[np.argsort(log_p[significant], kind="stable")]
    leads = np.empty(len(log_p), np.int64)
    for variants in _groups(ranked, chromosomes[ranked]):
        leads[variants] = _find_leads(source, variants, log_p, positions)
    groups = _groups(significant, leads[significant])
    clumps = [Clump(int(leads[members[0]]), members) for members in groups]
    return sorted(clumps, key=lambda found: log_p[found.lead])


def _groups(values: Indices, keys: Indices) -> list[Indices]:
    """The values split by key, each group in its original order."""
    order = np.argsort(keys, kind="stable")
    return np.split(values[order], np.flatnonzero(np.diff(keys[order])) + 1)


def _find_leads(source: FloatSource, ranked: Indices, log_p: Floats, positions: Indices) -> Indices:
    """Each variant's lead. Only the leads' genotypes outlive a block."""
    earlier: list[_Hits] = []
    chosen = []
    # A block's hits are compared with each other, so few samples must not make it long.
    for variants in blocks(ranked, max(source.n_samples, LINKAGE_SAMPLES)):
        hits = _read_hits(source, variants, log_p, positions)
        own_leads = variants.copy()
        free: Indices = np.arange(len(variants))
        for leads in earlier:
            free = _claim(hits, free, leads, own_leads)
        candidates = hits.take(free)
        is_lead = _unclaimed(_joins(candidates, candidates))
        if is_lead.any():
            earlier.append(candidates.take(is_lead))
            _claim(hits, free[~is_lead], earlier[-1], own_leads)
        chosen.append(own_leads)
    return np.concatenate(chosen)


def _claim(hits: _Hits, free: Indices, leads: _Hits, own_leads: Indices) -> Indices:
    """Give each free hit the first of these leads that it joins; return those still free."""
    joins = _joins(hits.take(free), leads)
    claimed = joins.any(axis=1)
    own_leads[free[claimed]] = leads.variants[joins[claimed].argmax(axis=1)]
    return free[~claimed]


def _read_hits(source: FloatSource, variants: Indices, log_p: Floats, positions: Indices) -> _Hits:
    rows = source.read(variants)
    z = -ndtri_exp(np.maximum(log_p[variants], LEAST_LOG_P) - np.log(2))
    return _Hits(variants, rows * inverse_lengths(rows)[:, None], z, positions[variants])


def _joins(hits: _Hits, leads: _Hits) -> Mask:
    """Whether each lead (column) would account for each weaker hit (row)."""
    r = np.abs(hits.rows @ leads.rows.T)
    explained = r * leads.z >= EXPLAINED_SHARE * hits.z[:, None]
    near = np.abs(hits.positions[:, None] - leads.positions) <= NEAR
    linked = r > chance_correlation(hits.rows.shape[1])
    return explained | (near & linked)


def _unclaimed(joins: Mask) -> Mask:
    """The hits that join no earlier hit which is itself a lead."""
    is_lead = np.ones(len(joins), np.bool_)
    for hit in range(len(joins)):
        if is_lead[hit]:
            is_lead[hit + 1 :] &= ~joins[hit + 1 :, hit]
    return is_lead
