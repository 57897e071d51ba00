"""What the negative control showed."""

from dataclasses import dataclass
from typing import Any

from snpgrove.association.inflation import describe_inflation
from snpgrove.numerics.arrays import Floats

FEWEST_SCORED = 200
LAXEST_LIMIT = 1.5  # beyond it, the variants are too few or too alike to show mild inflation


@dataclass(frozen=True)
class Control:
    passed: bool | None  # None when there are too few variants to run it
    structure: str | None = None
    mean_chi_square: float | None = None
    limit: float | None = None
    inflation: dict[str, Any] | None = None
    p_values: Floats | None = None

    def describe(self) -> str:
        if self.inflation is None:
            return f"Negative control: not run, as it needs {FEWEST_SCORED} variants to score."
        verdict = "passed" if self.passed else "FAILED, so hits may be false"
        if not self.passed and self.structure != "mixed":
            verdict += "; try --structure mixed"
        if self.passed and (self.limit or 0) > LAXEST_LIMIT:
            verdict += ", but with so much LD it can detect only strong inflation"
        return (
            f"Negative control {verdict}. Mean chi-square {self.mean_chi_square:.2f} "
            f"(limit {self.limit:.2f}); {describe_inflation(self.inflation)}."
        )

    def record(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "p_values"}
