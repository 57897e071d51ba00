"""A table of markers' IDs, chromosomes and positions, for genotypes that have none."""

import logging
import re
from collections.abc import Iterable
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd

from snpgrove.errors import InputError
from snpgrove.files.reading import existing, is_path
from snpgrove.genotypes.labels import NO_CHROMOSOME, variant_frame
from snpgrove.genotypes.matrices.headings import roles
from snpgrove.numerics.arrays import Floats, Indices
from snpgrove.tables.cells import is_missing, is_number
from snpgrove.tables.rows import PREVIEW_ROWS, open_sheet, usual_width

logger = logging.getLogger(__name__)

# Windows are measured in base pairs, and in most species a centimorgan is of this order.
PAIRS_IN_UNIT = 1_000_000
# Without known headings, by the number of columns: GAPIT's map, and PLINK's .map and .bim.
LAYOUTS = {
    3: ("ID", "CHROM", "POS"),
    4: ("CHROM", "ID", "CM", "POS"),
    6: ("CHROM", "ID", "CM", "POS", "ALT", "REF"),
}
GROUPED = re.compile(r"\d{1,3}([,.' \xa0\u202f])\d{3}(\1\d{3})+|\d{1,3}[' \xa0\u202f]\d{3}")
UNNAMED = re.compile(r"[VX]?\d*")  # as R and pandas number their columns


def read_map(value: Any) -> pd.DataFrame:
    """From a file or a DataFrame, in the form of `Genotypes.variants`."""
    if is_path(value):
        return _from_rows(value, (cells for _, cells in open_sheet(existing(value)).rows()))
    frame = pd.DataFrame(value)
    if not pd.api.types.is_integer_dtype(frame.index):
        frame = frame.reset_index(drop=frame.index.name in frame.columns)
    texts = frame.astype(object).where(frame.notna(), "").map(str).to_numpy().tolist()
    is_numbered = pd.api.types.is_integer_dtype(frame.columns)
    return _from_rows("The map", [list(map(str, frame.columns))] * (not is_numbered) + texts)


def _from_rows(name: object, rows: Iterable[list[str]]) -> pd.DataFrame:
    rows = iter(rows)
    preview = list(islice(rows, PREVIEW_ROWS))
    header, start = _header(preview)
    body = [cells for cells in chain(preview[start:], rows) if cells != header]
    width = usual_width([len(_trimmed(cells)) for cells in body[:PREVIEW_ROWS]])
    header = [""] * (width - len(_trimmed(header)) == 1) + _trimmed(header)  # R's row names
    found = roles(header)
    if not _is_placed(found):
        if width not in LAYOUTS:
            raise InputError(
                f"{name} is not a map: it needs columns headed SNP, Chromosome and Position, but "
                f"starts with {' '.join(chain(*preview[:1]))[:60]!r}."
            )
        found = _layout(body[:PREVIEW_ROWS], width)
    found.setdefault("ID", found.get("NAME", _spare_column(found, body)))
    found = {role: at for role, at in found.items() if role not in ("NAME", "OTHER")}
    widest = max(width, len(header))
    for cells in body:
        if len(cells) <= max(found.values()) or any(cells[widest:]):
            raise InputError(
                f"The row of {name} that starts with {cells[0][:40]!r} has {len(cells)} cells, but "
                f"others have {width}. Correct or remove it."
            )
    return placed(name, {role: [cells[at] for cells in body] for role, at in found.items()})


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: max((at + 1 for at, cell in enumerate(cells) if cell), default=0)]


def _header(preview: list[list[str]]) -> tuple[list[str], int]:
    """The header, if its headings are known, and the first row below it and any title."""
    for at, cells in enumerate(preview):
        if _is_placed(roles(cells)):
            return cells, at + 1
    return [], next((at for at, cells in enumerate(preview) if any(map(is_number, cells[1:]))), 0)


def _is_placed(found: dict[str, int]) -> bool:
    return "CHROM" in found and not {"POS", "MB", "CM"}.isdisjoint(found)


def _layout(body: list[list[str]], width: int) -> dict[str, int]:
    """Of the first two columns, the chromosomes are the one that repeats more."""
    found = {role: at for at, role in enumerate(LAYOUTS[width])}
    distinct = [len({cells[at] for cells in body if len(cells) > 1}) for at in (0, 1)]
    if distinct[found["ID"]] < distinct[found["CHROM"]]:
        found["ID"], found["CHROM"] = found["CHROM"], found["ID"]
    return found


def _spare_column(found: dict[str, int], body: list[list[str]]) -> int:
    """The first column of no other use, passing over row numbers."""
    used = {at for role, at in found.items() if role not in ("OTHER", "IID")}
    first = body[0] if body else []
    spare = [at for at in range(len(first)) if at not in used]
    return min(spare, key=lambda at: is_number(first[at]), default=0)


