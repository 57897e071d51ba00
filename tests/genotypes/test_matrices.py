"""Numeric matrices, in files and in memory, with their codings and maps."""

import numpy as np
import pandas as pd
import pytest

from snpgrove import InputError
from tests.genotypes.writing import put, read

RANDOM = np.random.default_rng(0)
FREQUENCIES = RANDOM.uniform(0.1, 0.9, 50)
MARKERS, LINES = [f"m:{at}" for at in range(50)], [f"line {at}" for at in range(70)]
MAP = pd.DataFrame(
    {"SNP": MARKERS, "Chromosome": np.repeat([1, 2], 25), "Position": np.arange(1, 51) * 250_000}
)


def draw(ploidy, frequencies=FREQUENCIES):
    """Copies of an allele, as (lines, markers), with some missing."""
    frame = pd.DataFrame(RANDOM.binomial(ploidy, frequencies, (70, 50)), LINES, MARKERS)
    return frame.mask(RANDOM.random(frame.shape) < 0.05)


CALLS, INBRED, TETRAPLOID = draw(2), draw(1), draw(4)
DOSAGES = (CALLS * 0.9 + 0.05).round(2)
F2, MOSTLY_ONE = draw(2, 0.5), draw(2, 0.6 + FREQUENCIES / 3)


def saved(folder, frame, **details):
    frame.to_csv(
        folder / "matrix.txt", **{"sep": "\t", "float_format": "%g", "na_rep": "NA"} | details
    )
    return folder / "matrix.txt"


def check(folder, expected, **keywords):
    cohort, found = read(folder, **{"map": MAP} | keywords)
    np.testing.assert_allclose(found, expected.T, atol=1e-4)
    assert cohort.samples["IID"].tolist() == LINES
    assert (
        cohort.variants[["ID", "CHROM", "POS"]].astype(str).to_numpy().tolist()
        == MAP.astype(str).to_numpy().tolist()
    )
    return cohort


@pytest.mark.parametrize("in_file", [True, False])
@pytest.mark.parametrize(
    ("given", "expected", "note"),
    [
        (CALLS, CALLS, "0/1/2"),
        (CALLS.fillna(-1), CALLS, "0/1/2, and -1 as missing"),
        (CALLS.fillna(9), CALLS, "0/1/2, and 9 as missing"),
        (CALLS - 1, CALLS, "-1/0/1"),
        ((CALLS - 1).fillna(-999), CALLS, "-1/0/1"),
        (F2 - 1, F2, "-1/0/1"),
        (MOSTLY_ONE - 1, MOSTLY_ONE, "-1/0/1"),
        (2 * INBRED - 1, 2 * INBRED, "-1/0/1"),
        (INBRED, 2 * INBRED, "0/1 for the two homozygotes"),
        (CALLS / 2, CALLS, "0/1 for the two homozygotes, with dosages"),
        (DOSAGES, DOSAGES, "0/1/2, with dosages"),
        (DOSAGES - 1, DOSAGES, "-1/0/1, with dosages"),
        (TETRAPLOID, TETRAPLOID / 2, "0/1/2/3/4"),
    ],
)
def test_codings(tmp_path, caplog, in_file, given, expected, note):
    caplog.set_level("INFO")
    cohort = check(tmp_path, expected, numeric=saved(tmp_path, given) if in_file else given)
    assert f"took the coding as {note}" in caplog.text
    assert cohort.ploidy == (4 if given is TETRAPLOID else 2)


