import numpy as np
import statsmodels.api as sm

from snpgrove.numerics.logistic import penalised_log_odds


def test_an_ordinary_fit_is_that_of_maximum_likelihood():
    rng = np.random.default_rng(1)
    columns, offset = rng.normal(size=(2000, 3)), rng.normal(size=2000)
    cases = 1.0 * (rng.logistic(size=2000) < offset + columns @ [1, -0.5, 0] - 1)
    fit = sm.Logit(cases, sm.add_constant(columns), offset=offset).fit(disp=False)
    found = penalised_log_odds(columns, cases, offset)
    np.testing.assert_allclose(found, fit.fittedvalues + offset, atol=0.01)


def test_separated_classes_get_finite_log_odds():
    cases = 1.0 * (np.arange(100) < 30)
    found = penalised_log_odds(cases[:, None], cases) * (2 * cases - 1)
    assert np.all((found > 3) & (found < 12))
