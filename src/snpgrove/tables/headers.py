"""Where a table's header is and which columns hold the IDs, judged from its first rows.

`known` is the set of genotyped IIDs.
"""

import re

from snpgrove.errors import InputError
from snpgrove.tables.cells import is_missing, is_number

FAMILY_NAMES = ("fid", "familyid", "famid", "id1")
# In order of preference.
SAMPLE_NAMES = (
    *("iid", "id2", "individualid", "sampleid", "sample", "id", "eid", "taxa", "samplename"),
    *("subjectid", "participantid", "individual", "subject", "accession"),
)
# These name the IDs of a trial, but elsewhere may be a covariate.
LINE_NAMES = (
    *("line", "lineid", "genotype", "geno", "gen", "gid", "entry"),
    *("variety", "cultivar", "hybrid", "clone", "strain"),
)
FEWEST_TRIAL_LINES = 10  # in a table's first rows


def plain_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


def names_ids(cells: list[str]) -> bool:
    return any(plain_name(cell) in SAMPLE_NAMES for cell in cells)


def first_row(rows: list[list[str]], width: int, known: set[str]) -> int:
    """Where the table starts, below any title or notes, and never below a genotyped sample."""
    is_sample = [len(cells) == width and _is_sample(cells, known) for cells in rows]
    above = rows[: is_sample.index(True)] if any(is_sample) else rows
    filled = [sum(map(bool, cells)) for cells in above]
    fitting = [
        at
        for at, cells in enumerate(above)
        if (filled[at] > 1 or len(cells) == 1 or cells[0] == "")
        and len(cells) >= width - 1
        and not any(cells[width:])
    ]
    if named := [at for at in fitting if names_ids(rows[at][:3])]:
        return named[-1]
    if not fitting:
        return len(above) % len(rows)
    # Of several lines of words, the header is the last.
    at = fitting[0]
    while at + 1 in fitting and filled[at + 1] >= filled[at] and _only_names(rows, at + 1):
        at += 1
    return at


def _is_sample(cells: list[str], known: set[str]) -> bool:
    return not known.isdisjoint(cells[:2]) and "iid" not in map(plain_name, cells)


def _only_names(rows: list[list[str]], at: int) -> bool:
    """Whether the row holds no number and no category, which would recur in its column."""
    cells = rows[at]
    recurs = any(other[-1] == cells[-1] != "" for other in rows[at + 1 :])
    has_values = any(is_number(cell) or is_missing(cell) for cell in cells if cell)
    return any(cells) and not recurs and not has_values


def is_header(rows: list[list[str]], known: set[str]) -> bool:
    """Whether the first row names columns, of which some may be named by a number."""
    first = rows[0]
    if _is_sample(first, known):
        return False
    if names_ids(first[:3]):
        return True
    if len(first) == 2 and unnamed_id_columns(rows, known) == (0, 1):
        return False  # a list of FID and IID
    value_columns = range(min(2, len(first) - 1), len(first))
    return any(_only_names([[cell] for cell in _cells(rows, at)], 0) for at in value_columns)


def _cells(body: list[list[str]], column: int) -> tuple[str, ...]:
    return tuple(cells[column] for cells in body if column < len(cells))


def _matches(body: list[list[str]], column: int, known: set[str]) -> int:
    return len(known.intersection(_cells(body, column)))


def id_columns(
    name: str, header: list[str], body: list[list[str]], known: set[str]
) -> tuple[int | None, int]:
    """The columns of FID, if there is one, and of IID."""
    names = [plain_name(heading) for heading in header]
    fid = next((names.index(heading) for heading in FAMILY_NAMES if heading in names), None)
    if "iid" in names:
        return fid, names.index("iid")
    named = [names.index(heading) for heading in SAMPLE_NAMES if heading in names]
    iid = max(named, key=lambda column: _matches(body, column, known), default=None)
    if iid is None or not _matches(body, iid, known):
        iid = _column_of_ids(name, header, body, known, iid)
    return (None if fid == iid else fid), iid


def _column_of_ids(
    name: str, header: list[str], body: list[list[str]], known: set[str], named: int | None
) -> int:
    """The column that holds genotyped samples. Where IDs are numbers, a trait could pass for it."""
    columns = [_cells(body, column) for column in range(len(header))]
    distinct = [column for column, cells in enumerate(columns) if len(set(cells)) == len(cells)]
    texts = [column for column in distinct if not any(map(is_number, columns[column]))]
    first = 0 if header[0] or len(header) < 3 else 1  # R and pandas leave row numbers unnamed
    if named is not None or (first and first in texts and all(map(is_number, columns[0]))):
        distinct = texts
    fitting = {
        columns[column]: column
        for column in reversed(distinct)
        if _matches(body, column, known) > (0 if column <= first else len(body) / 2)
    }
    found = sorted(fitting.values())
    if not set(found) & set(texts):
        found = sorted({*found, *_repeated_ids(header, columns, known, len(found))})
    if len(found) > 1:
        numbers = " and ".join(str(column + 1) for column in found)
        raise InputError(f"Columns {numbers} of {name} could each hold sample IDs. Name one IID.")
    return next(iter(found), first if named is None else named)


def _repeated_ids(
    header: list[str], columns: list[tuple[str, ...]], known: set[str], n_rivals: int
) -> list[int]:
    """Columns that name genotyped lines again and again, as in a trial. Blocks are numbers too."""
    repeated = [
        column
        for column, cells in enumerate(columns)
        if len(set(cells)) < len(cells) and not known.isdisjoint(cells)
    ]
    if named := [column for column in repeated if plain_name(header[column]) in LINE_NAMES]:
        # Beside a column of distinct IDs, a few lines are a covariate.
        return [at for at in named if not n_rivals or len(set(columns[at])) > FEWEST_TRIAL_LINES]
    return [at for at in repeated if not all(map(is_number, known.intersection(columns[at])))]


def unnamed_id_columns(body: list[list[str]], known: set[str]) -> tuple[int | None, int]:
    """FID and IID, as GCTA has them, unless the first column fits the samples better."""
    first, second = _matches(body, 0, known), _matches(body, 1, known)
    return (0, 1) if second >= first and len(body[0]) > (1 if second else 2) else (None, 0)
