"""Genotypes given in Python, as an array or DataFrame of samples by variants."""

from typing import Any

import numpy as np
import pandas as pd

from snpgrove.errors import InputError
from snpgrove.files.limits import check_size
from snpgrove.genotypes.labels import NO_FAMILY, sample_frame, variant_frame
from snpgrove.genotypes.packed import narrowed
from snpgrove.genotypes.source import MISSING_CALL, ArraySource, Genotypes, as_dosages
from snpgrove.numerics.arrays import Array

NAME = "The genotype array"


def read_array(values: Any) -> Genotypes:
    """The index (IID, or FID and IID) and columns give the IDs, which otherwise count from 0."""
    if isinstance(values, Genotypes):
        return values
    if np.ndim(values) != 2:
        raise InputError(f"{NAME} has the shape {np.shape(values)}, but needs (samples, variants).")
    frame = pd.DataFrame(values, copy=False)
    check_size(NAME, *frame.shape)
    index = frame.index
    fid = index.get_level_values(0).astype(str) if index.nlevels > 1 else NO_FAMILY
    samples = sample_frame(index.get_level_values(-1).astype(str), fid)
    variants = variant_frame(NAME, frame.columns.map(str))
    return Genotypes(ArraySource(_variant_major(frame)), samples, variants)


def _variant_major(frame: pd.DataFrame) -> Array:
    values = frame.to_numpy()
    if values.dtype.kind not in "iubf":
        try:
            values = frame.astype("Float32").to_numpy(np.float32, na_value=np.nan)
        except (TypeError, ValueError) as error:
            raise InputError(f"{NAME} must hold numbers, with IDs in its index: {error}.") from None
    if (largest := np.fmax.reduce(values, axis=None)) > 2:
        raise InputError(
            f"{NAME} holds the value {largest}, but calls and dosages run from 0 to 2. "
            "Use NaN or a negative number for a missing one."
        )
    if values.dtype.kind == "f":
        return narrowed(np.ascontiguousarray(as_dosages(values.T)))
    if values.dtype.kind == "i":
        values = np.maximum(values, MISSING_CALL)
    return np.array(values.T, np.int8, order="C")
