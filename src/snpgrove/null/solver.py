"""V⁻¹ times some rows in a large cohort, by conjugate gradients on the markers' effects.

With V = I + ratio × Z'Z, V⁻¹y is y − Z'b, where (ZZ' + I / ratio) b = Zy. Most of ZZ' is the LD of
neighbours, which the preconditioner removes, so the passes do not multiply as samples are added.
"""

from dataclasses import dataclass

import numpy as np

from snpgrove.execution.runner import Runner
from snpgrove.null.kinship import TILE, Kinship
from snpgrove.numerics.arrays import Floats, Indices

TOLERANCE = 0.03  # of a solution's length
MOST_ITERATIONS = 200


@dataclass(frozen=True)
class Solver:
    kinship: Kinship
    windows: Floats  # as `Kinship.windows` gives them

    def solve(
        self,
        ratio: float,
        rows: Floats,
        left_out: Indices,
        runner: Runner,
        tolerance: float = TOLERANCE,
    ) -> Floats:
        """For adjusted rows, each with its own range of markers left out of the kinship."""
        if ratio == 0:
            return rows
        kinship, positions = self.kinship, np.arange(len(self.kinship.markers))
        kept = (positions < left_out[:, :1]) | (positions >= left_out[:, 1:])
        ridges, inverses = kinship.kept_share(left_out) / ratio, self._inverses(1 / ratio)
        effects, directions = np.zeros((2, *kept.shape))
        solutions, errors = rows.copy(), np.ones(len(rows))
        for _ in range(MOST_ITERATIONS):
            remainders = kept * kinship.project(solutions, runner) - ridges[:, None] * effects
            corrections = kept * _precondition(inverses, remainders)
            # This estimates a bound on the squared length of each solution's error.
            previous, errors = errors, np.maximum(np.vecdot(remainders, corrections), 1e-300)
            if np.all(errors <= tolerance**2 * np.vecdot(solutions, solutions)):
                break
            directions = corrections + (errors / previous)[:, None] * directions
            images = kinship.combine(directions, runner)
            curvatures = np.vecdot(images, images) + ridges * np.vecdot(directions, directions)
            steps = (errors / np.maximum(curvatures, 1e-300))[:, None]
            effects += steps * directions
            solutions -= steps * images
        return solutions

    def _inverses(self, ridge: float) -> Floats:
        """Their overlapping sum inverts the system, if each tile depends on the next alone."""
        windows = self.windows + ridge * np.eye(2 * TILE)
        inverses = np.linalg.inv(windows)
        inverses[:, TILE:, TILE:] -= np.linalg.inv(windows[:, TILE:, TILE:])
        return inverses


def _precondition(inverses: Floats, rows: Floats) -> Floats:
    tiles = np.zeros((len(inverses) + 1, TILE, len(rows)))
    tiles.reshape(-1, len(rows))[: rows.shape[1]] = rows.T
    products = inverses @ np.concatenate([tiles[:-1], tiles[1:]], axis=1)
    products[1:, :TILE] += products[:-1, TILE:]
    return products[:, :TILE].reshape(-1, len(rows))[: rows.shape[1]].T
