import numpy as np
import pytest
from scipy.stats import chi2

from snpgrove.association.combine import combined_log_p
from snpgrove.association.threshold import effective_tests
from snpgrove.errors import InputError
from snpgrove.execution.runner import Runner
from snpgrove.option_checks import check_options
from tests.signals.crosses import intercross
from tests.small_cohorts import null_model, strangers


def count(calls, has_dominance):
    values = np.random.default_rng(0).normal(size=calls.shape[1])
    null, numbers = null_model(calls, values, structure="none"), np.arange(len(calls))
    return effective_tests(null, numbers, np.full(len(calls), has_dominance), 0.05, Runner())


@pytest.mark.parametrize("has_dominance", [False, True])
def test_copies_of_a_variant_count_once(has_dominance):
    calls = strangers(np.random.default_rng(1), 1000, 100, least=0.3)
    assert count(calls, has_dominance) == pytest.approx(100, rel=0.08)
    assert count(np.repeat(calls, 5, axis=0), has_dominance) == pytest.approx(100, rel=0.08)


@pytest.mark.parametrize("has_dominance", [False, True])
def test_null_traits_pass_the_threshold_as_often_as_alpha_says(has_dominance):
    rng = np.random.default_rng(2)
    calls = intercross(rng, 300, length=100, crossover=0.005)
    codings = np.stack([calls, calls == 1], axis=2)
    planes = np.linalg.qr(codings - codings.mean(axis=1, keepdims=True))[0]
    squares = np.tensordot(planes, rng.normal(size=(300, 6000)), (1, 0)) ** 2
    log_p = chi2.logsf(squares[:, 0].max(axis=0), 1)
    if has_dominance:
        log_p = combined_log_p(log_p, -squares.sum(axis=1).max(axis=0) / 2, np.array(True))
    tests = count(calls, has_dominance)
    assert tests < len(calls) / 3
    assert 0.035 < np.mean(log_p < np.log(0.05 / tests)) < 0.058


def test_an_alpha_meant_for_single_variants_names_the_right_flag():
    with pytest.raises(InputError, match="--p-threshold 5e-08"):
        check_options(alpha=5e-8)
