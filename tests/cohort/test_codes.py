"""Codes for missing values, labels and IDs as other programs write them, and many traits."""

import re
import zipfile

import numpy as np
import pandas as pd
import pytest

from snpgrove import InputError
from snpgrove.genotypes.formats.bed import read_fam
from tests.cohort.loading import genotypes, load

IIDS = [f"s{number}" for number in range(100)]
VALUES = np.random.default_rng(0).normal(size=100).round(4)
SPOILT = np.arange(100) % 25 == 0
STATUS = np.arange(100) % 2


def trait_of(values, **keywords):
    return load(IIDS, pheno=pd.DataFrame({"y": values}, IIDS), **keywords).traits[0]


@pytest.mark.parametrize("code", [9999, -99.9, 99, 999.99, -9999999, float(np.float32(-99.9))])
def test_far_nines_are_never_values(code):
    with pytest.raises(InputError, match=rf"row 1, column y holds '{code}'.*looks like a code"):
        trait_of(np.where(SPOILT, code, VALUES))


@pytest.mark.parametrize(
    "values", [np.arange(100) % 10, np.arange(100) // 2 + 60, np.arange(100) % 4]
)
def test_nines_among_the_values_are_values(values):
    assert trait_of(values).values.tolist() == values.tolist()


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        (np.where(SPOILT, -3, STATUS), "-3"),
        (np.where(SPOILT, -1, STATUS), "-1"),
        (np.where(SPOILT, 8, STATUS + 1), "8"),
        (np.where(SPOILT, 0, STATUS + 4), "0"),
        (np.where(SPOILT, -1 - 2 * STATUS, STATUS), "-3, -1"),
        (np.where(np.arange(100) < 20, 8, SPOILT), "8"),
    ],
)
def test_a_third_code_in_a_status_is_named(values, codes):
    with pytest.raises(InputError, match=f"Write NA for {codes} if"):
        trait_of(values)
    assert not trait_of(values, trait_type="quantitative").binary


@pytest.mark.parametrize(
    "scale", [(1, 2, 3), (3, 2, 1), (4, 5, 6), (6, 5, 4), (-1, 0, 1), (0, 0.5, 1), (0.1, 0.2, 0.3)]
)
def test_a_score_with_a_rare_end_is_quantitative(scale, caplog):
    values = np.array(scale)[np.where(SPOILT, 2, STATUS)]
    trait = trait_of(values)
    assert not trait.binary and trait.values.tolist() == values.tolist()
    assert ("If 3 means no answer" in caplog.text) == (scale == (1, 2, 3))


def test_a_rare_nine_in_a_status_is_refused():
    with pytest.raises(InputError, match="holds '9'"):
        trait_of(np.where(SPOILT, 9, STATUS))


def test_a_rare_zero_beside_one_and_two_is_still_ambiguous():
    values = np.where(SPOILT, 0, STATUS + 1)
    with pytest.raises(InputError, match="PLINK's missing"):
        trait_of(values)
    assert trait_of(values, trait_type="binary").values.tolist() == STATUS[~SPOILT].tolist()


def test_a_dash_is_missing_unless_it_stands_beside_a_plus():
    assert trait_of(np.where(SPOILT, "-", VALUES)).values.tolist() == VALUES[~SPOILT].tolist()
    trait = trait_of(np.where(STATUS, "+", "-"))
    assert (trait.case_label, trait.values.tolist()) == ("+", STATUS.tolist())


@pytest.mark.parametrize(("header", "count"), [("#IID", 1), ("IID", 3)])
def test_none_is_missing_only_in_plink_files(tmp_path, header, count):
    words = np.where(SPOILT, "NONE", np.where(STATUS, "lean", "obese"))
    pd.DataFrame({header: IIDS, "y": words}).to_csv(tmp_path / "y", sep="\t", index=False)
    assert len(load(IIDS, pheno=tmp_path / "y").traits) == count
    cohort = genotypes(IIDS)
    cohort.samples["PHENO"] = words
    (trait,) = load(bfile=cohort, pheno=None).traits
    assert trait.binary and len(trait.samples) == 96


@pytest.mark.parametrize(
    ("labels", "count"),
    [
        ("North,South,2nd field", 3),
        ("1st,2nd,3rd,4th,5th", 5),
        ("18-25,26-40,41-60", 3),
        ("2019A,2019B,2020A,2020B", 4),
        ("M,F,m,f", 2),
        ("No,NO,no,Yes", 2),
        ("AA,Aa,aa", 3),
    ],
)
def test_labels(labels, count):
    covariate = pd.DataFrame({"x": np.resize(labels.split(","), 100)}, IIDS)
    assert len(trait_of(VALUES, covar=covariate).covariate_names) == count - 1


@pytest.mark.parametrize("form", ["{} kg", "{}%", "<{}", "{} ± 0.1"])
def test_measurements_are_not_labels(form):
    with pytest.raises(InputError, match="which is not a number"):
        trait_of(
            VALUES, covar=pd.DataFrame({"x": ["unknown", *map(form.format, VALUES[1:])]}, IIDS)
        )


@pytest.mark.parametrize("count", [60, 100])
def test_many_respelt_ids_stop_the_run(count):
    names = [name.replace("s", "S-") for name in IIDS[:count]] + IIDS[count:]
    with pytest.raises(InputError, match=f"{count} IDs .*: S-0 for s0, S-1 for s1"):
        load(IIDS, pheno=pd.Series(VALUES, names))
    with pytest.raises(InputError, match=f"{count} IDs"):
        load(IIDS, remove=names)


def test_further_traits_of_a_fam_are_mentioned(tmp_path, caplog):
    (tmp_path / "x.fam").write_text("a a 0 0 1 1.5 2 3\n")
    assert read_fam(tmp_path / "x.fam")["PHENO"].tolist() == ["1.5"]
    assert "has 3 traits, of which only the first is read" in caplog.text


@pytest.mark.parametrize("size", ["A1", "A1:C50"])
def test_a_workbook_that_misstates_its_size_is_read_whole(tmp_path, size):
    table = pd.DataFrame({"IID": IIDS, "y": VALUES, "z": np.where(SPOILT, 1, np.nan)})
    table.to_excel(tmp_path / "ok.xlsx", index=False)
    with (
        zipfile.ZipFile(tmp_path / "ok.xlsx") as old,
        zipfile.ZipFile(tmp_path / "y.xlsx", "w") as new,
    ):
        for name in old.namelist():
            text = old.read(name).decode()
            new.writestr(name, re.sub(r'(?<=<dimension ref=")[^"]*', size, text))
    (trait,) = load(IIDS, pheno=tmp_path / "y.xlsx", pheno_name="y").traits
    assert trait.values.tolist() == VALUES.tolist()


def test_all_traits_less_covariates_and_those_that_cannot_be_analysed(caplog):
    columns = {"a": VALUES, "age": np.arange(100), "flat": 1, "twice": np.arange(0, 200, 2)}
    table = pd.DataFrame(columns | {"b": STATUS}, IIDS)
    cohort = load(IIDS, pheno=table, pheno_name="all", covar_name="age")
    assert [trait.name for trait in cohort.traits] == ["a", "b"]
    assert list(cohort.skipped_traits) == ["flat", "twice"]
    assert "Skipped the trait twice. The covariates (age) explain" in caplog.text
    with pytest.raises(InputError, match=r"flat .* has only one class"):
        load(IIDS, pheno=table, pheno_name="flat,twice", covar_name="age")
