import numpy as np
import pandas as pd
import pytest
from scipy.integrate import quad

import snpgrove
from snpgrove.simulate import zhao


@pytest.mark.parametrize(("setting", "shares"), zhao.SHARES.items())
def test_populations_fill_their_shares(setting, shares):
    people = zhao.draw_people(*setting, np.random.default_rng(0))
    assert people.ancestry[people.is_case].sum(axis=0) == pytest.approx(1000 * np.array(shares[0]))
    assert people.ancestry[~people.is_case].sum(axis=0) == pytest.approx(1000 * np.array(shares[1]))


@pytest.mark.parametrize(("level", "risk"), zhao.ANCESTRY_RISK.items())
def test_admixed_cases_lean_to_the_risky_ancestry(level, risk):
    people = zhao.draw_people(4, level, np.random.default_rng(0), 50_000)
    of_cases = quad(lambda share: share * risk**share, 0, 1)[0] * np.log(risk) / (risk - 1)
    assert people.ancestry[people.is_case, 0].mean() == pytest.approx(of_cases, abs=0.004)
    assert people.ancestry[~people.is_case, 0].mean() == pytest.approx(1 - of_cases, abs=0.004)


def test_random_snps_have_the_stated_drift_and_no_inbreeding():
    stream = np.random.default_rng(0)
    people = zhao.draw_people(1, "moderate", stream)
    calls = zhao.random_snps(people, 3000, stream)
    first, second = (calls[:, members > 0] for members in people.ancestry.T)
    p, q = first.mean(axis=1) / 2, second.mean(axis=1) / 2
    sampling = (p * (1 - p) + q * (1 - q)) / 1999
    hudson = np.sum((p - q) ** 2 - sampling) / np.sum(p * (1 - q) + q * (1 - p))
    assert hudson == pytest.approx(0.01, rel=0.1)
    assert np.mean(first == 1) == pytest.approx(np.mean(2 * p * (1 - p)), rel=0.003)


def test_tested_snps_have_their_frequencies_and_odds_ratios():
    stream = np.random.default_rng(0)
    people = zhao.draw_people(1, "extreme", stream, 60_000)
    calls = zhao.tested_snps(people, stream)
    second = people.ancestry[:, 1] > 0
    differentiated = calls[zhao.KINDS == "differentiated"] / 2
    assert differentiated[:, ~second].mean() == pytest.approx(0.8, abs=0.005)
    assert differentiated[:, second].mean() == pytest.approx(0.2, abs=0.005)
    p, q = (calls[:, second & (people.is_case == case)].mean(axis=1) / 2 for case in (True, False))
    expected = np.where(zhao.KINDS == "causal", 1.5, 1)
    assert p / (1 - p) / (q / (1 - q)) == pytest.approx(expected, rel=0.08)


def test_the_preset_corrects_a_written_study(tmp_path):
    prefix = tmp_path / "study"
    zhao.write_study(str(prefix), 1, "moderate", seed=1, structure_snps=2000)
    kinds = pd.read_csv(f"{prefix}.truth.tsv", sep="\t")["KIND"]

    def median_rank_of_differentiated(structure):
        result = snpgrove.run(
            bfile=prefix,
            pheno=f"{prefix}.pheno.tsv",
            extract=f"{prefix}.tested.txt",
            structure_extract=f"{prefix}.structure.txt",
            preset="zhao2012",
            structure=structure,
            trees=200,
        )
        return result["disease"].variants["RANK"][kinds == "differentiated"].median()

    assert median_rank_of_differentiated("none") <= 10 < median_rank_of_differentiated("pca")
