import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import snpgrove
from snpgrove.execution.runner import Runner
from snpgrove.signals.analysis import find_signals
from snpgrove.signals.untyped import two_allele_share
from tests.signals.crosses import intercross, scanned, signals_of
from tests.small_cohorts import genotypes, strangers

PLAIN = {"structure": "none"}


def leads(signals):
    return sorted(signal.lead.variant for signal in signals)


def replicates(rng, mean, count):
    return pd.DataFrame(mean[:, None] + rng.normal(size=(len(mean), count))).add_prefix("y")


def test_two_linked_loci_get_a_row_each_and_sets_that_hold_them():
    rng = np.random.default_rng(0)
    calls = intercross(rng, 400)
    found = signals_of(calls, replicates(rng, 0.7 * (calls[20] + calls[38]), 10), **PLAIN)
    assert [len(signals) for signals in found] == [2] * 10
    sets = [signal.credible_set for signals in found for signal in signals]
    assert sum(20 in members or 38 in members for members in sets) >= 17
    assert max(map(len, sets)) <= 10


def test_a_large_untyped_locus_gets_one_row_whose_interval_holds_it():
    rng = np.random.default_rng(1)
    calls = intercross(rng, 1000, crossover=0.04)
    found = signals_of(calls, replicates(rng, 2.0 * calls[30], 10), exclude=["v30"], **PLAIN)
    assert [len(signals) for signals in found] == [1] * 10
    assert all(signal.bounds[0] <= 31e6 <= signal.bounds[1] for (signal,) in found)


def test_a_signal_that_another_masks_is_found():
    rng = np.random.default_rng(2)
    calls = intercross(rng, 2000)
    link = np.corrcoef(calls[20], calls[30])[0, 1]
    (signals,) = signals_of(
        calls, replicates(rng, 0.6 * (calls[20] - link * calls[30]), 1), **PLAIN
    )
    first, second = signals
    assert 20 in first.credible_set and 30 in second.credible_set
    assert second.log_p > np.log(1e-3) and second.log_p_joint < np.log(1e-10)
    assert second.beta == pytest.approx(-0.6 * link, abs=0.12)


def test_two_signals_that_mask_each_other_are_found():
    rng = np.random.default_rng(3)
    calls = strangers(rng, 2000, 200, least=0.4)
    calls[21] = np.where(rng.random(2000) < 0.9, calls[20], calls[21])
    values = replicates(rng, 1.1 * (calls[20] - calls[21]), 1)
    ((null, measures, locus_map),) = scanned(calls, values, **PLAIN)
    threshold = np.exp(measures.log_p.min()) / 10
    assert leads(find_signals(null, measures, locus_map, threshold, Runner())) == [20, 21]


def test_one_variant_that_tags_two_causal_ones_gives_way_to_them():
    rng = np.random.default_rng(9)
    calls = strangers(rng, 2000, 400, least=0.45)
    calls[21] = np.clip(np.rint((calls[20] + calls[22]) / 2 + 0.1 * rng.normal(size=2000)), 0, 2)
    (signals,) = signals_of(calls, replicates(rng, 0.35 * (calls[20] + calls[22]), 1), **PLAIN)
    assert leads(signals) == [20, 22]


def test_a_twin_that_is_missing_where_a_locus_acts_gets_no_row():
    rng = np.random.default_rng(10)
    calls, is_active = strangers(rng, 1500, 400, least=0.4), np.arange(1500) < 250
    calls[21] = np.where(is_active, -1, calls[20])
    values = replicates(rng, 3.0 * is_active * (calls[20] - calls[20].mean()), 1)
    (signals,) = signals_of(calls, values, **PLAIN)
    assert leads(signals) == [20]


def test_a_neighbour_that_has_the_calls_which_a_large_lead_lacks_gets_no_row():
    rng = np.random.default_rng(11)
    calls = strangers(rng, 1500, 400, least=0.4)
    calls[21] = np.where(rng.random(1500) < 0.3, calls[21], calls[20])
    values = replicates(rng, 6.0 * calls[20], 3)
    calls[20, rng.random(1500) < 0.1] = -1
    assert list(map(leads, signals_of(calls, values, 1e-6, **PLAIN))) == [[20]] * 3


