"""Matching a table's rows to the genotyped samples by ID."""

import logging
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from snpgrove.cohort.genome import some_of
from snpgrove.errors import InputError
from snpgrove.genotypes.labels import NO_FAMILY
from snpgrove.numerics.arrays import Indices, Mask
from snpgrove.tables.cells import Column
from snpgrove.tables.sample_tables import SampleTable

logger = logging.getLogger(__name__)

ABSENT = -1
TRIAL_HINT = " A trial needs several rows for most lines, or --environment."
MOST_NEAR_MISSES = 4  # more are a habit of spelling, not a few names that happen to be alike


@dataclass(frozen=True)
class Joined:
    """A table's rows in the samples' order, with an empty row for a sample that it lacks."""

    samples: Indices  # each row's
    columns: dict[int, Column]
    is_trial: bool


def sample_names(ids: pd.DataFrame) -> list[str]:
    """IDs as a user would write them."""
    pairs = zip(ids["FID"], ids["IID"], strict=True)
    return [iid if fid in (NO_FAMILY, iid) else f"{fid} {iid}" for fid, iid in pairs]


def distinct(ids: pd.DataFrame) -> pd.DataFrame:
    return _normalised(ids).drop_duplicates()


def check_distinct(ids: pd.DataFrame, origin: str, hint: str = "") -> None:
    repeated = ids[_normalised(ids).duplicated()]
    if len(repeated):
        raise InputError(
            f"The sample {sample_names(repeated.head(1))[0]} appears twice in {origin} "
            f"(duplicates in all: {len(repeated):,}). Keep one entry for each sample.{hint}"
        )


def matching_rows(samples: pd.DataFrame, ids: pd.DataFrame, origin: str) -> Indices:
    """Each sample's row among the distinct `ids`, or ABSENT."""
    samples, ids = _normalised(samples), _normalised(ids)
    rows = _keys(ids, "\t").get_indexer(_keys(samples, "\t"))
    if samples["IID"].is_unique and ids["IID"].is_unique:
        by_iid = pd.Index(ids["IID"]).get_indexer(samples["IID"])
        if (by_iid != rows).any():
            logger.info("Matched %s on IID alone, since the FIDs differ or are absent.", origin)
        rows = by_iid
    elif (rows == ABSENT).all() and ids["IID"].isin(samples["IID"]).any():
        both = pd.concat([side["IID"][side["IID"].duplicated()] for side in (ids, samples)])
        raise InputError(
            f"The FIDs of {origin} do not match the genotypes', and the IID {both.iloc[0]} appears "
            "twice, so IIDs alone cannot be matched. Give the genotypes' FID and IID on each row."
        )
    if (rows == ABSENT).all() and (joined := _keys(ids, "_")).is_unique:
        rows = joined.get_indexer(samples["IID"])  # as PLINK names samples in a VCF
    return rows


def no_overlap(samples: pd.DataFrame, ids: pd.DataFrame, origin: str) -> InputError:
    return InputError(
        f"No sample ID in {origin} matches the genotypes. It has {some_of(sample_names(ids))}; the "
        f"genotypes have {some_of(sample_names(samples))}. Use the same IDs, in a column named IID."
    )


