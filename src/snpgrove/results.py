"""What `run` returns."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd


@dataclass(frozen=True)
class TraitResult:
    """One trait's tables, with the columns of its files.

    The overall result of a categorical trait has variants alone; see its classes for the rest.
    """

    name: str
    file_stem: str
    variants: pd.DataFrame
    loci: pd.DataFrame | None = None
    pairs: pd.DataFrame | None = None
    dropped_samples: pd.DataFrame | None = None
    record: dict[str, Any] = field(default_factory=dict)

    def shortlist(self, count: int) -> list[str]:
        """The IDs of the best variants by RANK."""
        ranked = self.variants.dropna(subset="RANK").nsmallest(count, "RANK")
        return ranked["ID"].tolist()


@dataclass(frozen=True)
class Result(Mapping[str, TraitResult]):
    """Each trait's result by its name. It is empty after --dry-run, --prepare or --part."""

    traits: dict[str, TraitResult] = field(default_factory=dict)
    record: dict[str, Any] = field(default_factory=dict)  # as in PREFIX.json

    def __getitem__(self, name: str) -> TraitResult:
        return self.traits[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.traits)

    def __len__(self) -> int:
        return len(self.traits)
