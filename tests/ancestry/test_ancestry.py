from dataclasses import fields

import numpy as np
import pandas as pd
import pytest

from snpgrove.ancestry.inference import find_ancestry
from snpgrove.cohort.assemble import load_cohort
from snpgrove.execution.runner import Runner
from snpgrove.genotypes.bed_writer import write_bed
from snpgrove.option_checks import check_options


@pytest.fixture
def ancestry_of(tmp_path):
    def find(calls, chromosomes=10, **keywords):
        numbers = np.arange(len(calls))
        names = [f"s{number}" for number in range(calls.shape[1])]
        variants = pd.DataFrame({"ID": [f"v{number}" for number in numbers], "POS": numbers + 1})
        variants = variants.assign(CHROM=1 + numbers * chromosomes // len(calls), REF="A", ALT="G")
        samples = pd.DataFrame({"FID": names, "IID": names})
        write_bed(tmp_path / "cohort", samples, variants, [calls.astype(np.int8)])
        options = check_options(bfile=tmp_path / "cohort", **keywords)
        runner = Runner(options.threads or 1)
        cohort = load_cohort(options, tmp_path, runner, with_traits=False)
        return find_ancestry(cohort, options, runner)

    return find


def populations(sizes, n_variants=2000, drift=0.1):
    stream = np.random.default_rng(0)
    labels = np.repeat(np.arange(len(sizes)), sizes)
    frequencies = stream.normal(0.5, drift, (n_variants, len(sizes))).clip(0.05, 0.95)
    return stream.binomial(2, frequencies[:, labels]), labels


def with_inversion(calls, region):
    """Each variant of the region weakly tags one inversion: too weakly for pairwise pruning."""
    stream = np.random.default_rng(1)
    inversion = stream.binomial(2, 0.5, calls.shape[1])
    tagged = stream.random(calls[region].shape) < 0.3
    calls[region] = np.where(tagged, inversion, calls[region])
    return inversion


def explained(values, axes):
    deviations = values - values.mean()
    return np.sum((deviations @ axes) ** 2) / (deviations @ deviations)


@pytest.mark.parametrize("sizes", [[300], [150, 150], [100, 80, 60, 60]])
@pytest.mark.parametrize("inbred", [False, True])
def test_there_is_one_axis_fewer_than_populations(ancestry_of, sizes, inbred):
    calls, labels = populations(sizes)
    if inbred:
        calls = 2 * (np.random.default_rng(2).random(calls.shape) < calls / 2)
    found = ancestry_of(calls)
    assert found.axes.shape == (300, len(sizes) - 1)
    assert found.leading_axes.shape == (300, 20)
    assert all(explained(labels == k, found.axes) > 0.9 for k in range(1, len(sizes)))


def test_no_correction_still_gives_leading_axes(ancestry_of):
    calls, labels = populations([100, 100])
    found = ancestry_of(calls, structure="none")
    assert found.covariates.shape == (200, 0)
    assert explained(labels, found.leading_axes[:, :1]) > 0.9


def test_more_axes_than_twenty_can_be_asked_for(ancestry_of):
    assert ancestry_of(populations([100])[0], pcs=25).names[-1] == "PC25"


@pytest.mark.parametrize("chromosomes", [1, 10])
@pytest.mark.parametrize("length", [150, 500])
def test_long_range_ld_does_not_become_an_axis(ancestry_of, chromosomes, length):
    calls, labels = populations([200, 200], 6000 if chromosomes > 1 else 2000)
    inversion = with_inversion(calls, slice(620, 620 + length))
    found = ancestry_of(calls, chromosomes)
    assert explained(inversion, found.axes) < 0.05
    assert explained(labels, found.axes) > 0.9
    assert len(found.markers) > len(calls) - length - 20


def test_a_region_with_half_of_the_markers_keeps_them_but_loses_its_axis(ancestry_of):
    calls, _ = populations([400])
    inversion = with_inversion(calls, slice(0, 1000))
    found = ancestry_of(calls, chromosomes=2)
    assert explained(inversion, found.leading_axes[:, :1]) > 0.9
    assert "PC1" not in found.names


def test_weak_ld_in_a_large_cohort_gives_no_axis(ancestry_of):
    calls, _ = populations([1500, 1500], 1500, drift=0.03)
    stream = np.random.default_rng(3)
    for block in np.split(calls, 150)[::5]:
        block[1:] = np.where(stream.random(block[1:].shape) < 0.35, block[0], block[1:])
    found = ancestry_of(calls)
    assert np.sum(found.tw_p_values < 0.01) > 5
    assert found.names == ("PC1",)


def test_copies_are_pruned_and_a_pruned_list_is_kept_whole(ancestry_of):
    calls = np.repeat(populations([100, 100], 600)[0], 2, axis=0)
    assert len(ancestry_of(calls).markers) <= 600
    listed = [f"v{number}" for number in range(0, 800, 2)]
    assert ancestry_of(calls, structure_extract=listed).markers.tolist() == list(range(0, 800, 2))


@pytest.mark.parametrize("structure", ["pca", "mds"])
def test_outliers_are_reported_and_can_be_removed(ancestry_of, structure):
    calls, labels = populations([150, 147, 3], 3000, drift=0.2)
    strangers = [297, 298, 299]
    kept = ancestry_of(calls, structure=structure)
    assert kept.outliers.tolist() == strangers
    assert kept.axes.shape[1] == 2
    removed = ancestry_of(calls, structure=structure, remove_outliers=True)
    assert removed.outliers.tolist() == strangers
    assert removed.axes.shape[1] == 1
    assert not removed.covariates[strangers].any()
    assert np.array_equal(removed.clusters < 0, labels == 2)


@pytest.mark.parametrize("structure", ["mds", "phylo"])
@pytest.mark.parametrize("similarity", ["inner", "match", "share"])
def test_indicators_span_the_populations(ancestry_of, structure, similarity):
    calls, labels = populations([80, 60, 40])
    found = ancestry_of(calls, structure=structure, similarity=similarity)
    assert len(found.names) == found.covariates.shape[1] == 4
    assert len(set(zip(found.clusters, labels, strict=True))) == len(set(found.clusters)) == 3
    assert len(np.unique(found.covariates[:, 2:], axis=0)) == 3


@pytest.mark.parametrize("structure", ["mds", "phylo"])
def test_one_population_has_no_indicator(ancestry_of, structure):
    found = ancestry_of(populations([200])[0], structure=structure, pcs=10)
    assert found.covariates.shape == (200, 10)
    assert not found.clusters.any()


def test_neither_seed_nor_threads_change_the_result(ancestry_of):
    calls, _ = populations([800, 700], 1500)
    first = ancestry_of(calls, structure="mds", seed=1)
    second = ancestry_of(calls, structure="mds", seed=2, threads=2)
    for field in fields(first):
        assert np.array_equal(getattr(first, field.name), getattr(second, field.name))


@pytest.mark.parametrize("shape", [(1, 50), (30, 200), (500, 4), (3, 2)])
@pytest.mark.parametrize("structure", ["auto", "mds", "phylo"])
@pytest.mark.parametrize("pcs", ["auto", 10])
def test_tiny_data_leave_degrees_of_freedom(ancestry_of, shape, structure, pcs):
    found = ancestry_of(populations([shape[1]], shape[0])[0], structure=structure, pcs=pcs)
    assert found.axes.shape[1] <= (0 if pcs == "auto" else min(shape[0], max(shape[1] - 3, 0)))
    assert np.isfinite(found.covariates).all()


def test_without_usable_markers_there_is_no_axis(ancestry_of):
    found = ancestry_of(np.zeros((20, 30)), pcs=2, remove_outliers=True)
    assert found.leading_axes.shape == found.covariates.shape == (30, 0)
