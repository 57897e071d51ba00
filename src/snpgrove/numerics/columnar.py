"""Dataclasses whose fields are arrays with a row for each item."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np


class Columnar:
    def take(self, rows: Any) -> Self:
        return type(self)(**{name: values[rows] for name, values in vars(self).items()})

    @classmethod
    def joined(cls, pieces: Iterable[Self]) -> Self:
        tables = [vars(piece) for piece in pieces]
        return cls(**{name: np.concatenate([t[name] for t in tables]) for name in tables[0]})
