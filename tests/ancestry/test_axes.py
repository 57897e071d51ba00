import numpy as np
import pytest
from scipy.linalg import subspace_angles

from snpgrove.ancestry import axes
from snpgrove.ancestry.axes import MarkerPanel, decompose, trace_to_markers
from snpgrove.execution.runner import Runner
from snpgrove.genotypes import source
from snpgrove.genotypes.source import ArraySource
from snpgrove.simulate import zhao


def three_populations(n_samples, n_markers):
    stream = np.random.default_rng(0)
    people = zhao.draw_people(2, "moderate", stream, n_samples // 2)
    return zhao.random_snps(people, n_markers, stream)


def panel_of(calls, similarity="inner"):
    return MarkerPanel(ArraySource(calls), np.arange(len(calls)), similarity)


def similarity_by_definition(calls, similarity):
    if similarity == "match":
        return np.mean(calls[:, :, None] == calls[:, None, :], axis=0)
    if similarity == "share":
        return np.mean(1 - np.abs(calls[:, :, None] - calls[:, None, :]) / 2, axis=0)
    rows = []
    for row in calls:
        seen = row[row >= 0]
        frequency = (1 + seen.sum()) / (2 + 2 * len(seen))
        rows.append(np.where(row >= 0, row - seen.mean(), 0) / np.sqrt(frequency * (1 - frequency)))
    return np.transpose(rows) @ rows


@pytest.mark.parametrize("similarity", ["inner", "match", "share"])
def test_axes_are_those_of_classical_scaling(similarity):
    calls = three_populations(60, 400)
    if similarity == "inner":
        calls[np.random.default_rng(1).random(calls.shape) < 0.1] = -1
    centring = np.eye(60) - 1 / 60
    matrix = centring @ similarity_by_definition(calls, similarity) @ centring
    values, vectors = np.linalg.eigh(matrix * 59 / np.trace(matrix))
    found = decompose(panel_of(calls, similarity), 5, Runner())
    assert found.values == pytest.approx(values[:-6:-1], rel=1e-5)
    assert found.total_squares == pytest.approx(values @ values, rel=1e-5)
    assert np.abs(found.vectors.T @ vectors[:, :-6:-1]) == pytest.approx(np.eye(5), abs=1e-3)


@pytest.mark.parametrize("similarity", ["inner", "match", "share"])
def test_whole_dosages_give_the_axes_of_calls(similarity):
    calls = three_populations(40, 200)
    calls[::3, ::7] = -1
    dosages = np.where(calls < 0, np.nan, calls).astype(np.float32)
    first, second = (decompose(panel_of(x, similarity), 3, Runner()) for x in (calls, dosages))
    assert first.vectors == pytest.approx(second.vectors, abs=1e-5)


@pytest.mark.parametrize("n_markers", [3000, 500, 30, 3])
def test_iteration_agrees_with_the_exact_solver(n_markers, monkeypatch):
    panel = panel_of(three_populations(700, n_markers))
    exact = decompose(panel, 20, Runner())
    monkeypatch.setattr(axes, "MOST_EXACT_SAMPLES", 0)
    found = decompose(panel, 20, Runner())
    assert found.rank == exact.rank == min(n_markers, 699)
    assert found.values[:2] == pytest.approx(exact.values[:2], rel=1e-4)
    assert found.values == pytest.approx(exact.values, rel=0.03)
    assert found.total_squares == pytest.approx(exact.total_squares, rel=0.015)
    assert subspace_angles(found.vectors[:, :2], exact.vectors[:, :2]).max() < 0.02
    assert found.vectors.T @ found.vectors == pytest.approx(np.eye(len(found.values)), abs=1e-12)


@pytest.mark.parametrize("most_exact", [0, 1000])
def test_threads_do_not_change_a_bit(most_exact, monkeypatch):
    monkeypatch.setattr(axes, "MOST_EXACT_SAMPLES", most_exact)
    monkeypatch.setattr(source, "BLOCK_CELLS", 1)
    panel = panel_of(three_populations(300, 600))
    one, two = (decompose(panel, 4, Runner(threads)) for threads in (1, 2))
    assert np.array_equal(one.vectors, two.vectors)
    assert one.total_squares == two.total_squares


@pytest.mark.parametrize("n_samples", [50, 1300])
@pytest.mark.parametrize("distinct", [0, 2])
def test_only_real_dimensions_are_returned(n_samples, distinct):
    calls = np.vstack([three_populations(n_samples, distinct)] * 15 + [np.ones((9, n_samples))])
    found = decompose(panel_of(calls.astype(np.int8)), 10, Runner())
    assert found.vectors.shape == (n_samples, distinct)
    assert found.rank == distinct


def test_shares_point_to_the_markers_behind_an_axis():
    calls = three_populations(200, 300)
    calls[100:140] = calls[100]
    panel = panel_of(calls, "share")
    shares, _ = trace_to_markers(panel, decompose(panel, 2, Runner()).vectors, Runner())
    assert shares.sum(axis=0) == pytest.approx(1)
    assert shares[100:140, 0].sum() > 0.9


def test_the_share_from_ld_is_that_of_neighbouring_pairs():
    calls = three_populations(80, 500)
    calls[100:105] = calls[100]
    panel = panel_of(calls)
    values = panel.read(panel.markers).astype(float)
    products = values @ values.T
    eigenvalues, loadings = np.linalg.eigh(products)
    neighbours = np.kron(np.eye(100), 1 - np.eye(5))
    expected = np.diag(loadings.T @ (products * neighbours) @ loadings) / eigenvalues[-1]
    _, found = trace_to_markers(panel, decompose(panel, 1, Runner()).vectors, Runner())
    assert found == pytest.approx(expected[-1], rel=1e-3)
