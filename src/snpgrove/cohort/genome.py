"""Chromosome names, genome order, and the choice of variants by name."""

import logging
import re
from typing import Any

import numpy as np
import pandas as pd

from snpgrove.errors import InputError
from snpgrove.files.reading import existing, is_path, text_lines
from snpgrove.genotypes.labels import chromosome_key
from snpgrove.numerics.arrays import Indices, Mask
from snpgrove.options import Options

logger = logging.getLogger(__name__)

NON_AUTOSOMES = ("PAR1", "X", "PAR2", "Y", "XY", "MT")  # in genome order
SHOWN_NAMES = 5


class Genome:
    """The order of a table's variants by chromosome and position. Ties keep the file's order."""

    def __init__(self, variants: pd.DataFrame) -> None:
        codes, names = pd.factorize(variants["CHROM"])
        keys = [chromosome_key(name) for name in names]
        self.keys = sorted(set(keys), key=_sort_key)
        codes = pd.Index(self.keys).get_indexer(keys).astype(np.int32)[codes]
        self.order = np.lexsort((variants["POS"].to_numpy(), codes))
        self.chromosomes = codes[self.order]
        self.variants = variants.take(self.order).reset_index(drop=True)

    def on(self, *keys: str) -> Mask:
        """Whether each variant, in genome order, is on one of these chromosomes."""
        return np.isin(self.keys, keys)[self.chromosomes]

    def scanned(self, options: Options) -> Indices:
        """The variants within --chr and --extract, and outside --exclude."""
        within = np.ones(len(self.variants), np.bool_)
        if options.chr:
            within &= self._on_chromosomes(options.chr)
        if options.extract is not None:
            within &= self._listed(options.extract, "--extract", required=True)
        if options.exclude is not None:
            within &= ~self._listed(options.exclude, "--exclude", required=False)
        if not within.any():
            raise InputError("No variant is left after --chr, --extract and --exclude. Widen them.")
        if not within.all():
            logger.info("%d variants are within --chr, --extract and --exclude.", within.sum())
        return np.flatnonzero(within)

    def structure_variants(self, options: Options, is_autosomal: Mask) -> Indices:
        """The autosomal variants, of the user's list if there is one. Failing those, any."""
        listed = np.ones(len(self.variants), np.bool_)
        if options.structure_extract is not None:
            listed = self._listed(options.structure_extract, "--structure-extract", required=True)
        return np.flatnonzero(listed & is_autosomal if is_autosomal[listed].any() else listed)

    def _on_chromosomes(self, names: tuple[str, ...]) -> Mask:
        wanted: list[str] = []
        for name in names:
            found = [key for key in self.keys if _is_named(key, name)]
            if not found:
                logger.warning("--chr %s names no chromosome of the genotypes.", name)
            wanted += found
        if not wanted:
            raise InputError(
                f"--chr {','.join(names)} names no chromosome of the genotypes, which have "
                f"{some_of(self.keys, 30)}."
            )
        return self.on(*wanted)

    def _listed(self, value: Any, flag: str, *, required: bool) -> Mask:
        if is_path(value):
            lines = text_lines(existing(value))
            names = {word.strip('"') for line in lines for word in [*line.split(), line.strip()]}
        else:
            names = set(map(str, np.ravel(list(value) if isinstance(value, set) else value)))
        names -= {"", "."}
        known = listed_names(self.variants)
        listed = known.isin(names).to_numpy()
        if required and not listed.any():
            raise InputError(
                f"{flag} lists no genotyped variant. It has {some_of(sorted(names))}; the "
                f"genotypes have {some_of(known)}. Give one variant ID on each line."
            )
        level = logging.INFO if listed.any() else logging.WARNING
        logger.log(level, "%s lists %d of the genotyped variants.", flag, listed.sum())
        return listed


def listed_names(variants: pd.DataFrame) -> pd.Series:
    """What names each variant in a list: its ID, or CHROM:POS:REF:ALT where the ID is a dot."""
    unnamed = variants.loc[variants["ID"] == ".", ["CHROM", "POS", "REF", "ALT"]].astype(str)
    places = unnamed["CHROM"].str.cat(unnamed[["POS", "REF", "ALT"]], sep=":")
    return variants["ID"].mask(variants["ID"] == ".", places)


def some_of(names: Any, most: int = SHOWN_NAMES) -> str:
    """The first few names, for a message."""
    shown = ", ".join(str(name)[:60] for name in list(names[:most])) or "nothing"
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def _sort_key(key: str) -> tuple[int, list[str]]:
    """Numbers, then X, Y and MT, then other contigs, with scaffold2 before scaffold10."""
    if key in NON_AUTOSOMES:
        return 1 + NON_AUTOSOMES.index(key), []
    parts = [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", key)]
    return (0 if key.isdecimal() else 1 + len(NON_AUTOSOMES)), [*parts, key]


def _is_named(key: str, name: str) -> bool:
    first, _, last = map(chromosome_key, name.partition("-"))
    if first.isdecimal() and last.isdecimal() and key.isdecimal():
        return int(first) <= int(key) <= int(last)
    return key == chromosome_key(name)
