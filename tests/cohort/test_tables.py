"""However a table was saved, each sample gets its own value, or the message names the cause."""

import gzip
from contextlib import suppress

import numpy as np
import openpyxl
import pandas as pd
import pytest

from snpgrove import InputError
from tests.cohort.loading import load
from tests.genotypes.writing import mutated

IIDS, FIDS = ["007", "7", "1e5", "NA", "Zoë", "x"], ["a", "a", "b", "c", "d", "e"]
CLEAN = """FID IID age height
other gone 33 9.5
d Zoë 20 -1.25
a 7 31 2.5
c NA 44 NA
a 007 25 0.125
b 1e5 52 3
"""
EXPECTED = {"007": 0.125, "7": 2.5, "1e5": 3, "Zoë": -1.25}
ROWS = [line.split() for line in CLEAN.splitlines()]


def joined(separator, rows=ROWS):
    return "".join(separator.join(row) + "\n" for row in rows)


def values_of(pheno, name="height", iids=IIDS, fids=FIDS):
    trait = load(iids, fids, pheno=pheno, pheno_name=name).traits[0]
    return dict(zip(np.array(iids)[trait.samples], trait.values, strict=True))


@pytest.fixture
def saved(tmp_path):
    def save(content, name="traits.txt"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


SPELLINGS = {
    "spaces": CLEAN,
    "tabs": joined("\t"),
    "aligned": joined("    "),
    "spaces and tabs": joined("\t", [[f"{row[0]} {row[1]}", *row[2:]] for row in ROWS]),
    "commas": joined(","),
    "commas and spaces": joined(", "),
    "decimal commas": joined(";").replace(".", ","),
    "decimal commas with tabs": joined("\t").replace(".", ","),
    "decimal commas with spaces": CLEAN.replace(".", ","),
    "quoted decimal commas": joined(",", [[f'"{c}"' for c in row] for row in ROWS]).replace(
        ".", ","
    ),
    "quotes": joined(" ", [[f'"{cell}"' for cell in row] for row in ROWS]),
    "CRLF and BOM": "\ufeff" + joined(",").replace("\n", "\r\n"),
    "CR": joined("\t").replace("\n", "\r"),
    "blank rows": "\n" + joined(",").replace("\n", "\n,,,\n\n"),
    "trailing separators": joined("\t").replace("\n", "\t\n"),
    "empty cell": joined(",").replace("44,NA", "44,"),
    "empty cell between spaces": CLEAN.replace("52", "").replace("44 NA", "44 "),
    "title": "Heights by sample, 2021\n\n" + joined("\t"),
    "title as wide": "Sample heights from 2021\n" + CLEAN,
    "padded title": "Heights,,,\n" + joined(","),
    "title and plain ID name": "Plant heights in all of the plots\n"
    + joined(" ", [row[1:] for row in ROWS]).replace("IID", "Line"),
    "comments and a footer": "## made today\n# by me\n" + joined("\t") + "End\n",
    "no final newline": CLEAN[:-1],
    "letter case": CLEAN.replace("FID IID age height", "fid iid AGE HEIGHT").replace(
        "4 NA", "4 na"
    ),
    "#FID": "#" + CLEAN,
    "#IID": "#" + joined("\t", [row[1:] for row in ROWS]),
    "another ID name": joined(",", [row[1:] for row in ROWS]).replace("IID", "Plant code"),
    "IDs last": joined(",", [[*row[2:], row[1]] for row in ROWS]).replace("IID", "Plant code"),
    "other FIDs": joined(" ", [ROWS[0], *(["0", *row[1:]] for row in ROWS[1:])]),
    "R row names": joined(" ", [ROWS[0][2:], *(row[1:] for row in ROWS[1:])]),
    "R row numbers": joined(" ", [ROWS[0], *([str(n), *row] for n, row in enumerate(ROWS[1:]))]),
    "R csv": joined(",", [[str(n or ""), *row[1:]] for n, row in enumerate(ROWS)]).replace(
        "IID", "L"
    ),
    "decomposed accents": CLEAN.replace("ë", "e\u0308"),
    "-9": CLEAN.replace("44 NA", "44 -9"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings_give_the_clean_result(saved, spelling):
    assert values_of(saved(SPELLINGS[spelling])) == EXPECTED


@pytest.mark.parametrize("start", [0, 1])
@pytest.mark.parametrize("first", [0, 1])
def test_headerless_files(saved, start, first):
    text = joined(" ", [row[first:] for row in ROWS[1 + start :]])
    assert values_of(saved(text), "PHENO2") == EXPECTED


def test_gzip_and_xlsx(saved, tmp_path):
    assert values_of(saved(gzip.compress(CLEAN.encode()), "traits.txt.gz")) == EXPECTED
    book = openpyxl.Workbook()
    for row in [["Heights"], [], ROWS[0]]:
        book.active.append(row)
    for fid, iid, age, height in ROWS[1:]:
        book.active.append([fid, iid, int(age), None if height == "NA" else float(height)])
    book.save(tmp_path / "traits.xlsx")
    assert values_of(tmp_path / "traits.xlsx") == EXPECTED


def test_python_objects():
    series = pd.Series(EXPECTED, name="height")[::-1]
    frame = series.rename_axis("IID").reset_index()
    for pheno in (series, series.to_frame(), frame, frame.rename(columns={"IID": "line"})):
        assert values_of(pheno) == EXPECTED
    in_order = np.array([EXPECTED.get(iid, np.nan) for iid in IIDS])
    assert values_of(in_order, None) == values_of(pd.Series(in_order), None) == EXPECTED
    with pytest.raises(InputError, match="4 rows and no IDs, but there are 6"):
        values_of(in_order[:4], None)


def test_a_frame_with_a_column_of_ids_is_never_taken_in_sample_order():
    frame = pd.DataFrame({"line": [3, 1, 2], "height": [3.5, 1.5, 2.5]})
    assert values_of(frame, iids=list("123"), fids="0") == {"1": 1.5, "2": 2.5, "3": 3.5}
    with pytest.raises(InputError, match="No sample ID"):
        values_of(frame.assign(line=list("abc")), iids=list("123"), fids="0")


def test_row_numbers_are_not_taken_for_numeric_ids(saved):
    text = ",{},height\n1,3,3.5\n2,1,1.5\n3,2,2.5\n"
    found = values_of(saved(text.format("id")), iids=list("123"), fids="0")
    assert found == {"1": 1.5, "2": 2.5, "3": 3.5}
    with pytest.raises(InputError, match=r"Columns 1 and 2 .* Name one IID"):
        values_of(saved(text.format("line")), iids=list("123"), fids="0")


def test_families_tell_apart_equal_iids(saved):
    rows = "b 1 1.5\na 1 2.5\na 2 4\n"
    trait = load("121", ["a", "a", "b"], pheno=saved("FID IID y\n" + rows)).traits[0]
    assert trait.values.tolist() == [2.5, 4, 1.5]
    with pytest.raises(InputError, match="the IID 1 appears twice"):
        load("121", ["a", "a", "b"], pheno=saved("IID y\n1 1.5\n2 3\n"))


def test_ids_that_plink_joined_for_a_vcf(saved):
    iids = [f"{fid}_{iid}" for fid, iid in zip(FIDS, IIDS, strict=True)]
    assert list(values_of(saved(CLEAN), iids=iids, fids="0").values()) == list(EXPECTED.values())


def test_the_log_counts_rows_and_notes_lost_zeros(saved, caplog):
    caplog.set_level("INFO")
    values_of(saved(CLEAN.replace("007", "07")))
    assert "4 rows match genotyped samples, 2 do not, and 2 samples have no row" in caplog.text
    assert "leading zeros: 07 for 007" in caplog.text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "a 007 1 1\n", "The sample a 007 appears twice"),
        ("IID height\np1 1\np2 2\n", "It has p1, p2; the genotypes have a 007, a 7"),
        (CLEAN.replace("2.5", "tall"), "traits.txt, row 4, column height holds 'tall'"),
        (CLEAN.replace("2.5", "2.5cm"), "row 4, column height holds '2.5cm'"),
        (CLEAN.replace("2.5", "inf"), "row 4, column height holds 'inf'"),
        (CLEAN.replace("2.5", "1e999"), "too large"),
        (CLEAN.replace("2.5", "-999"), "looks like a code for a missing value"),
        (joined("\t").replace("2.5", "2,5"), "while other cells have a decimal point"),
        ("IID\theight\n7\t1,250\nx\t980\nNA\t2,100\n", "decimals or for thousands"),
        ("IID;height\n7;1.250\nx;980\nNA;2.100\n", "decimals or for thousands"),
        (CLEAN.replace("31 ", ""), "Row 4 .* has 3 cells, but the table has 4"),
        (joined(",").replace("2.5", "2,5"), "Row 4 .* has 5 cells"),
        (joined(",").replace("31", '"31'), "never closed"),
        (CLEAN.replace("age", "height"), "2 columns named height"),
        (CLEAN.replace("height", "weight"), "no such column. Its columns are: age, weight"),
        (CLEAN.encode("latin-1"), "not UTF-8"),
        ("1.5\n2.5\n3.5\n", "needs a column of sample IDs"),
        ("\n", "is empty"),
    ],
)
def test_faults_name_their_cause(saved, content, message):
    with pytest.raises(InputError, match=message):
        values_of(saved(content))


def test_several_traits_are_listed(saved):
    with pytest.raises(InputError, match="several traits: age, height"):
        values_of(saved(CLEAN), None)


def test_mutated_tables_never_crash(saved, rounds=100):
    rng, refused = np.random.default_rng(0), rounds
    for text in rng.choice(list(SPELLINGS.values()), rounds):
        with suppress(InputError):
            found = values_of(saved(mutated(text.encode(), rng)))
            assert np.isfinite(list(found.values())).all()
            refused -= 1
    assert 0 < refused < rounds
