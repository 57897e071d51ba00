"""Walters's simulated SNPs placed among a user's genotypes, and written with them."""

import logging
from collections.abc import Iterator

import numpy as np
import pandas as pd

from snpgrove.cohort.model import Cohort
from snpgrove.errors import InputError
from snpgrove.genotypes.source import MISSING_CALL, Selection, blocks
from snpgrove.linkage.correlation import CentredSource
from snpgrove.numerics.arrays import Array, Indices
from snpgrove.simulate.output import write_cohort
from snpgrove.simulate.walters import (
    Embedding,
    functional_embedding,
    null_embedding,
    places_between_blocks,
)

logger = logging.getLogger(__name__)


def embed_null_snp(
    cohort: Cohort, anchor: str, frequency: float, correlation: float, rng: np.random.Generator
) -> Embedding:
    """One SNP beside the variant whose ID is `anchor`."""
    places = np.flatnonzero(cohort.variants["ID"].iloc[cohort.scanned] == anchor)
    if len(places) != 1:
        raise InputError(
            f"--anchor must name one variant, but {len(places)} of those kept are named {anchor!r}."
        )
    calls = _read_calls(cohort, cohort.scanned[places])
    n_missing = np.count_nonzero(calls == MISSING_CALL)
    if n_missing or np.ptp(calls) == 0:
        fault = f"lacks a call in {n_missing:,} samples" if n_missing else "does not vary"
        raise InputError(f"The anchor {anchor} {fault}. Choose one that is complete and varies.")
    return null_embedding(calls, places, [(frequency, correlation)], rng)


def embed_functional_sets(cohort: Cohort, rng: np.random.Generator) -> Embedding:
    source = CentredSource(Selection(cohort.source, variants=cohort.scanned))
    places = places_between_blocks(source, cohort.chromosomes[cohort.scanned])
    return functional_embedding(source.n_samples, places, rng)


def write_embedded(prefix: str, cohort: Cohort, embedding: Embedding) -> None:
    """A simulated SNP takes the position of the variant before it, so the map stays sorted."""
    real = cohort.variants.iloc[cohort.scanned].reset_index(drop=True)
    ids = embedding.truth["ID"].to_numpy()
    if len(taken := real["ID"][real["ID"].isin(ids)]):
        raise InputError(
            f"The genotypes already have a variant named {taken.iloc[0]}, as a simulated SNP would "
            "be. Start from the real genotypes, or leave the earlier SNPs out with --exclude."
        )
    simulated = real.iloc[embedding.after].assign(ID=ids, REF="A", ALT="G")
    variants = pd.concat([real, simulated]).sort_index(kind="stable")
    traits = pd.DataFrame({"disease": embedding.is_case + 1})
    truth = embedding.truth.assign(FOLLOWS=real["ID"].to_numpy()[embedding.after])
    write_cohort(prefix, cohort.samples, variants, _merged_blocks(cohort, embedding), traits, truth)
    logger.info(
        f"Embedded {len(simulated):,} simulated among {len(real):,} real variants; "
        f"{embedding.is_case.sum():,} of {len(traits):,} samples are cases."
    )


def _merged_blocks(cohort: Cohort, embedding: Embedding) -> Iterator[Array]:
    for places in blocks(np.arange(len(cohort.scanned)), cohort.source.n_samples):
        here = np.isin(embedding.after, places)
        calls = _read_calls(cohort, cohort.scanned[places])
        yield np.insert(calls, embedding.after[here] - places[0] + 1, embedding.calls[here], axis=0)


def _read_calls(cohort: Cohort, variants: Indices) -> Array:
    if cohort.source.has_dosages:
        raise InputError(
            "The genotypes are dosages, but SNPs can be embedded only among hard calls. "
            "Convert them with `plink2 --make-bed`."
        )
    return cohort.source.read(variants)