def test_two_alleles_explain_the_haplotypes_of_two_tags_but_not_of_two_causes():
    haplotypes = np.repeat([[0, 1, 1, 0], [0, 0, 1, 1]], 25, axis=1)
    assert two_allele_share(2 * haplotypes[:, :75], np.array([1.0, -1.0])) == pytest.approx(1)
    assert two_allele_share(2 * haplotypes, np.array([1.0, 1.0])) == pytest.approx(2 / 3)


@pytest.mark.parametrize("options", [PLAIN, {}])
def test_a_misplaced_copy_of_a_locus_gets_no_row(options):
    rng = np.random.default_rng(4)
    calls = intercross(rng, 500)
    calls[200] = np.where(rng.random(500) < 0.8, calls[20], calls[200])
    found = signals_of(calls, replicates(rng, 1.0 * calls[20], 3), **options)
    assert [[20 in signal.credible_set for signal in signals] for signals in found] == [[True]] * 3


def test_a_locus_at_the_edge_of_a_window_gets_one_row():
    rng = np.random.default_rng(5)
    calls = intercross(rng, 500, length=100, crossover=0.01)
    options = {"bfile": genotypes(calls, chromosomes=("1",))}
    found = signals_of(calls, replicates(rng, 0.8 * calls[40], 4), **options)
    assert [[40 in signal.credible_set for signal in signals] for signals in found] == [[True]] * 4


@pytest.mark.parametrize("n_samples", [400, 1000])
def test_a_locus_that_separates_cases_from_controls_gets_one_row(n_samples):
    calls = intercross(np.random.default_rng(6), n_samples)
    for hidden in (None, ["v20"]):
        (signals,) = signals_of(calls, 1 * (calls[20] == 2), exclude=hidden)
        assert [signal.bounds[0] <= 21e6 <= signal.bounds[1] for signal in signals] == [True]


def test_two_loci_that_add_in_log_odds_give_no_third_at_their_haplotype():
    rng = np.random.default_rng(7)
    calls = strangers(rng, 6000, 400, least=0.3)
    calls[5] = calls[2] * calls[8] > 0
    cases = rng.random(6000) < expit(-5 + 1.5 * (calls[2] + calls[8]))
    (signals,) = signals_of(calls, 1 * cases, **PLAIN)
    assert leads(signals) == [2, 8]
    assert [signal.beta for signal in signals] == pytest.approx([1.5, 1.5], abs=0.25)


def test_the_tables_describe_each_signal(tmp_path):
    rng = np.random.default_rng(8)
    calls = strangers(rng, 1500, 200, least=0.4)
    calls[11] = calls[10]
    calls[150] = np.repeat([2, 1, 0], [4, 300, 1196])
    effects = [0.5 * calls[10], -1.0 * (calls[80] == 2), 0.6 * calls[150]]
    pheno = replicates(rng, sum(effects), 1).assign(null=rng.normal(size=1500))
    options = {"pheno_name": "all", "pairs": False, "p_threshold": 1e-6, "hwe": 0} | PLAIN
    result = snpgrove.run(bfile=genotypes(calls), pheno=pheno, out=tmp_path / "a", **options)
    loci, variants = (table.set_index("ID") for table in (result["y0"].loci, result["y0"].variants))
    loci = loci.loc[["v10", "v80", "v150"]]
    assert result["y0"].record["threshold"] == 1e-6
    assert loci["CS_SIZE"].tolist() == [2, 1, 1]
    assert loci["PIP"].tolist() == pytest.approx([0.5, 1, 1])
    assert variants["PIP"].sum() == pytest.approx(3)
    assert variants["SIGNAL"][["v9", "v10", "v11", "v80"]].tolist() == [".", "v10", "v10", "v80"]
    assert loci.loc["v10", "CS_START"] <= 11_000_000 < 12_000_000 <= loci.loc["v10", "CS_END"]
    assert loci.loc["v80", ["CS_START", "CS_END"]].tolist() == [81_000_000] * 2
    assert loci["DOMINANCE"][:2].tolist() == pytest.approx([0, -1], abs=0.35)
    shares = [np.var(effect) / pheno["y0"].var() for effect in effects]
    assert loci["VARIANCE_EXPLAINED"].tolist() == pytest.approx(shares, abs=0.03)
    assert loci["N_2"]["v150"] == 4 and loci["MEAN_2"].isna().tolist() == [False, False, True]
    combined = pd.read_table(tmp_path / "a.loci.tsv")
    assert combined["TRAIT"].tolist() == ["y0"] * 3
    assert combined.drop(columns="TRAIT").equals(pd.read_table(tmp_path / "a.y0.loci.tsv"))
