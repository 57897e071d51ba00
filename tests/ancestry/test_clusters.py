import shutil
import subprocess

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from snpgrove.ancestry import clusters
from snpgrove.ancestry.clusters import count_clusters, find_clusters, k_medoids


def cost(points, medoids):
    return cdist(points, points[medoids]).min(axis=1).sum()


def blobs(sizes, separation=12.0, seed=0):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    noise = np.random.default_rng(seed).standard_normal((len(labels), 6))
    return noise + separation * np.eye(6)[labels], labels


@pytest.mark.parametrize("count", [1, 2, 5])
@pytest.mark.parametrize("seed", range(3))
def test_no_swap_lowers_the_cost(count, seed):
    points = np.random.default_rng(seed).standard_normal((40, 3))
    medoids = k_medoids(points, count)
    swapped = [
        cost(points, [*np.delete(medoids, slot), point])
        for slot in range(count)
        for point in range(len(points))
    ]
    assert cost(points, medoids) == pytest.approx(min(swapped))


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R")
def test_cost_is_that_of_r_s_pam(tmp_path):
    points = blobs([150, 100, 50], separation=2.0)[0]
    np.savetxt(tmp_path / "points.txt", points)
    script = """if (requireNamespace("cluster", quietly = TRUE)) for (k in 2:8)
        cat(sprintf("%.9f ", cluster::pam(read.table("points.txt"), k)$objective[["swap"]]))"""
    printed = subprocess.check_output(["Rscript", "-e", script], cwd=tmp_path, text=True)
    if not printed:
        pytest.skip("needs R's cluster package")
    ours = [cost(points, k_medoids(points, count)) / len(points) for count in range(2, 9)]
    assert ours == pytest.approx(list(map(float, printed.split())), rel=1e-8)


def test_subsamples_come_close_to_the_full_search(monkeypatch):
    points = blobs([500, 300, 100], separation=5.0)[0]
    full = cost(points, k_medoids(points, 3))
    monkeypatch.setattr(clusters, "MOST_EXACT_POINTS", 300)
    monkeypatch.setattr(clusters, "SUBSAMPLE_POINTS", 300)
    assert cost(points, k_medoids(points, 3)) < 1.03 * full


@pytest.mark.parametrize("sizes", [[300], [200, 100], [90, 80, 70, 60], [70, 60, 50, 40, 30, 20]])
def test_populations_are_counted_and_numbered_by_size(sizes):
    points, labels = blobs(sizes)
    assert np.array_equal(find_clusters(points), labels)


def test_a_cline_is_one_cluster():
    points = blobs([300])[0]
    points[:, 0] += np.linspace(0, 8, 300)
    assert count_clusters(points) == 1


def test_identical_samples_share_a_cluster():
    points = np.repeat(np.eye(3), [40, 30, 20], axis=0)
    assert np.bincount(find_clusters(points)).tolist() == [40, 30, 20]


def test_a_handful_of_samples_is_one_cluster():
    assert not find_clusters(blobs([3, 3])[0]).any()
