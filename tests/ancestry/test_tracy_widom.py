import numpy as np
import pytest

from snpgrove.ancestry.tracy_widom import statistics, upper_tail


@pytest.mark.parametrize(
    ("critical", "level"), [(0.9793, 0.05), (2.0234, 0.01), (2.4224, 0.005), (3.2724, 0.001)]
)
def test_published_critical_values(critical, level):
    assert upper_tail(critical) == pytest.approx(level, rel=1e-3)


@pytest.mark.parametrize("statistic", [20.0, 50.0, 90.0])
def test_far_tail_follows_its_asymptote(statistic):
    asymptote = np.exp(-2 / 3 * statistic**1.5) / (4 * np.sqrt(np.pi) * statistic**0.75)
    assert upper_tail(statistic) / asymptote == pytest.approx(1, abs=0.02)


def test_tail_falls_from_one_and_never_reaches_zero():
    tails = np.array([upper_tail(value) for value in (-1e3, -6, -3, 0, 3, 30, 1e6)])
    assert tails[0] == pytest.approx(1)
    assert np.all(np.diff(tails) < 0)
    assert tails[-1] > 0


def test_noise_gives_the_distribution_s_mean_and_spread():
    stream, found = np.random.default_rng(0), []
    for _ in range(300):
        noise = stream.standard_normal((50, 400))
        values = np.linalg.eigvalsh(noise @ noise.T)[::-1]
        found.append(statistics(values[:1], 50, values.sum(), values @ values)[0])
    assert np.mean(found) == pytest.approx(-1.21, abs=0.35)
    assert np.mean(np.array(found) > 0.9793) < 0.07


def test_too_few_eigenvalues_have_no_test():
    values = np.arange(11.0, 0, -1)
    found = statistics(values, 11, values.sum(), values @ values)
    assert np.isfinite(found[:2]).all()
    assert np.isnan(found[2:]).all()
    assert np.isnan(upper_tail(found[-1]))