@pytest.mark.parametrize(
    ("given", "coding", "expected"),
    [
        (INBRED.fillna(-1), "0/1", 2 * INBRED),
        (CALLS.fillna(3), "0/1/2", CALLS),
        (CALLS.fillna(5), "0/1/2", CALLS),
        (CALLS + 1, "1/2/3", CALLS),
        ((CALLS - 1).fillna(2), "-1/0/1", CALLS),
    ],
)
def test_an_ambiguous_coding_stops_until_it_is_stated(tmp_path, given, coding, expected):
    with pytest.raises(InputError, match="--coding"):
        read(tmp_path, numeric=saved(tmp_path, given), map=MAP)
    check(tmp_path, expected, numeric=saved(tmp_path, given), coding=coding)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (CALLS.fillna(-1).astype(int), CALLS),
        (INBRED.fillna(-1).astype(np.int8), INBRED),
        (DOSAGES.fillna(-3.5), DOSAGES),
        (CALLS - 1, CALLS),
    ],
)
def test_under_other_keywords_a_negative_number_is_missing_unless_centred(
    tmp_path, given, expected
):
    check(tmp_path, expected, bfile=given)


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize(
    "details",
    [
        {"sep": ",", "na_rep": ""},
        {"sep": ";", "decimal": ",", "na_rep": "#N/A", "lineterminator": "\r\n"},
        {"sep": " ", "index_label": False},
        {"sep": ",", "quoting": 1, "encoding": "utf-8-sig"},
        {"sep": "|", "na_rep": "-", "lineterminator": "\r"},
    ],
)
def test_separators_and_orientations(tmp_path, monkeypatch, turned, details):
    monkeypatch.setattr("snpgrove.files.spans.SPAN_BYTES", 900)
    monkeypatch.setattr("snpgrove.genotypes.spool.SLAB_BYTES", 5000)
    values = CALLS.copy()
    values.iloc[40:, 30:] = DOSAGES.iloc[40:, 30:]
    check(tmp_path, values, numeric=saved(tmp_path, values.T if turned else values, **details))


def test_a_map_within_the_matrix(tmp_path):
    frame = pd.concat([MAP, CALLS.T.reset_index(drop=True) - 1], axis=1)
    check(tmp_path, CALLS, numeric=frame, map=None)
    check(tmp_path, CALLS, numeric=saved(tmp_path, frame, index=False), map=None)


def test_markers_without_names_follow_the_map(tmp_path):
    check(tmp_path, CALLS, numeric=saved(tmp_path, CALLS, header=False))
    check(tmp_path, CALLS, numeric=saved(tmp_path, CALLS.T, index=False))
    np.testing.assert_array_equal(read(tmp_path, bfile=CALLS.to_numpy(), map=MAP)[1], CALLS.T)


def test_without_a_map_the_heading_or_the_option_gives_the_orientation(tmp_path):
    for keywords in ({"index_label": "taxa"}, {}):
        path, side = saved(tmp_path, CALLS, **keywords), None if keywords else "rows"
        np.testing.assert_array_equal(read(tmp_path, numeric=path, samples_in=side)[1], CALLS.T)


@pytest.mark.parametrize(
    ("frame", "details"),
    [
        (MAP[::-1], {"index": False}),
        (MAP, {"sep": " ", "index_label": False}),
        (MAP, {"sep": ","}),
        (MAP.assign(cM=0).iloc[:, [1, 0, 3, 2]], {"index": False, "header": False}),
        (MAP.assign(Position=MAP["Position"] / 1e6), {"index": False, "sep": ";", "decimal": ","}),
        (MAP.assign(Position=MAP["Position"].map("{:,}".format)), {"index": False, "sep": ","}),
    ],
)
def test_maps(tmp_path, frame, details):
    frame.to_csv(tmp_path / "map.txt", **{"sep": "\t"} | details)
    renamed = CALLS.rename(columns=lambda name: name.replace(":", "."))  # as R would
    check(tmp_path, CALLS, numeric=renamed, map=tmp_path / "map.txt")


def test_markers_with_no_position_are_counted(tmp_path, caplog):
    markers = MAP.assign(Position=MAP["Position"].mask(MAP.index < 3))
    variants = read(tmp_path, numeric=CALLS, map=markers)[0].variants
    assert (variants["CHROM"] == "0").sum() == 3 and "no position for 3 variants" in caplog.text


def test_markers_that_the_map_lacks(tmp_path, caplog):
    variants = read(tmp_path, numeric=CALLS, map=MAP[1:])[0].variants
    assert variants.loc[0, ["ID", "CHROM"]].tolist() == ["m:0", "0"] and "lacks" in caplog.text
    with pytest.raises(InputError, match="lacks or repeats 40 of the 50"):
        read(tmp_path, numeric=CALLS, map=MAP[:10])
    with pytest.raises(InputError, match="lacks or repeats 50 of the 50"):
        read(tmp_path, numeric=CALLS, map=MAP.assign(SNP="other" + MAP["SNP"]))


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([0, "AG", 1], "'AG' as its value number 2"),
        ([0, 1], "has 2 values"),
        ([0] * 5, "has 5 val"),
    ],
)
def test_faulty_lines(tmp_path, cells, message):
    rows = [["taxa", "u", "v", "w"], *([name, 0, 1, 2] for name in LINES), ["last", *cells]]
    with pytest.raises(InputError, match=message):
        read(tmp_path, numeric=put(tmp_path / "matrix.txt", rows))
