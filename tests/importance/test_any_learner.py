import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.tree import ExtraTreeClassifier, ExtraTreeRegressor

import snpgrove

CAUSAL, DIFFERENTIATED = 40, 90


@pytest.fixture(scope="module")
def study():
    rng = np.random.default_rng(0)
    population = np.arange(400) % 2
    frequencies = rng.uniform(0.15, 0.85, (2, 1000))
    frequencies[:, CAUSAL], frequencies[:, DIFFERENTIATED] = 0.4, (0.02, 0.98)
    calls = rng.binomial(2, frequencies[population]).astype(np.int8)
    trait = 0.7 * calls[:, CAUSAL] + 2 * population + rng.standard_normal(400)
    return {"bfile": calls, "pheno": trait, "subsets": 4}


def squared_correlations(genotypes, outcome):
    return np.corrcoef(genotypes.T, outcome)[-1, :-1] ** 2


def variants(learner, study, **keywords):
    (result,) = snpgrove.run_learner(learner, **study, **keywords).values()
    return result.variants


def test_importance_is_the_learners_mean_over_subsets(study):
    table = variants(squared_correlations, study, structure="none", maf_correction="none")
    expected = squared_correlations(study["bfile"], study["pheno"])
    assert table["N_SUBSETS"].max() > 1
    assert table["IMPORTANCE"].to_numpy() == pytest.approx(expected, abs=1e-5)
    assert table["RANK"][DIFFERENTIATED] == 1


def test_structure_is_corrected(study):
    table = variants(squared_correlations, study, structure="pca")
    assert table["RANK"][CAUSAL] == 1
    assert table["RANK"][DIFFERENTIATED] > 3
    assert table["P_TREES"].isna().all()


def test_pseudocovariates_remove_a_taste_for_common_variants(study):
    calls = np.random.default_rng(1).binomial(2, np.linspace(0.05, 0.5, 150), (400, 150))
    unstructured = study | {"bfile": calls.astype(np.int8)}
    table = variants(lambda genotypes, _: genotypes.var(axis=0), unstructured, structure="none")
    assert table["A1_FREQ"].corr(table["IMPORTANCE"]) > 0.9
    assert abs(table["A1_FREQ"].corr(table["SCORE"])) < 0.25


def test_an_estimator_is_copied_and_seeded(study):
    estimator = ExtraTreeRegressor(max_depth=3)
    first, second = (variants(estimator, study, structure="pca", threads=n) for n in (1, 2))
    assert first.equals(second)
    assert first["IMPORTANCE"].idxmax() == CAUSAL
    assert not hasattr(estimator, "tree_")


def test_a_classifier_takes_an_unadjusted_binary_trait(study):
    binary = study | {"pheno": (study["bfile"][:, CAUSAL] > 0).astype(int)}
    table = variants(ExtraTreeClassifier(max_features=None), binary, structure="none")
    assert table["IMPORTANCE"].idxmax() == CAUSAL


def test_the_methods_name_the_learner(study):
    (result,) = snpgrove.run_learner(squared_correlations, structure="none", **study).values()
    assert "own learner, squared_correlations" in result.methods()
    assert "boosting" not in result.methods()


@pytest.mark.parametrize(
    ("learner", "keywords", "message"),
    [
        (Ridge, {}, "estimator object"),
        (Ridge(), {}, "Ridge has no `feature_importances_`"),
        (ExtraTreeClassifier(), {}, "Use a regressor"),
        (lambda *_: [1.0], {}, r"shape \(1,\)"),
        (squared_correlations, {"out": "scan"}, "`out` cannot be used"),
        (squared_correlations, {"trees": 5}, "`trees` cannot be used"),
        (squared_correlations, {"maf_correction": "decoy"}, "pcv or none"),
    ],
)
def test_refusals(study, learner, keywords, message):
    with pytest.raises(snpgrove.InputError, match=message):
        variants(learner, study, structure="none", **keywords)
