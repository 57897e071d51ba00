import numpy as np
import pandas as pd
import pytest

from snpgrove.files import writers
from snpgrove.genotypes.bed_writer import write_bed
from snpgrove.genotypes.packed import narrowed
from tests.genotypes import writing


def written(folder, **columns):
    writers.write_table(pd.DataFrame(columns), folder / "table.tsv")
    return (folder / "table.tsv").read_text().split("\n")[1:-1]


def test_floats_are_those_of_printf(tmp_path, monkeypatch):
    monkeypatch.setattr(writers, "CELLS_AT_ONCE", 999)
    rng = np.random.default_rng(0)
    values = [
        *rng.normal(size=5000) * 10.0 ** rng.integers(-320, 300, 5000),
        *rng.normal(size=5000) * 10.0 ** rng.integers(-6, 8, 5000),
        *10.0 ** np.arange(-310, 308),
        *(0, 0.5, 999999.5, 9.999996e-5, 5e-324, 1.7e308, np.inf, -np.inf),
    ]
    assert written(tmp_path, x=values) == [f"{value:.6g}" for value in values]


def test_integers_and_missing_values(tmp_path):
    rows = written(
        tmp_path,
        position=[248_956_422_000, -1],
        rank=pd.array([1_000_000, None], "Int64"),
        p=np.array([np.nan, 0.1], np.float32),
        name=["007", None],
        code=pd.Categorical(["é", None]),
    )
    assert rows == ["248956422000\t1000000\tNA\t007\té", "-1\tNA\t0.1\tNA\tNA"]
    assert written(tmp_path, empty=[]) == []


def test_text_stays_text(tmp_path):
    written(tmp_path, **{"=x": ["=1+1", "@a", "-2+3", "-", "+AT", "<b>x", "a\tb\nc", '"=1"']})
    found = pd.read_csv(tmp_path / "table.tsv", sep="\t")["'=x"].tolist()
    assert found == ["'=1+1", "'@a", "'-2+3", "-", "+AT", "<b>x", "a\tb\nc", '"=1"']


def test_a_failure_keeps_the_old_file_and_leaves_nothing(tmp_path):
    path = tmp_path / "result"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), writers.atomic_path(path) as temporary:
        temporary.write_text("new")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_bed_is_written_as_the_obvious_writer_does(tmp_path):
    values = writing.random_values(np.random.default_rng(1), 7, 10)
    cohort, _ = writing.read(tmp_path, **writing.write_bed(tmp_path, values))
    blocks = np.split(narrowed(values.astype(np.float32)), [3])
    with pytest.raises(ValueError, match="3 variants, not 7"):
        write_bed(tmp_path / "copy", cohort.samples, cohort.variants, blocks[:1])
    assert not list(tmp_path.glob("copy*"))
    write_bed(tmp_path / "copy", cohort.samples, cohort.variants, blocks)
    assert (tmp_path / "copy.bed").read_bytes() == (tmp_path / "g.bed").read_bytes()
    for suffix in ("bim", "fam"):
        ours, theirs = ((tmp_path / f"{name}.{suffix}").read_text() for name in ("copy", "g"))
        assert ours.split() == theirs.split()
