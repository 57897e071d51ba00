"""The paper's summaries of ranks, with 95% intervals."""

import numpy as np
from scipy.stats import binomtest

from snpgrove.simulate.zhao import KINDS

THRESHOLDS = {"1": 1, "≤ 5": 5, "≤ 10": 10}


def hits(ranks, kind, threshold):
    """In each data set, the share of this kind of SNP that ranks so high."""
    return np.mean(ranks[:, kind == KINDS] <= threshold, axis=1)


def headline_hits(ranks):
    return {
        "Causal first": hits(ranks, "causal", 1),
        "Differentiated in top 10": hits(ranks, "differentiated", 10),
    }


def headline(ranks):
    return {name: with_interval(shares) for name, shares in headline_hits(ranks).items()}


def brief(ranks):
    return " / ".join(_short(shares.mean()) for shares in headline_hits(ranks).values())


def every_rate(ranks):
    """One of the paper's rows. Random SNPs take whichever places are left, so need no interval."""
    row = {}
    for kind in ("random", "differentiated", "causal"):
        for label, threshold in THRESHOLDS.items():
            shares = hits(ranks, kind, threshold)
            cell = _short(shares.mean()) if kind == "random" else with_interval(shares)
            row[f"{kind.capitalize()} {label}"] = cell
    return row


def with_interval(shares):
    """Clopper-Pearson for events; otherwise normal, over data sets since their SNPs compete."""
    mean = shares.mean()
    if np.isin(shares, (0, 1)).all():
        low, high = binomtest(int(shares.sum()), len(shares)).proportion_ci()
    else:
        low, high = np.clip([mean - _margin(shares), mean + _margin(shares)], 0, 1)
    return f"{_short(mean)} ({_short(low)}–{_short(high)})"


def paired_differences(ranks, baseline):
    """The headline rates less those of another analysis of the same data sets."""
    pairs = zip(headline_hits(ranks).items(), headline_hits(baseline).values(), strict=True)
    differences = {name: ours - theirs for (name, ours), theirs in pairs}
    return {
        f"{name}: change": f"{values.mean():+.3f} ± {_margin(values):.3f}".replace("0.", ".")
        for name, values in differences.items()
    }


def _margin(values):
    return 1.96 * values.std(ddof=1) / np.sqrt(len(values))


def _short(share):
    return f"{share:.3f}".removeprefix("0")
