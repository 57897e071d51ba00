"""Samples with the same genotype are one line; samples that are merely alike are not."""

import numpy as np
import pytest

import snpgrove
from snpgrove.cohort.repeats.copies import find_copies
from snpgrove.execution.runner import Runner
from snpgrove.genotypes.source import ArraySource
from tests.cohort.loading import load
from tests.small_cohorts import genotypes, siblings, strangers


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def lines_of(calls):
    """Each sample's line, named by its first sample."""
    chosen = find_copies(ArraySource(np.ascontiguousarray(calls)), np.arange(len(calls)), Runner())
    _, firsts, lines = np.unique(chosen, return_index=True, return_inverse=True)
    return firsts[lines].tolist()


def miscalled(rng, calls, errors, missing=0.0):
    wrong = (calls + rng.integers(1, 3, calls.shape)) % 3
    calls = np.where(rng.random(calls.shape) < errors, wrong, calls)
    return np.where(rng.random(calls.shape) < missing, -1, calls).astype(np.int8)


def cross(rng, n_lines, n_chromosomes, per_chromosome):
    """Doubled haploids, with chromosomes of one morgan."""
    crossovers = rng.random((n_chromosomes * per_chromosome, n_lines)) < 1 / per_chromosome
    crossovers[::per_chromosome] = rng.random((n_chromosomes, n_lines)) < 0.5
    return (2 * (crossovers.cumsum(axis=0) % 2)).astype(np.int8)


COHORTS = {
    "strangers": lambda rng: strangers(rng, 300, 2000),
    "siblings": lambda rng: siblings(rng, 6, 50, 2000),
    "a cross": lambda rng: cross(rng, 300, 10, 200),
}


@pytest.mark.parametrize("kind", COHORTS)
@pytest.mark.parametrize(("errors", "missing"), [(0, 0), (0.015, 0.1)])
def test_copies_are_found_among_relatives(rng, kind, errors, missing):
    origins = [*range(300), *rng.integers(60, size=150).tolist()]
    assert lines_of(miscalled(rng, COHORTS[kind](rng)[:, origins], errors, missing)) == origins


@pytest.mark.parametrize("ploidy", [2, 4])
def test_copies_are_found_in_dosages(rng, ploidy):
    origins = [*range(200), *range(30)]
    dosages = (2 / ploidy * rng.binomial(ploidy, 0.3, (1000, 200)))[:, origins]
    dosages = np.clip(dosages + rng.normal(0, 0.12, dosages.shape), 0, 2)
    dosages[rng.random(dosages.shape) < 0.05] = np.nan
    assert lines_of(dosages.astype(np.float32)) == origins


def test_one_pair_is_found_in_a_large_cohort(rng):
    origins = [*range(20_000), 7]
    calls = rng.integers(3, size=(300, 20_000), dtype=np.int8)[:, origins]
    calls[:, -1] = miscalled(rng, calls[:, -1], 0.02, 0.05)
    assert lines_of(calls) == origins


def test_near_isogenic_lines_stay_apart_while_copies_merge(rng):
    origins = [*range(200), *range(100, 140)]
    calls = 2 * (strangers(rng, 200, 4000) > 0).astype(np.int8)
    for line in range(1, 20):  # 1% of its own genome in the background of line 0
        outside = np.arange(4000) // 40 != 5 * line
        calls[outside, line] = calls[outside, 0]
    assert lines_of(miscalled(rng, calls[:, origins], 0.002)) == origins


def one_region(rng):
    haplotypes = cross(rng, 400, 1, 600) // 2 ^ (rng.random((600, 1)) < 0.5)
    return haplotypes[:, rng.integers(30, size=(2, 500))].sum(axis=1, dtype=np.int8)


@pytest.mark.parametrize(
    "make",
    [
        one_region,
        lambda rng: strangers(rng, 2000, 8),
        lambda rng: np.repeat(strangers(rng, 2000, 12), 20, axis=0),
        lambda rng: cross(rng, 1000, 3, 100),
    ],
)
def test_samples_that_agree_by_chance_stay_apart(rng, make):
    calls = make(rng)
    assert np.unique(calls, axis=1).shape[1] < calls.shape[1]
    assert lines_of(calls) == list(range(calls.shape[1]))


def test_a_line_has_its_best_calls_and_the_mean_of_its_copies(rng):
    calls, values = strangers(rng, 50, 400)[:, [*range(50), 3, 3]], rng.normal(size=52)
    calls[:40, [3, 51]] = -1
    cohort = load(bfile=genotypes(calls), pheno=values)
    line = cohort.samples["IID"].tolist().index("50")
    assert cohort.entries.loc[cohort.entries["LINE"] == line, "IID"].tolist() == ["3", "50", "51"]
    assert cohort.dropped_samples["IID"].tolist() == ["3", "51"]
    np.testing.assert_array_equal(cohort.source.read(np.arange(400))[:, line], calls[:, 50])
    assert cohort.traits[0].values[line] == pytest.approx(values[[3, 50, 51]].mean())
    assert len(load(bfile=genotypes(calls), pheno=values, preset="zhao2012").samples) == 52


def test_a_status_is_that_of_most_copies(rng):
    calls = strangers(rng, 20, 400)[:, [*range(20), 0, 0, 1]]
    (trait,) = load(bfile=genotypes(calls), pheno=np.array([0, 1] * 10 + [1, 1, 0])).traits
    assert trait.binary and trait.values.tolist() == [1] + [0, 1] * 9
    assert trait.dropped_samples["REASON"].str.contains("evenly split").tolist() == [True]


def test_clones_give_the_result_of_their_lines(rng):
    calls, status = strangers(rng, 100, 600), 1 * (rng.random(100) < 0.25)
    copies = np.repeat(np.arange(100), 5)
    cloned, plain = (
        snpgrove.run(bfile=genotypes(calls[:, rows]), pheno=status[rows], pairs=False, threads=1)
        for rows in (copies, np.arange(100))
    )
    assert cloned["PHENO1"].variants.equals(plain["PHENO1"].variants)
    assert cloned["PHENO1"].loci.equals(plain["PHENO1"].loci)
    assert cloned.record["repeated_genotypes"][1] == ["5", "6", "7", "8", "9"]
