"""Matching a table's rows to the genotyped samples by ID."""

import logging
import unicodedata
from collections.abc import Sequence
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


def sample_names(ids: pd.DataFrame) -> list[str]:
    """IDs as a user would write them."""
    pairs = zip(ids["FID"], ids["IID"], strict=True)
    return [iid if fid in (NO_FAMILY, iid) else f"{fid} {iid}" for fid, iid in pairs]


def distinct(ids: pd.DataFrame) -> pd.DataFrame:
    return _normalised(ids).drop_duplicates()


def check_distinct(ids: pd.DataFrame, origin: str) -> None:
    repeated = ids[_normalised(ids).duplicated()]
    if len(repeated):
        raise InputError(
            f"The sample {sample_names(repeated.head(1))[0]} appears twice in {origin} "
            f"(duplicates in all: {len(repeated):,}). Keep one entry for each sample."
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


def joined_columns(
    table: SampleTable, columns: Sequence[int], samples: pd.DataFrame, kept: Mask
) -> list[Column]:
    """These columns, with a cell for each kept sample."""
    ids, cells = table.read_with_ids(columns)
    identified = (ids["IID"] != "").to_numpy()
    ids, cells = ids[identified], cells[identified]
    check_distinct(ids, table.name)
    rows = matching_rows(samples, ids, table.name)
    matched = np.count_nonzero(rows != ABSENT)
    if not matched:
        raise no_overlap(samples, ids, table.name)
    logger.info(
        "Joined %s by ID: %d rows match genotyped samples, %d do not, and %d samples have no row.",
        *(table.name, matched, len(identified) - matched, len(samples) - matched),
    )
    _check_near_misses(samples[rows == ABSENT], ids.drop(ids.index[rows[rows != ABSENT]]), table)
    rows = rows[kept]
    return [
        Column(
            table.name,
            table.header[column],
            np.where(rows == ABSENT, "", cells[column].to_numpy(object)[rows]),
            cells.index.to_numpy()[rows],
            table.decimal_comma,
        )
        for column in columns
    ]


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


def _check_near_misses(samples: pd.DataFrame, ids: pd.DataFrame, table: SampleTable) -> None:
    """A spreadsheet that turns 007 into 7 would otherwise cost those samples without a word."""
    spellings = {_loosely(iid): iid for iid in set(samples["IID"]) - set(ids["IID"])}
    for row, iid in ids["IID"][~ids["IID"].isin(samples["IID"])].items():
        if _loosely(iid) in spellings:
            logger.warning(
                "Row %d of %s has the ID %s, and the genotypes have %s. IDs are text, so these are "
                "two samples; respell the ID if they are one.",
                *(row, table.name, iid, spellings[_loosely(iid)]),
            )
            return


def _loosely(iid: str) -> str:
    return iid.casefold().lstrip("0").removesuffix(".0")
