"""Genotypes given in Python, as an array or DataFrame."""

from typing import Any

import numpy as np
import pandas as pd

from snpgrove.errors import InputError
from snpgrove.files.limits import check_size
from snpgrove.genotypes.matrices.allele_coding import find_coding
from snpgrove.genotypes.matrices.headings import count_labels, roles
from snpgrove.genotypes.matrices.orientation import Margins
from snpgrove.genotypes.packed import narrowed
from snpgrove.genotypes.source import ArraySource, Genotypes, as_dosages, block_cells
from snpgrove.genotypes.spool import BLANK
from snpgrove.genotypes.store import MatrixHints
from snpgrove.numerics.arrays import Array

NAME = "The genotype array"


def read_array(values: Any, hints: MatrixHints, *, plain: bool) -> tuple[Genotypes, list[str]]:
    """The genotypes and notes for the log. `plain` is as for `find_coding`.

    The index (IID, or FID and IID) and columns give the IDs, which otherwise count from 0.
    """
    if isinstance(values, Genotypes):
        return values, []
    if np.ndim(values) != 2:
        raise InputError(f"{NAME} has the shape {np.shape(values)}, but needs (samples, variants).")
    check_size(NAME, *np.shape(values))
    margins, numbers = _separated(pd.DataFrame(values, copy=False), plain)
    samples_in_rows = margins.has_samples_in_rows(hints, otherwise=True)
    rows = numbers.T if samples_in_rows else numbers
    step = block_cells(rows.shape[1]) // rows.shape[1]
    runs = [rows[start : start + step] for start in range(0, len(rows), step)]
    coding, note = find_coding(
        NAME, map(_compact, runs), _compact(runs[0]), hints.coding, plain=plain
    )
    blocks = [narrowed(coding.dosages(_compact(run))) for run in runs]
    if any(block.dtype != np.int8 for block in blocks):
        blocks = [as_dosages(block) if block.dtype == np.int8 else block for block in blocks]
    source = ArraySource(np.concatenate(blocks))
    return Genotypes(source, *margins.tables(samples_in_rows), coding.ploidy), [note]


def _separated(frame: pd.DataFrame, plain: bool) -> tuple[Margins, Array]:
    """Labels come from the index or, as read_csv leaves them, from the first columns."""
    names = list(map(str, frame.columns))
    first = frame.iloc[:, 0]
    is_text = pd.to_numeric(first, errors="coerce").isna().all() and first.notna().all()
    is_named = not plain and roles(names[:1]).keys() - {"OTHER"}
    count = count_labels(names) if len(names) > 1 and (is_text or is_named) else 0
    labels, headings = frame.iloc[:, :count], names[:count]
    if not count or not pd.api.types.is_integer_dtype(frame.index):
        index = frame.index.to_frame(index=False)
        labels = pd.concat([index, labels.reset_index(drop=True)], axis=1)
        headings = [str(name or "") for name in frame.index.names] + headings
        if index.shape[1] > 1 and "CHROM" not in roles(headings):
            headings[: index.shape[1]] = ["FID", *[""] * (index.shape[1] - 2), "IID"]
    texts = labels.astype(object).map(str).to_numpy(object)
    return Margins(NAME, headings, texts, names[count:]), _numbers(frame.iloc[:, count:])


def _numbers(frame: pd.DataFrame) -> Array:
    values = frame.to_numpy()
    if values.dtype.kind in "iubf":
        return values
    try:
        return frame.astype("Float32").to_numpy(np.float32, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"{NAME} must hold numbers, with IDs in its index: {error}.") from None


def _compact(run: Array) -> Array:
    """In one of the two forms that a coding reads."""
    is_small = run.dtype.kind != "f" and run.min() > BLANK and run.max() < -BLANK
    return np.ascontiguousarray(run, np.int8 if is_small else np.float32)
