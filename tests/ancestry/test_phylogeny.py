import numpy as np
import pytest

from snpgrove.ancestry.phylogeny import join_neighbours, main_bipartitions


def as_set(sides):
    return {tuple(side ^ side[0]) for side in sides}


@pytest.mark.parametrize("seed", range(5))
def test_the_true_tree_is_recovered_from_its_distances(seed):
    stream = np.random.default_rng(seed)
    nodes, inner = list(np.eye(14, dtype=bool)), []
    while len(nodes) > 3:
        inner.append(nodes.pop(stream.integers(len(nodes))) | nodes.pop(0))
        nodes.append(inner[-1])
    branches = [*inner, *np.eye(14, dtype=bool)]
    distances = sum(stream.uniform(0.1, 3) * (side[:, None] != side) for side in branches)
    assert as_set(join_neighbours(distances)) == as_set(inner)


@pytest.mark.parametrize("size", [40, 300])
def test_a_hierarchy_gives_its_branches_deepest_first(size):
    populations = np.repeat(np.arange(4), size)
    centres = np.array([[20, 8, 0], [20, -8, 0], [-20, 0, 6], [-20, 0, -6]])
    points = centres[populations] + np.random.default_rng(0).standard_normal((4 * size, 3))
    sides = main_bipartitions(points - points.mean(axis=0), noise=4 * size).T
    assert len(sides) == 3
    assert as_set(sides[:1]) == as_set([populations < 2])
    assert as_set(sides[1:2]) < as_set([populations == 0, populations == 1])
    assert as_set(sides[2:]) < as_set([populations == 2, populations == 3])


@pytest.mark.parametrize("n_samples", [3, 200])
def test_noise_has_no_main_branch(n_samples):
    points = np.random.default_rng(0).standard_normal((n_samples, 5))
    assert main_bipartitions(points, noise=n_samples).shape == (n_samples, 0)