def placed(name: object, columns: dict[str, Any]) -> pd.DataFrame:
    """Variants from columns of text, by their roles. One with no place is on chromosome 0."""
    units = [unit for unit in ("POS", "MB", "CM") if unit in columns]
    for unit in units:
        positions = _numbers(name, columns["ID"], columns[unit])
        if np.nan_to_num(positions).any():
            break
    if unit != "POS" or (np.nan_to_num(positions) % 1).any():
        logger.info("%s is in centimorgans or megabases, so POS is a million times it.", name)
        positions = np.rint(positions * PAIRS_IN_UNIT)
    chrom = pd.Series(columns["CHROM"], dtype=object)
    chrom = chrom.map({text: _chromosome(text) for text in chrom.unique()})
    if (is_unplaced := np.isnan(positions)).any():
        logger.warning(
            f"{name} has no position for {is_unplaced.sum():,} variants. They are tested as "
            f"chromosome {NO_CHROMOSOME}."
        )
    chrom[is_unplaced] = NO_CHROMOSOME
    alleles = columns.get("REF", "."), columns.get("ALT", ".")
    return variant_frame(name, columns["ID"], *alleles, chrom, np.nan_to_num(positions))


def _chromosome(text: str) -> str:
    """A numbered one may come from pandas or a spreadsheet as 1.0 or 1E+00."""
    if is_number(text) and (number := float(_plain_number(text))).is_integer():
        return str(int(number))
    return NO_CHROMOSOME if is_missing(text) else text


def _plain_number(text: str) -> str:
    return "nan" if is_missing(text) else text.replace(",", ".").replace("−", "-")


def _numbers(name: object, ids: Any, texts: Any) -> Floats:
    if all(map(str.isdecimal, texts)):
        return np.array(texts, np.float64)
    if any(map(GROUPED.fullmatch, texts)):
        texts = [text if is_missing(text) else re.sub(r"[,.'\s]", "", text) for text in texts]
    for marker, text in zip(ids, texts, strict=True):
        if not (is_number(text) or is_missing(text)):
            raise InputError(
                f"{name} gives {marker[:40]} the position {text[:40]!r}, which is not a number. "
                "Correct it, or write NA."
            )
    return np.array([float(_plain_number(text)) for text in texts])


def _map_rows(ids: Any, markers: pd.Series) -> Indices:
    """Each ID's row in the map, or -1."""
    names = pd.Series(ids, dtype=object)
    if len(names) == len(markers) and (names.to_numpy() == markers.to_numpy()).all():
        return np.arange(len(names))
    rows = _rows(names, markers)
    if (absent := rows < 0).any():
        rows[absent] = _rows(unmangled(names[absent]), unmangled(markers))
    return rows


def _rows(names: pd.Series, markers: pd.Series) -> Indices:
    """An ID that the map repeats has no one place."""
    single = np.flatnonzero(~markers.duplicated(keep=False))
    return np.append(single, -1)[pd.Index(markers.iloc[single]).get_indexer(names)]


def unmangled(names: Any) -> pd.Series:
    """One spelling for a name and for what R makes of it, as X1.200 of 1:200."""
    texts = pd.Series(names, dtype=object)
    return texts.str.replace(r"^X(?=\d)", "", regex=True).str.replace(r"\W", ".", regex=True)


def with_map(name: str, variants: pd.DataFrame, markers: pd.DataFrame) -> pd.DataFrame:
    """The variants in their places: by ID or, where they are only numbered, in the map's order."""
    rows = _map_rows(variants["ID"], markers["ID"])
    absent = variants["ID"][rows < 0]
    if (
        len(absent)
        and len(variants) == len(markers)
        and all(map(UNNAMED.fullmatch, variants["ID"]))
    ):
        logger.info("%s does not name its variants, so they follow the map's order.", name)
        return markers
    shown = ", ".join(marker[:40] for marker in absent[:3])
    if 2 * len(absent) > len(variants):
        raise InputError(
            f"The map lacks or repeats {len(absent):,} of the {len(variants):,} variants of "
            f"{name}, such as {shown}; it has {', '.join(markers['ID'][:3])}. Give the map "
            "that belongs to these genotypes."
        )
    if len(absent):
        logger.warning(
            f"The map lacks or repeats {len(absent):,} variants, such as {shown}. They are tested "
            f"as chromosome {NO_CHROMOSOME}."
        )
    found = markers.take(rows).set_axis(variants.index)
    found.loc[rows < 0, ["CHROM", "POS", "REF", "ALT"]] = [NO_CHROMOSOME, 0, ".", "."]
    taken = ["ID", "CHROM", "POS", *["REF", "ALT"] * bool((variants["ALT"] == ".").all())]
    found["ID"] = found["ID"].where(rows >= 0, variants["ID"])
    return variants.assign(**{column: found[column] for column in taken})
