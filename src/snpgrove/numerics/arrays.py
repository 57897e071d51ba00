"""Array types, and random streams that do not depend on the order of the work."""

import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]


def random_stream(seed: int, *labels: int | str) -> np.random.Generator:
    """A generator of its own for each seed and labels, such as ("decoys", region)."""
    words = [zlib.crc32(label.encode()) if isinstance(label, str) else label for label in labels]
    return np.random.default_rng([seed, len(words), *words])


def standardised(values: Array) -> Floats:
    """A vector, or each column, with mean 0 and variance 1; zeros if it is constant."""
    deviations = values.std(axis=0)
    return (values - values.mean(axis=0)) / np.where(deviations > 0, deviations, 1)


def evenly_spaced(values: Indices, count: int) -> Indices:
    """At most `count` of the values, spread over their whole range."""
    if len(values) <= count:
        return values
    return values[np.arange(count) * len(values) // count]