def join_table(
    table: SampleTable,
    columns: Sequence[int],
    samples: pd.DataFrame,
    kept: Mask,
    *,
    is_trial: bool = False,
) -> Joined:
    """These columns for the kept samples. A table with several rows for most IDs is a trial."""
    ids, cells = table.read_with_ids(columns)
    identified = (ids["IID"] != "").to_numpy()
    ids, cells = ids[identified], cells[identified]
    row_ids = pd.factorize(_keys(_normalised(ids), "\t"))[0]
    _, firsts, counts = np.unique(row_ids, return_index=True, return_counts=True)
    is_trial = is_trial or 2 * int(np.sum(counts > 1)) > len(counts)
    if not is_trial:
        check_distinct(ids, table.name, TRIAL_HINT)
    ids = ids.iloc[firsts]
    matches = matching_rows(samples, ids, table.name)
    check_near_misses(samples, ids, matches, table.name)
    found = matches[matches != ABSENT]
    if not len(found):
        raise no_overlap(samples, ids, table.name)
    matched = counts[found].sum()
    logger.info(
        "Joined %s by ID: %d rows match genotyped samples, %d do not, and %d samples have no row.",
        *(table.name, matched, len(identified) - matched, len(samples) - len(found)),
    )
    wanted = pd.DataFrame({"id": matches[kept]}).reset_index(names="sample")
    pairs = wanted.merge(pd.DataFrame({"id": row_ids}).reset_index(names="row"), "left", "id")
    rows = pairs["row"].fillna(ABSENT).to_numpy(np.int64)
    texts = cells[list(columns)].to_numpy(object)[rows].T
    texts[:, rows == ABSENT] = ""
    numbers = cells.index.to_numpy()[rows]
    joined = {
        column: Column(table.name, table.header[column], text, numbers, table.decimal_comma)
        for column, text in zip(columns, texts, strict=True)
    }
    return Joined(pairs["sample"].to_numpy(), joined, is_trial)


def find_columns(table: SampleTable, names: Sequence[str], flag: str) -> dict[int, str]:
    """The columns of these names, or of ranges such as PC1-PC10, each with the user's name."""
    found: dict[int, str] = {}
    for name in names:
        first, _, last = name.partition("-")
        if matches := _columns_named(table, name):
            found[matches[0]] = name
        elif (start := _columns_named(table, first)) and (end := _columns_named(table, last)):
            low, high = sorted((start[0], end[0]))
            found |= {at: table.header[at] for at in table.value_columns if low <= at <= high}
        else:
            raise InputError(
                f"{flag} names {name}, but {table.name} has no such column. "
                f"Its columns are: {column_names(table)}."
            )
    return found


def column_names(table: SampleTable) -> str:
    return some_of([table.header[column] for column in table.value_columns], 50)


def _columns_named(table: SampleTable, name: str) -> list[int]:
    alike = [at for at in table.value_columns if table.header[at].casefold() == name.casefold()]
    matches = [at for at in alike if table.header[at] == name] or alike
    if len(matches) > 1:
        raise InputError(f"{table.name} has {len(matches)} columns named {name}. Rename them.")
    return matches


def _normalised(ids: pd.DataFrame) -> pd.DataFrame:
    """An accented letter has two encodings, which look alike."""
    return ids[["FID", "IID"]].map(partial(unicodedata.normalize, "NFC"))


def _keys(ids: pd.DataFrame, separator: str) -> pd.Index:
    return pd.Index(ids["FID"].to_numpy(object) + separator + ids["IID"].to_numpy(object))


def check_near_misses(samples: pd.DataFrame, ids: pd.DataFrame, rows: Indices, origin: str) -> None:
    """A program that turns 007 into 7, or B-73 into b73, must not cost those samples silently."""
    unmatched = np.delete(ids["IID"].to_numpy(object), rows[rows != ABSENT])
    lacking = samples["IID"].to_numpy(object)[rows == ABSENT]
    if not len(unmatched):
        return
    spellings = {_loosely(iid): iid for iid in lacking}
    alike = [(iid, spellings.get(_loosely(iid), iid)) for iid in unmatched]
    examples = [f"{theirs} for {ours}" for theirs, ours in alike if theirs != ours]
    message = (
        f"{len(examples):,} IDs in {origin} differ from the genotypes' only in letter case, "
        f"punctuation or leading zeros: {some_of(examples)}. IDs are text, so these do not match. "
        "Respell them, or delete their rows if they are other samples."
    )
    if len(examples) > MOST_NEAR_MISSES:
        raise InputError(message)
    if examples:
        logger.warning(message)


def _loosely(iid: str) -> str:
    """R also puts an X before a name that starts with a digit."""
    plain = re.sub(r"^x(?=\d)|(?<!\d)0+(?=\d)", "", iid.casefold().removesuffix(".0"))
    return re.sub(r"[\W_]", "", plain)
