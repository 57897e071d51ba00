"""Codings of traits, and the design matrix of covariates."""

import numpy as np
import pandas as pd
import pytest

from snpgrove import InputError
from snpgrove.cohort.traits import file_stems
from tests.cohort.loading import load


def traits_of(cells, trait_type="auto"):
    frame = pd.DataFrame({"y": cells.split()}).rename(index="s{}".format)
    return load(frame.index, pheno=frame, trait_type=trait_type).traits


@pytest.mark.parametrize(
    ("cells", "case"),
    [
        ("1 1 1 0 0 NA", "1"),
        ("2 2 2.0 1 1 -9", "2"),
        ("case Case CASE. control control .", "CASE."),
        ("TRUE TRUE TRUE FALSE FALSE NaN", "TRUE"),
        ("T2D T2D T2D healthy healthy -9", "T2D"),
    ],
)
def test_binary_codings(caplog, cells, case):
    caplog.set_level("INFO")
    (trait,) = traits_of(cells)
    assert (trait.binary, trait.case_label, trait.values.tolist()) == (True, case, [1, 1, 1, 0, 0])
    assert f"3 cases ({case}) and 2 controls" in caplog.text
    assert trait.dropped_samples.to_numpy().tolist() == [["0", "s5", "no value for the trait"]]


def test_of_two_neutral_words_the_rarer_is_the_case():
    assert traits_of("red red white red")[0].case_label == "white"


def test_trait_type_settles_0_1_2():
    cells = "0 1 2 2 1"
    assert traits_of(cells, "binary")[0].values.tolist() == [0, 1, 1, 0]
    assert traits_of(cells, "quantitative")[0].values.tolist() == [0, 1, 2, 2, 1]
    assert [trait.name for trait in traits_of(cells, "categorical")] == ["y.0", "y.1", "y.2"]
    assert not traits_of("1 2 2 1", "quantitative")[0].binary


def test_an_indicator_for_each_class():
    traits = traits_of("EUR AFR ../x NA EUR AFR ../x")
    assert [(t.name, t.parent, t.file_stem) for t in traits][::2] == [
        ("y.../x", "y", "y__x"),
        ("y.EUR", "y", "y.EUR"),
    ]
    assert traits[2].values.tolist() == [1, 0, 0, 1, 0, 0]


def test_minus_nine_is_missing_away_from_the_real_values():
    assert traits_of("-2.5 0.1 -9 3 -9.0")[0].values.tolist() == [-2.5, 0.1, 3]


@pytest.mark.parametrize(
    ("cells", "trait_type", "message"),
    [
        ("0 1 2 1", "auto", "--trait-type"),
        ("1 1 1 NA", "auto", "only one class"),
        ("case case case", "auto", "only one class"),
        ("NA -9 NA", "auto", "missing for every sample"),
        ("-12 -9 3 7", "auto", "row 2, column y holds '-9'.* lies among"),
        ("-8 -9 3 20", "auto", "lies among"),
        ("1 2 3", "binary", "not binary"),
        ("a b c", "binary", "not binary"),
        ("low high low", "quantitative", "holds 'low', which is not a number"),
        ("1kg 2kg 1kg", "auto", "holds '1kg', which is not a number"),
        ("case case control control unknown unknown", "auto", "Correct any slip"),
        ("red red blue blue bleu", "auto", r"'bleu' \(1\)"),
        (" ".join(map(str, range(101))), "categorical", "101 classes"),
    ],
)
def test_faults(cells, trait_type, message):
    with pytest.raises(InputError, match=message):
        traits_of(cells, trait_type)


def test_stems_are_safe_and_distinct():
    names = ["../x", "<b>x", "=1+1", "a/b", "a_b", "A_b", "é" * 200, "seed.length-2"]
    stems = file_stems(names)
    assert len({stem.casefold() for stem in stems.values()}) == len(names)
    assert not any(
        set(s) & set("/<=") or ".." in s or len(s.encode()) > 100 for s in stems.values()
    )
    assert (stems["seed.length-2"], stems["A_b"]) == ("seed.length-2", "A_b")


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    columns = {
        "y": rng.normal(size=40),
        "z": np.where(np.arange(40) < 10, np.nan, rng.normal(size=40)),
        "age": rng.uniform(20, 70, 40),
        "site": ["north"] * 20 + ["south", "east"] * 10,
        "batch": [1, 2, 3, 3] * 10,
    }
    return pd.DataFrame(columns).rename(index="s{}".format)


def trait_of(table, names="y", **keywords):
    return load(table.index, pheno=table, pheno_name=names, **keywords).traits[-1]


def test_categories_are_expanded_and_columns_standardised(table):
    trait = trait_of(table, covar=table.iloc[::-1, 2:], cat_covar="batch")
    assert trait.covariate_names == ["age", "site=east", "site=south", "batch=1", "batch=2"]
    expected = np.column_stack([table["age"], table["site"] == "east", table["batch"] == 2])
    expected = (expected - expected.mean(axis=0)) / expected.std(axis=0)
    np.testing.assert_allclose(trait.covariates[:, [0, 1, 4]], expected)


def test_redundant_columns_are_dropped_by_name(table, caplog):
    covariates = table[["age"]].assign(
        one=0.1,
        days=(table["age"] * 365.25).round(2),
        year=2024 - table["age"],
        batch=table["batch"],
    )
    trait = trait_of(table, covar=covariates.assign(squared=covariates["year"] ** 2))
    assert trait.covariate_names == ["age", "batch", "squared"]
    assert "one, which is constant" in caplog.text
    assert "collinear with others: days, year" in caplog.text


def test_predictors_are_not_adjusted_for(table):
    trait = trait_of(table, covar_name="age-batch", predictor="site,batch")
    assert trait.covariate_names == ["age"]
    assert trait.predictor_names == ["site=east", "site=north", "site=south", "batch"]
    np.testing.assert_array_equal(trait.predictors[:, 3], table["batch"])


def test_a_trait_does_not_depend_on_its_companions(table):
    alone, second = (trait_of(table, names, covar_name="age,site") for names in ("y", "z,y"))
    assert len(second.samples) == 40
    np.testing.assert_array_equal(alone.covariates, second.covariates)


def test_a_missing_covariate_is_in_the_ledger(table):
    trait = trait_of(table, covar_name="z")
    assert trait.samples.tolist() == list(range(10, 40))
    assert trait.dropped_samples["REASON"].tolist() == ["no value for the covariate z"] * 10


def test_faulty_covariates(table):
    with pytest.raises(InputError, match="explain y wholly"):
        trait_of(table, covar=table)
    with pytest.raises(InputError, match="another category in each of its 40 rows"):
        trait_of(table, cat_covar="age")
    with pytest.raises(InputError, match="too few for 19 columns"):
        trait_of(table[:20], cat_covar="age")
    with pytest.raises(InputError, match=r"column batch holds 'x'.*--cat-covar batch"):
        trait_of(table, covar=table[["batch"]].replace(3, "x"))
