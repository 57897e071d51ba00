"""Finding a model's variants in new genotypes, from their labels alone.

Allele frequencies are never consulted, since they would tie a sample's prediction to the others.
"""

import logging
from dataclasses import dataclass

import numpy as np
import pandas as pd

from snpgrove.cohort.genome import listed_names, some_of
from snpgrove.errors import InputError
from snpgrove.genotypes.labels import NO_CHROMOSOME, chromosome_key
from snpgrove.numerics.arrays import Array, Indices, Mask
from snpgrove.prediction.applying import LEAST_AVAILABLE
from snpgrove.prediction.predictor import Predictor
from snpgrove.prediction.variant_sums import UNMATCHED

logger = logging.getLogger(__name__)

UNKNOWN_ALLELES = {".", "0", "", "N"}
COMPLEMENTS = {"A": "T", "C": "G", "G": "C", "T": "A"}
# How a file's alleles fit the model's, from the best fit to none. Odd numbers are swaps.
SAME, SWAPPED, FLIPPED, FLIPPED_AND_SWAPPED, OTHER_ALLELES = range(5)
# A/T and C/G variants follow the others' strand if fewer than this share of those disagree.
STRAYS = 0.01
WARNED_BELOW = 0.9


@dataclass(frozen=True)
class Matches:
    rows: Indices  # of each of the model's variants, or UNMATCHED
    is_swapped: Mask
    counts: dict[str, int]
    available: float  # the share of the model


def match_variants(model: Predictor, variants: pd.DataFrame, *, by_id: bool) -> Matches:
    ours = model.variants
    _check_width(model, variants)
    pairs = _pairs(ours["ID"], variants["ID"], ".").assign(by_id=True)
    if not by_id:
        pairs = pd.concat([_placed_pairs(ours, variants).assign(by_id=False), pairs])
    n_named = pairs["own"].nunique()
    pairs = pairs.assign(fit=_fits(ours.iloc[pairs["own"]], variants.iloc[pairs["row"]]))
    pairs = pairs[pairs["fit"] != OTHER_ALLELES]
    if not by_id:
        _check_assembly(ours, variants, pairs)
    pairs = _best_pairs(pairs, ours["ID"], variants["ID"])
    own, fits = pairs["own"].to_numpy(), pairs["fit"].to_numpy()
    is_flipped, is_ambiguous = fits >= FLIPPED, _is_ambiguous(ours)[own]
    tells = ~is_ambiguous & _has_strand(ours.iloc[own]) & _has_strand(variants.iloc[pairs["row"]])
    flipped_share = is_flipped[tells].sum() / max(tells.sum(), 1)
    is_dropped = is_ambiguous & (STRAYS <= flipped_share <= 1 - STRAYS)
    # On the other strand, A/T reads as T/A.
    turned = is_ambiguous & (flipped_share > 1 - STRAYS)
    rows, is_swapped = np.full(len(ours), UNMATCHED), np.zeros(len(ours), bool)
    rows[own] = np.where(is_dropped, UNMATCHED, pairs["row"])
    is_swapped[own] = ((fits % 2 == 1) ^ turned) & ~is_dropped
    counts = {
        "matched": np.sum(rows != UNMATCHED),
        "by_id": np.sum(pairs["by_id"] & ~is_dropped),
        "swapped": is_swapped.sum(),
        "flipped": np.sum(is_flipped | turned),
        "ambiguous": is_ambiguous.sum(),
        "ambiguous_dropped": is_dropped.sum(),
        "other_alleles": n_named - len(own),
        "absent": len(ours) - n_named,
    }
    available = min(float(model.importance[rows != UNMATCHED].sum(dtype=float)), 1.0)
    matches = Matches(rows, is_swapped, {k: int(n) for k, n in counts.items()}, available)
    _report(matches, ours, variants)
    return matches


def _pairs(ours: pd.Series, theirs: pd.Series, nothing: object) -> pd.DataFrame:
    """Every pair of places with the same key."""
    left, right = (
        pd.DataFrame({"key": keys.to_numpy()[kept], name: np.flatnonzero(kept)})
        for keys, name, kept in [
            (ours, "own", (ours != nothing).to_numpy()),
            (theirs, "row", theirs.isin(ours).to_numpy()),
        ]
    )
    return left.merge(right, on="key")[["own", "row"]]


def _placed_pairs(ours: pd.DataFrame, theirs: pd.DataFrame) -> pd.DataFrame:
    pairs = _pairs(_positions(ours), _positions(theirs), 0)
    left = _chromosomes(ours)[pairs["own"]]
    return pairs[left == _chromosomes(theirs)[pairs["row"]]]


def _chromosomes(variants: pd.DataFrame) -> Array:
    codes, names = pd.factorize(variants["CHROM"])
    return np.array([chromosome_key(name) for name in names], object)[codes]


def _positions(variants: pd.DataFrame) -> pd.Series:
    """0 for a variant with no place."""
    return variants["POS"].where(variants["CHROM"] != NO_CHROMOSOME, 0)


