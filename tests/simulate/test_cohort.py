import numpy as np
import pandas as pd
import pytest
from bed_reader import open_bed
from click.testing import CliRunner

from snpgrove.commands.simulate_cohort import command
from snpgrove.errors import InputError
from snpgrove.execution.runner import Runner
from snpgrove.simulate import cohort_design as cohort
from snpgrove.simulate import haplotypes
from snpgrove.simulate.cohort_design import CohortDesign, simulate_cohort

SUFFIXES = ("bed", "bim", "fam", "pheno.tsv", "truth.tsv")


def draw(samples=1000, blocks=200, **settings):
    settings = {"populations": 1, "relatives": 0, "fst": 0.02, "missing": 0} | settings
    population = haplotypes.Population.draw(3, np.full(blocks, 20), samples=samples, **settings)
    return population, haplotypes.observed_calls(population, range(blocks))


def standardised(calls):
    frequency = calls.mean(axis=1, keepdims=True) / 2
    common = np.abs(frequency[:, 0] - 0.5) < 0.45
    return (calls - 2 * frequency)[common] / np.sqrt(2 * frequency * (1 - frequency))[common]


def test_copying_founders_matches_the_definition():
    random = np.random.default_rng(1)
    first, carriers = haplotypes._clades(random, 9)
    chromosomes = random.integers(haplotypes.FOUNDERS, size=(3, 2, 50), dtype=np.uint8)
    calls = np.empty((9, 50), np.int8)
    haplotypes._copy_founders(first, carriers, chromosomes, calls)
    for variant, sample in np.ndindex(calls.shape):
        clade = range(first[variant], first[variant] + carriers[variant])
        position = variant / 8 * haplotypes.BYTE * haplotypes.RECOMBINANT_SHARE
        founders = [
            right if crossover < position else left
            for left, right, crossover in chromosomes[:, :, sample].T
        ]
        assert calls[variant, sample] == sum(founder in clade for founder in founders)


def test_carrier_counts_follow_the_neutral_spectrum():
    random = np.random.default_rng(2)
    carriers = np.concatenate([haplotypes._clades(random, 20)[1] for _ in range(1000)])
    expected = 1 / np.arange(1, haplotypes.FOUNDERS)
    observed = np.bincount(carriers, minlength=haplotypes.FOUNDERS)[1:] / len(carriers)
    assert np.abs(observed - expected / expected.sum()).max() < 0.01


def test_ld_decays_within_a_block_and_ends_with_it():
    calls = draw()[1].reshape(200, 20, -1).astype(float)
    calls -= calls.mean(axis=2, keepdims=True)
    calls /= np.linalg.norm(calls, axis=2, keepdims=True) + 1e-9
    near = np.mean(np.sum(calls[:, :5] * calls[:, 1:6], axis=2) ** 2)
    far = np.mean(np.sum(calls[:, :5] * calls[:, 15:], axis=2) ** 2)
    across = np.mean(np.sum(calls[:-1, -5:] * calls[1:, :5], axis=2) ** 2)
    assert near > far > 0.05
    assert across == pytest.approx(1 / 1000, rel=0.3)


def test_populations_differ_by_the_asked_fst():
    population, calls = draw(3000, populations=2, fst=0.05)
    one, two = (calls[:, shares == 1].mean(axis=1) / 2 for shares in population.ancestry.T)
    hudson = np.mean((one - two) ** 2) / np.mean(one * (1 - two) + two * (1 - one))
    assert hudson == pytest.approx(0.05, rel=0.2)


def test_siblings_share_half_of_their_genomes():
    population, calls = draw(400, relatives=0.5)
    genotypes = standardised(calls)
    relationship = genotypes.T @ genotypes / len(genotypes)
    same_family = population.families[:, None] == population.families
    assert same_family.sum() == 400 + 200 * 3
    assert relationship[np.triu(same_family, 1)].mean() == pytest.approx(0.5, abs=0.03)
    assert relationship[~same_family].mean() == pytest.approx(0, abs=0.01)


def test_calls_are_missing_at_the_asked_rate():
    assert np.mean(draw(missing=0.2)[1] == -1) == pytest.approx(0.2, abs=0.002)


def test_the_truth_table_describes_the_written_files(tmp_path):
    design = CohortDesign(samples=4000, variants=600, traits=2, locus_variance=0.05, populations=1)
    simulate_cohort(str(tmp_path / "a"), design, Runner())
    traits = pd.read_table(tmp_path / "a.pheno.tsv")
    truth = pd.read_table(tmp_path / "a.truth.tsv")
    assert truth["MODE"].value_counts().to_dict() == {"additive": 8, "recessive": 4}
    with open_bed(tmp_path / "a.bed") as bed:
        assert list(bed.iid) == list(traits["IID"])
        for locus in truth.itertuples():
            column = list(bed.sid).index(locus.ID)
            calls = bed.read(np.s_[:, column])[:, 0]
            coded = calls == 2 if locus.MODE == "recessive" else calls
            assert locus.START <= bed.bp_position[column] == locus.POS <= locus.END
            assert calls.mean() / 2 == pytest.approx(locus.A1_FREQ, abs=1e-5)
            assert np.corrcoef(coded, traits[locus.TRAIT])[0, 1] == pytest.approx(0.224, abs=0.06)


def test_the_files_do_not_depend_on_threads(tmp_path, monkeypatch):
    monkeypatch.setattr(cohort, "BLOCK_CELLS", 1000)
    design = CohortDesign(samples=101, variants=700, missing=0.1, relatives=0.3)
    for threads in (1, 3):
        simulate_cohort(str(tmp_path / str(threads)), design, Runner(threads))
    for suffix in SUFFIXES:
        assert (tmp_path / f"1.{suffix}").read_bytes() == (tmp_path / f"3.{suffix}").read_bytes()


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"loci": 90}, "--loci is 90"), ({"locus_variance": 0.2}, "at most 0.1")],
)
def test_an_impossible_design_is_refused(tmp_path, settings, message):
    design = CohortDesign(samples=50, variants=300, **settings)
    with pytest.raises(InputError, match=message):
        simulate_cohort(str(tmp_path / "a"), design, Runner())


def test_the_command_writes_binary_traits_and_nothing_else(tmp_path):
    arguments = ["--samples", "200", "--variants", "300", "--cases", "0.1", "--loci", "0"]
    result = CliRunner().invoke(command, [*arguments, "--out", str(tmp_path / "a")])
    assert result.exit_code == 0, result.output
    assert {path.name for path in tmp_path.iterdir()} == {f"a.{end}" for end in (*SUFFIXES, "log")}
    counts = pd.read_table(tmp_path / "a.pheno.tsv")["trait1"].value_counts()
    assert counts.to_dict() == {1: 180, 2: 20}
