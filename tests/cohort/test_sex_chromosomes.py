"""Sex chromosomes are found from the calls, and nothing else is taken for one."""

from dataclasses import replace

import numpy as np
import pytest

from snpgrove.cohort.genotype_counts import genotype_counts
from snpgrove.genotypes.source import as_dosages
from tests.cohort.loading import genotypes, load

N_SAMPLES = 200
SINGLE = np.arange(N_SAMPLES) % 2 == 0
KINDS = np.repeat(["auto", "x", "auto", "y", "organelle"], [300, 80, 300, 10, 10])


def cohort_of(calls, chrom, sex=0, **options):
    ids = [f"v{at}" for at in range(len(calls))]
    names = [f"s{at}" for at in range(calls.shape[1])]
    given = genotypes(names, calls=calls, ids=ids, chrom=chrom, pos=np.arange(len(calls)) + 1)
    return load(bfile=replace(given, samples=given.samples.assign(SEX=sex)), **options)


def animals(rng, single=SINGLE):
    copies = rng.random((2, len(KINDS), N_SAMPLES)) < rng.uniform(0.1, 0.5, (len(KINDS), 1))
    is_haploid = np.outer(KINDS == "x", single) | np.isin(KINDS, ["y", "organelle"])[:, None]
    calls = np.where(is_haploid, 2 * copies[0], copies.sum(axis=0))
    calls[rng.random(calls.shape) < 0.003] = 1
    calls[np.outer(KINDS == "y", ~single) & (rng.random(calls.shape) < 0.98)] = -1
    return calls


def scaffolds(size):
    return [f"NW_{at // size:04}.1" for at in range(len(KINDS))]


def gametes(rng, morgans):
    """Ten chromosomes of 60 variants, from a parent that is heterozygous at all."""
    crossovers = rng.random((10, 60, N_SAMPLES)) < morgans / 60
    crossovers[:, 0] = rng.random((10, N_SAMPLES)) < 0.5
    return (crossovers.cumsum(axis=1) % 2).reshape(-1, N_SAMPLES)


@pytest.mark.parametrize("size", [10, 2])
@pytest.mark.parametrize(
    "sex", [2 - SINGLE, 1 + SINGLE, 0, (1 + SINGLE) * (np.arange(N_SAMPLES) < 90)]
)
def test_scaffolds_are_classed_for_xy_and_zw_with_or_without_a_record(sex, size):
    cohort = cohort_of(animals(np.random.default_rng(size)), scaffolds(size), sex, mind=0.005)
    assert cohort.is_single.tolist() == SINGLE.tolist()
    assert cohort.sex_linked.tolist() == (KINDS != "auto").tolist()
    assert cohort.sex_limited.tolist() == (KINDS == "y").tolist()
    assert cohort.is_haploid.tolist() == np.isin(KINDS, ["y", "organelle"]).tolist()
    assert cohort.structure_variants.tolist() == np.flatnonzero(KINDS == "auto").tolist()
    assert cohort.sexes[:, 0].tolist() == SINGLE.tolist()


@pytest.mark.parametrize("share", [0.1, 0.9])
def test_one_sex_may_be_rare(share):
    single = np.arange(N_SAMPLES) < share * N_SAMPLES
    kept = np.isin(KINDS, ["auto", "x"])
    calls = animals(np.random.default_rng(0), single)[kept]
    cohort = cohort_of(calls, np.repeat(["1", "2", "3"], [300, 80, 300]))
    assert cohort.is_single.tolist() == single.tolist()
    assert cohort.sex_linked.tolist() == (KINDS[kept] == "x").tolist()


def test_unplaced_variants_are_judged_one_by_one():
    cohort = cohort_of(animals(np.random.default_rng(1)), "0")
    assert cohort.is_single.tolist() == SINGLE.tolist()
    assert cohort.sex_linked[KINDS == "x"].mean() > 0.9
    assert not cohort.sex_linked[KINDS == "auto"].any()


@pytest.mark.parametrize("sex", [2 - SINGLE, 0])
def test_a_numbered_y_without_x_costs_no_female_and_has_no_impossible_calls(sex):
    rows = np.r_[:60, np.flatnonzero(KINDS == "y")]
    calls = animals(np.random.default_rng(2))[rows]
    calls[60, 0] = 1
    cohort = cohort_of(calls, ["1"] * 60 + ["24"] * 10, sex, mind=0.02)
    assert len(cohort.samples) == N_SAMPLES
    expected = np.where(SINGLE & (calls[60:] != 1), calls[60:], -1)
    np.testing.assert_array_equal(cohort.source.read(np.arange(60, 70)), expected)


def test_the_calls_overrule_a_wrong_record(caplog):
    sex = 2 - SINGLE
    sex[:4] = 3 - sex[:4]
    cohort = cohort_of(animals(np.random.default_rng(3)), scaffolds(10), sex)
    assert cohort.is_single.tolist() == SINGLE.tolist()
    assert cohort.sexes.shape[1] == 2
    assert "contradict the recorded sex of 4 samples" in caplog.text


@pytest.mark.parametrize("morgans", [0.02, 1.0])
@pytest.mark.parametrize("design", ["haploid", "backcross", "f2", "selfed", "lines and hybrids"])
def test_lines_and_crosses_have_no_sex_chromosome(design, morgans):
    rng = np.random.default_rng(4)
    for sex in (0, 2 - SINGLE) * 3:
        first, second = gametes(rng, morgans), gametes(rng, morgans)
        is_fixed = gametes(rng, morgans) | gametes(rng, morgans) | gametes(rng, morgans)
        calls = {
            "haploid": 2 * first,
            "backcross": first,
            "f2": first + second,
            "selfed": np.where(is_fixed, 2 * first, 1),
            "lines and hybrids": first + np.where(SINGLE, first, second),
        }[design]
        cohort = cohort_of(calls, np.arange(1, 11).repeat(60).astype(str), sex)
        assert len(cohort.structure_variants) == len(calls)
        assert cohort.sexes.shape == (N_SAMPLES, 0)
        assert not (cohort.is_single.any() or cohort.is_haploid.any())


def test_genotypes_are_counted_as_by_comparison():
    rng = np.random.default_rng(5)
    calls, among = rng.integers(-1, 3, (7, 101), np.int8), rng.random(101) < 0.6
    expected = np.stack([(calls[:, among] == value).sum(axis=1) for value in range(3)], axis=1)
    for block in (calls, as_dosages(calls), np.abs(as_dosages(calls) - np.float32(0.1))):
        np.testing.assert_array_equal(genotype_counts(block, among), expected)
    assert not genotype_counts(np.full((1, 101), 0.5, np.float32), among).any()