def _fits(ours: pd.DataFrame, theirs: pd.DataFrame) -> Indices:
    columns = [side[name].tolist() for side in (ours, theirs) for name in ("REF", "ALT")]
    quartets = list(zip(*columns, strict=True))
    known = {alleles: _fit(*map(_allele, alleles)) for alleles in set(quartets)}
    return np.array([known[alleles] for alleles in quartets], np.int64)


def _allele(text: str) -> str | None:
    """None where the file does not say, as when no sample in it carries the allele."""
    return None if text.upper() in UNKNOWN_ALLELES else text.upper()


def _fit(ref: str | None, alt: str | None, new_ref: str | None, new_alt: str | None) -> int:
    flipped = [allele and COMPLEMENTS.get(allele, "?") for allele in (new_ref, new_alt)]
    readings = [(new_ref, new_alt), (new_alt, new_ref), flipped, flipped[::-1]]
    for fit, (first, second) in enumerate(readings):
        pairs = [(ref, first), (alt, second)]
        is_crossed = (ref and ref == second) or (alt and alt == first)
        if all(a == b for a, b in pairs if a and b) and not is_crossed:
            return fit
    return OTHER_ALLELES


def _is_ambiguous(variants: pd.DataFrame) -> Mask:
    return (variants["REF"].str.upper().map(COMPLEMENTS) == variants["ALT"].str.upper()).to_numpy()


def _has_strand(variants: pd.DataFrame) -> Mask:
    """Not an insertion or deletion, or a variant whose alleles the file does not give."""
    alleles = (variants["REF"] + variants["ALT"]).str.upper()
    return alleles.str.fullmatch("[ACGT].|.[ACGT]").to_numpy(bool)


def _best_pairs(pairs: pd.DataFrame, ours: pd.Series, theirs: pd.Series) -> pd.DataFrame:
    """One row for each variant. Of several at one position, that with its ID comes first."""
    renamed = ours.to_numpy()[pairs["own"]] != theirs.to_numpy()[pairs["row"]]
    # Rows that nothing tells apart are paired in their order.
    turns = [
        pairs.groupby(side)[other].rank("dense") for side, other in [("own", "row"), ("row", "own")]
    ]
    ranked = pairs.assign(renamed=renamed, out_of_turn=turns[0].to_numpy() != turns[1].to_numpy())
    order = ["by_id", "renamed", "fit", "out_of_turn", "row"]
    return ranked.sort_values(order, kind="stable").drop_duplicates("own")


def _check_width(model: Predictor, variants: pd.DataFrame) -> None:
    """The columns of a bare array are known only by their order."""
    count, ids = len(variants), variants["ID"]
    is_bare = ids.iloc[0] == "0" and ids.iloc[-1] == str(count - 1)
    if is_bare and count != model.n_variants_read:
        raise InputError(
            f"The genotypes have {count:,} unnamed variants, but the model was trained on "
            f"{model.n_variants_read:,}. Give the same columns in the same order, or name them."
        )


def _check_assembly(ours: pd.DataFrame, theirs: pd.DataFrame, pairs: pd.DataFrame) -> None:
    """Stop if most variants have their ID and alleles only at another position."""
    named = pairs[pairs["by_id"]]
    old, new = (
        _positions(ours).to_numpy()[named["own"]],
        _positions(theirs).to_numpy()[named["row"]],
    )
    stayed = named["own"][(old == new) | (old == 0) | (new == 0)]
    moved = np.flatnonzero(~named["own"].isin(stayed))
    count = named["own"].iloc[moved].nunique()
    if count > pairs["own"].nunique() / 2:
        name = ours["ID"].iloc[named["own"].iloc[moved[0]]]
        raise InputError(
            f"The genotypes seem to be on another assembly: {count:,} of the model's variants have "
            f"another position there, such as {name[:60]}, at {new[moved[0]]:,} instead of "
            f"{old[moved[0]]:,}. Lift them over, or give --by-id if the IDs name the same variants."
        )


def _report(matches: Matches, ours: pd.DataFrame, theirs: pd.DataFrame) -> None:
    counts = matches.counts
    found = (
        f"The genotypes have {counts['matched']:,} of the model's {len(ours):,} variants, so "
        f"{matches.available:.1%} of the model is available."
    )
    details = (
        "{by_id:,} were matched by ID, {swapped:,} had swapped alleles and {flipped:,} a flipped "
        "strand. {absent:,} were absent and {other_alleles:,} had other alleles. Of {ambiguous:,} "
        "A/T and C/G variants, {ambiguous_dropped:,} were left out because the strand is ambiguous."
    ).format(**counts)
    if matches.available < LEAST_AVAILABLE:
        raise InputError(
            f"{found} At least {LEAST_AVAILABLE:.0%} is needed. {details} The model has "
            f"{_examples(ours)}; the genotypes have {_examples(theirs)}. Check that both are on "
            "one assembly. Impute the others, or train again with --extract on the shared ones."
        )
    level = logging.WARNING if matches.available < WARNED_BELOW else logging.INFO
    logger.log(level, "%s %s", found, details)


def _examples(variants: pd.DataFrame) -> str:
    first = variants.head(2)
    labels = zip(listed_names(first), first["CHROM"], first["POS"], strict=True)
    return some_of([f"{name} at {chromosome}:{position}" for name, chromosome, position in labels])
