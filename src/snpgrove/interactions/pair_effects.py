"""The size of a reported pair's interaction."""

import numpy as np
from scipy.special import expit, logit

from snpgrove.cohort.model import Trait
from snpgrove.interactions.decision import Judge
from snpgrove.interactions.directions import span, without
from snpgrove.interactions.pair_test import Verdict
from snpgrove.interactions.partners import Pair, Partner
from snpgrove.numerics.arrays import Floats
from snpgrove.numerics.logistic import penalised_log_odds

RISK_LIMITS = (1e-6, 1 - 1e-6)


def pair_effects(judge: Judge, trait: Trait, pair: Pair, verdict: Verdict) -> dict[str, float]:
    """BETA and SE are those of the product of the two counts, or of a count and a covariate."""
    first, second = (judge.partners[key] for key in pair)
    whitener, columns = judge.partners.model.whitener, judge.columns(pair)
    main = span(columns.main)
    residual = without(whitener.whiten(trait.values - judge.scales[0].means), main)
    tested = without(columns.tested, main)
    terms = span(tested[columns.tiers <= verdict.tier])
    # Each term fits a little noise, and that is taken off.
    explained = np.sum((terms @ residual) ** 2) - len(terms) * np.mean(residual**2)
    centred = whitener.scaling.apply((trait.values - trait.values.mean())[None])
    effects = {"VARIANCE_EXPLAINED": max(float(explained / np.sum(centred**2)), 0.0)}
    if second.simple.sum() > 1 or not tested[0].any():
        return effects
    if trait.binary:
        beta, error = _log_odds_ratio(first, second, trait.values, judge.scales[-1].means)
    else:
        beta, error = _slope(tested[0], residual)
    return effects | {"BETA": beta / second.unit, "SE": error / second.unit}


def _slope(column: Floats, residual: Floats) -> tuple[float, float]:
    """With the sandwich's standard error."""
    length = column @ column
    beta = column @ residual / length
    return float(beta), float(np.linalg.norm(column * (residual - beta * column)) / length)


def _log_odds_ratio(
    first: Partner, second: Partner, cases: Floats, risks: Floats
) -> tuple[float, float]:
    offset = logit(np.clip(risks, *RISK_LIMITS))
    main = span(np.vstack([np.ones(len(cases)), offset, first.codings, second.codings]))
    product = first.codings[0] * second.codings[0]
    own = without(product, main)
    log_odds = penalised_log_odds(np.vstack([offset, first.codings, second.codings, own]).T, cases)
    roots = np.sqrt(expit(log_odds) * expit(-log_odds))
    information = np.sum(without(product * roots, span(main * roots)) ** 2)
    return float(log_odds @ own / (own @ own)), float(information**-0.5)
