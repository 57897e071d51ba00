import numpy as np
import pytest

from snpgrove.errors import InputError
from snpgrove.trees import correlated
from snpgrove.trees.binning import bin_columns
from snpgrove.trees.descent import branches, find_leaves
from snpgrove.trees.forest import ForestSettings, fit_forest
from snpgrove.trees.layout import as_features
from snpgrove.trees.permutation import Scored, free_donors, loss_rises
from tests.trees import naive


def donors_of(donors, feature):
    return donors.ring[donors.offsets[feature] :][: len(donors.rows)]


@pytest.mark.parametrize(("bins", "classify"), [(3, False), (255, False), (8, True)])
def test_rises_equal_walking_every_sample_again_for_every_feature(bins, classify):
    binned, outcome = naive.cohort(1, samples=900, features=5, bins=bins)
    truth = 1.0 * (outcome > 1) if classify else outcome
    trees = fit_forest(binned, truth, ForestSettings(2, 2, 1, keep_trees=True), 0).trees
    answers = trees.values[:, 0].round() if classify else trees.values[:, 0]
    scored = Scored(branches(trees), answers, binned.codes, truth, classify)
    leaves = find_leaves(scored.forks, trees.starts, binned.codes, np.ones((2, 900), bool))
    donors = free_donors(np.arange(100, 900), 5, np.random.default_rng(0))
    nodes, root = naive.tree_at(trees, 1)[0], trees.starts[1]

    def loss(codes):
        return np.mean((answers[root + naive.leaves(nodes, codes)] - truth)[donors.rows] ** 2)

    rises = loss_rises(scored, root, len(nodes), leaves[1], donors)
    for feature in range(5):
        assert sorted(donors_of(donors, feature)) == sorted(donors.rows)
        codes = binned.codes.copy()
        codes[feature, donors.rows] = binned.codes[feature, donors_of(donors, feature)]
        assert np.isclose(rises[feature], loss(codes) - loss(binned.codes))


def linked_cohort():
    """Feature 0 is causal and 1 tags it; 2 is as causal, with no tag; the others are noise."""
    random = np.random.default_rng(2)
    calls = random.binomial(2, 0.4, (10, 800)).astype(np.int8)
    calls[1] = np.where(random.random(800) < 0.85, calls[0], calls[1])
    return bin_columns(calls, 3), calls[0] + calls[2] + random.normal(size=800)


def test_conditional_donors_share_the_cell_of_the_partners_cuts():
    binned, outcome = linked_cohort()
    partners = correlated.find_partners(as_features(binned), 0.1)
    assert np.argwhere(partners).tolist() == [[0, 1], [1, 0]]
    nodes = fit_forest(binned, outcome, ForestSettings(1, 3, keep_trees=True), 0).trees.nodes
    random = np.random.default_rng(0)
    donors = correlated.conditional_donors(nodes, np.arange(300), binned.codes, partners, random)
    assert sorted(donors_of(donors, 1)) == list(range(300))
    assert np.mean(donors_of(donors, 1) == donors.rows) < 0.05
    assert np.array_equal(binned.codes[0, donors_of(donors, 1)], binned.codes[0, donors.rows])
    assert not np.array_equal(binned.codes[0, donors_of(donors, 2)], binned.codes[0, donors.rows])


def test_conditioning_takes_the_credit_from_a_tag():
    binned, outcome = linked_cohort()
    plain, conditional = (
        fit_forest(binned, outcome, ForestSettings(100, 3, importance=name), 0).importance
        for name in ("permutation", "conditional")
    )
    assert abs(conditional[1]) < 0.2 * plain[1]
    assert np.isclose(conditional[2], plain[2], rtol=0.1)


def test_meng_restores_a_cause_that_competes_with_its_tag():
    binned, outcome = linked_cohort()
    settings = ForestSettings(400, 3, max_depth=2, importance="meng")
    fit = fit_forest(binned, outcome, settings, 0)
    assert fit.importance[0] > 1.5 * fit.permutation[0]
    assert np.isclose(fit.importance[0], fit.importance[2], rtol=0.25)


def test_meng_averages_the_trees_with_fewest_rivals():
    totals = np.array([[[6.0, 0, 0], [50, 8, 0]], [[2, 0, 0], [5, 4, 0]]])
    assert correlated.mean_with_fewest_rivals(totals).tolist() == [3, 2, 0]


def test_sandri_removes_the_bias_toward_common_alleles():
    random = np.random.default_rng(3)
    calls = random.binomial(2, np.repeat([0.03, 0.5], 30)[:, None], (60, 400)).astype(np.int8)
    settings = ForestSettings(200, importance="sandri")
    fit = fit_forest(bin_columns(calls, 3), random.normal(size=400), settings, 0)
    bias, left = (values[30:].mean() - values[:30].mean() for values in (fit.gain, fit.importance))
    assert abs(left) < 0.2 * bias


def test_too_many_features_to_compare_are_refused():
    binned = bin_columns(np.zeros((5001, 4), np.int8), 3)
    with pytest.raises(InputError, match="5,000 in one fit, not 5,001"):
        fit_forest(binned, np.arange(4), ForestSettings(1, importance="meng"), 0)
