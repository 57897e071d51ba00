"""How far p-values stray from their null distribution."""

from typing import Any

import numpy as np

from snpgrove.association.measure import Measures
from snpgrove.numerics.arrays import Floats
from snpgrove.numerics.chi_square import chi_square_from_log_p

# P_TREES has most of its mass at 1, so inflation is measured in the tail, not at the median.
TAIL = 0.01
FREQUENCY_BINS = {"below 0.05": (0, 0.05), "0.05 to 0.2": (0.05, 0.2), "0.2 and above": (0.2, 1)}


def tail_inflation(measures: Measures, log_p_trees: Floats | None = None) -> dict[str, Any]:
    """For each test, the share of p-values below 0.01 over 0.01: overall and by minor frequency."""
    frequency, bins = measures.minor_frequency, {"all": (0, 1)} | FREQUENCY_BINS
    tests = {"P": measures.log_p, "P_TREES": log_p_trees, "P_TREND": measures.log_p_trend}
    return {
        test: {
            label: _ratio(log_p[(low <= frequency) & (frequency < high)])
            for label, (low, high) in bins.items()
        }
        for test, log_p in tests.items()
        if log_p is not None and not np.isnan(log_p).any()
    }


def genomic_inflation(measures: Measures) -> float:
    """Devlin and Roeder's λ: the trend test's median chi-square, over its null median."""
    observed, null = chi_square_from_log_p(np.array([np.median(measures.log_p_trend), np.log(0.5)]))
    return float(observed / null)


def describe_inflation(inflation: dict[str, Any]) -> str:
    ratios = inflation["P"]
    bins = [
        f"{label}: {ratios[label]:.2f}" for label in FREQUENCY_BINS if ratios[label] is not None
    ]
    return (
        f"P is below {TAIL} {ratios['all']:.2f} times as often as by chance "
        f"(by minor allele frequency, {'; '.join(bins)})"
    )


def _ratio(log_p: Floats) -> float | None:
    return float(np.mean(log_p < np.log(TAIL)) / TAIL) if len(log_p) else None
