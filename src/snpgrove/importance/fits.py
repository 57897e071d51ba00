"""What the record keeps of the many fits in a scan."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from snpgrove.numerics.arrays import Floats


@dataclass(frozen=True)
class FitSummary:
    """Sums over parts."""

    parts: int = 0
    trees: int = 0
    oob_error: float = 0.0  # NaN when no sample is left out of a tree
    predictors: Floats | float = 0.0

    def __add__(self, other: "FitSummary") -> "FitSummary":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return FitSummary(*(mine + theirs for mine, theirs in pairs))

    def record(self, predictor_names: list[str]) -> dict[str, Any]:
        parts = max(self.parts, 1)
        has_error = self.parts > 0 and not math.isnan(self.oob_error)
        means = np.broadcast_to(self.predictors / parts, len(predictor_names)).tolist()
        return {
            "parts": self.parts,
            "trees": self.trees,
            "oob_error": self.oob_error / parts if has_error else None,
            "predictor_importances": dict(zip(predictor_names, means, strict=True)),
        }
