"""What the results of `run` and `train` have in common."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TypeVar

Entry = TypeVar("Entry")


class ByTrait(Mapping[str, Entry]):
    """Each trait's entry by its name. Printing it gives the summary that the command prints."""

    traits: Mapping[str, Entry]
    files: list[Path]  # those written

    def __getitem__(self, name: str) -> Entry:
        return self.traits[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.traits)

    def __len__(self) -> int:
        return len(self.traits)

    def __repr__(self) -> str:
        paragraphs = [repr(trait) for trait in self.values()] or ["No trait was analysed."]
        if self.files:
            paragraphs.append("\n  ".join(["Files written", *map(str, self.files)]))
        return "\n\n".join(paragraphs)
