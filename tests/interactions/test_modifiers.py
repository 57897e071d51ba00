import numpy as np
import pytest
from scipy.stats import chi2

from snpgrove.execution.runner import Runner
from snpgrove.interactions import modifiers
from snpgrove.interactions.probes import make_probes
from tests.interactions.plain_models import plain_partners, plain_scale


def probes_for(calls, values, covariates, leads):
    return make_probes(plain_partners(calls, covariates), leads, plain_scale(values, covariates.T))


def slow_chi_squares(probes, key, calls, design):
    """The simple and the full statistic of one pair, with the variant adjusted outright."""
    codings = np.column_stack([calls, calls == 1])
    columns = np.linalg.qr(np.hstack([design, codings]))[0][:, -2:]
    rows = probes.rows[probes.owners == key]
    squares = (rows @ columns) ** 2 / np.maximum(rows**2 @ columns**2, 1)
    return squares[0, 0], squares.sum()


def test_the_screen_passes_what_its_slow_twin_does(stream, calls, monkeypatch):
    monkeypatch.setattr(modifiers, "WINDOW", 1)
    monkeypatch.setattr(modifiers, "LENIENCY", 1)
    covariates = calls[500:503].T + stream.standard_normal((calls.shape[1], 3))
    probes = probes_for(calls, stream.standard_exponential(calls.shape[1]), covariates, [0, 1])
    design, limits = probes.partners.adjustment.design, chi2.isf(0.02, [1, 4])
    expected = {
        (key, variant)
        for key in (0, 1)
        for variant in range(2, len(calls))
        if np.any(slow_chi_squares(probes, key, calls[variant], design) > limits)
    }
    assert len(expected) > 15
    assert set(modifiers.find_modifiers(probes, np.arange(2, 600), 0.02, Runner())) == expected


def test_many_tags_leave_room_for_a_weaker_modifier(stream, calls):
    calls[200:450] = np.where(stream.random((250, 1500)) < 0.95, calls[199], calls[200:450])
    codes = calls - calls.mean(axis=1, keepdims=True)
    values = codes[0] * (codes[199] + 0.5 * codes[20]) + stream.standard_normal(1500)
    probes = probes_for(calls, values, np.empty((1500, 0)), [0])
    found = modifiers.find_modifiers(probes, np.arange(600), 1e-8, Runner())
    assert 199 <= found[0][1] < 450
    assert (0, 20) in found
    assert len(found) <= 8


@pytest.mark.parametrize("values", ["noise", "zeros"])
def test_no_candidates_without_a_modifier(stream, calls, values):
    values = stream.standard_normal(1500) * (values == "noise")
    probes = probes_for(calls, values, np.empty((1500, 0)), [0])
    assert modifiers.find_modifiers(probes, np.arange(600), 1e-9, Runner()) == []
