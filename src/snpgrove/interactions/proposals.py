"""The pairs that go to the exact test: a few for each two loci, at their best tags."""

from itertools import compress

import numpy as np

from snpgrove.execution.runner import Runner
from snpgrove.genotypes.source import Selection
from snpgrove.interactions.exhaustive.all_pairs import Screened
from snpgrove.interactions.modifiers import best_modifier, find_modifiers
from snpgrove.interactions.partners import Pair, Partners
from snpgrove.interactions.probes import make_probes
from snpgrove.interactions.scales import Scale
from snpgrove.interactions.selection import ALL_PAIRS, MODIFIERS, SHORTLIST, SearchSpace
from snpgrove.linkage.correlation import CentredSource, inverse_lengths, linkage_samples
from snpgrove.numerics.arrays import Indices, Mask

# A pair is dropped if a better one has both its partners in this much LD with its own.
ECHO_R_SQUARED = 0.3
MOST_PROPOSED = 200  # by each search
REFINED_FLANK = 50  # variants on each side of a representative


def propose_pairs(
    space: SearchSpace, partners: Partners, scale: Scale, screened: Screened | None, runner: Runner
) -> list[Pair]:
    """Each pair once, with its stronger variant first and a covariate last."""
    thresholds, pairs = space.thresholds, []
    searches = {
        SHORTLIST: (space.shortlist.tolist(), space.shortlist),
        MODIFIERS: (space.anchors, space.variants),
    }
    for name, (keys, variants) in searches.items():
        if keys:
            probes = make_probes(partners, keys, scale)
            hits = find_modifiers(probes, np.sort(variants), thresholds[name], runner)
            pairs += _without_echoes(hits, partners)
    if screened is not None:
        hits = _without_echoes(list(map(tuple, screened.pairs.tolist())), partners)
        shared = space, partners, scale
        pairs += runner.map(_refined, shared, hits, label="Refining pairs")
    ranks = {variant: rank for rank, variant in enumerate(space.shortlist.tolist())}

    def in_order(pair: Pair) -> Pair:
        first, second = sorted(pair, key=lambda key: (key < 0, ranks.get(key, len(ranks)), key))
        return first, second

    return list(dict.fromkeys(map(in_order, pairs)))


def _without_echoes(pairs: list[Pair], partners: Partners) -> list[Pair]:
    """The pairs are given best first. One whose own partners are linked is dropped too."""
    if not pairs:
        return []
    keys, places = np.unique(pairs, return_inverse=True)
    is_linked, is_kept = _linked(keys, partners), np.zeros(len(pairs), bool)
    for number, (first, second) in enumerate(places):
        one, other = places[is_kept].T
        straight = is_linked[first, one] & is_linked[second, other]
        is_echo = (straight | is_linked[first, other] & is_linked[second, one]).any()
        is_kept[number] = not (is_echo or is_linked[first, second])
    return list(compress(pairs, is_kept))[:MOST_PROPOSED]


def _linked(keys: Indices, partners: Partners) -> Mask:
    """A covariate is linked to itself alone."""
    source = partners.model.source
    rows = CentredSource(Selection(source, linkage_samples(source.n_samples))).read(keys.clip(0))
    rows *= (inverse_lengths(rows) * (keys >= 0))[:, None]
    return ((rows @ rows.T) ** 2 > ECHO_R_SQUARED) | np.eye(len(keys), dtype=bool)


def _refined(shared: tuple[SearchSpace, Partners, Scale], pair: Pair) -> Pair:
    """Each side in turn moves to the usable variant nearby that fits best with the other."""
    (space, partners, scale), (fixed, moved) = shared, pair
    for _ in range(2):
        place = int(np.searchsorted(space.variants, moved))
        around = space.variants[max(place - REFINED_FLANK, 0) : place + REFINED_FLANK + 1]
        probes = make_probes(partners, [fixed], scale)
        fixed, moved = best_modifier(probes, around, space.thresholds[ALL_PAIRS]), fixed
    return fixed, moved
