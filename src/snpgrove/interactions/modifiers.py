"""One pass over the genome for variants that change the effect of a lead or a covariate."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import chdtri

from snpgrove.execution.runner import Runner
from snpgrove.genotypes.source import blocks
from snpgrove.interactions.partners import Pair
from snpgrove.interactions.probes import Probes, orthonormalised
from snpgrove.null.codings import centred_codings, inner_products
from snpgrove.numerics.arrays import Floats, Indices, Mask
from snpgrove.numerics.thin_products import row_products

# The screen is approximate, so it passes p-values up to this many times the final threshold.
LENIENCY = 100
# Tags of one modifier must not crowd out others: a window of variants keeps only its best.
WINDOW = 50
MOST_HITS = 2000
BLOCKS_IN_TASK = 32


@dataclass(frozen=True)
class _Screen:
    probes: Probes
    matrix: Floats  # the adjusted probes, then the directions of the adjustment
    keys: Indices
    members: Floats  # (2, probes, keys): 1 for the probes in each key's simple and full test
    limits: Floats  # (2, 1, keys): the chi-squares at which those tests pass

    def excess(self, squares: Floats) -> Floats:
        """(variants, keys): by how much the better test passes, from squared scores."""
        chi_squares = np.stack([squares[0], squares[0] + squares[1]]) @ self.members
        return np.max(chi_squares - self.limits, axis=0)


def find_modifiers(
    probes: Probes, variants: Indices, threshold: float, runner: Runner
) -> list[Pair]:
    """Candidates for the exact test, as (the probe's owner, variant), each owner's best first."""
    runs = list(blocks(variants, probes.rows.shape[1], small=True))
    tasks = [runs[start : start + BLOCKS_IN_TASK] for start in range(0, len(runs), BLOCKS_IN_TASK)]
    results = runner.map(
        _screen_blocks,
        _plan_screen(probes, min(LENIENCY * threshold, 0.5)),
        tasks,
        label="Searching for interactions",
        task_bytes=probes.task_bytes,
    )
    hits = _best_hits(pd.concat(results, ignore_index=True), probes.owners)
    return list(zip(hits["key"].tolist(), hits["variant"].tolist(), strict=True))


def best_modifier(probes: Probes, variants: Indices, threshold: float) -> int:
    """Of a few variants, the one that fits best with the probes' only owner.

    By the model's variance alone, that could be a rare genotype in one outlying sample.
    """
    scores, variances = probes.scores(probes.partners.model.source.read(variants))
    excess = _plan_screen(probes, threshold).excess(scores**2 / np.maximum(variances, 1))
    return int(variants[excess[:, 0].argmax()])


def _plan_screen(probes: Probes, p_value: float) -> _Screen:
    adjustment, keys = probes.partners.adjustment, np.unique(probes.owners)
    full = (probes.owners[:, None] == keys) & (np.vecdot(probes.rows, probes.rows) > 0)[:, None]
    members = np.stack([full & probes.simple[:, None], full]).astype(np.float32)
    degrees = np.maximum(members.sum(axis=1) * [[1], [2]], 1)
    # A product with an adjusted probe is one with the adjusted variant, which need not be formed.
    matrix = np.vstack([adjustment.residuals(probes.rows), adjustment.directions], dtype=np.float32)
    return _Screen(probes, matrix, keys, members, chdtri(degrees, p_value)[:, None])


def _screen_blocks(screen: _Screen, runs: list[Indices]) -> pd.DataFrame:
    """The pairs that pass with the model's variance, and again with the sandwich's.

    The second look stops rare genotypes that coincide with outliers or cases from filling the list.
    """
    rough = np.concatenate([run[_passes_roughly(screen, run)] for run in runs])
    partners, hits = screen.probes.partners, []
    for variants in list(blocks(rough, partners.model.source.n_samples)) or [rough]:
        scores, variances = screen.probes.scores(partners.model.source.read(variants))
        rows, columns = np.nonzero(screen.excess(scores**2 / np.maximum(variances, 1)) > 0)
        excess = screen.excess(scores**2)[rows, columns]
        hits.append({"key": screen.keys[columns], "variant": variants[rows], "excess": excess})
    return pd.concat(map(pd.DataFrame, hits))


def _passes_roughly(screen: _Screen, variants: Indices) -> Mask:
    codings = centred_codings(screen.probes.partners.model.source.read(variants))
    products = row_products(codings.reshape(-1, codings.shape[2]), screen.matrix)
    scores, loadings = np.split(
        products.reshape(2, len(variants), -1), [len(screen.probes.rows)], 2
    )
    standard = orthonormalised(scores, inner_products(codings) - inner_products(loadings))
    return np.max(screen.excess(standard**2), axis=1) > 0


def _best_hits(hits: pd.DataFrame, owners: Indices) -> pd.DataFrame:
    """The keys take turns, so that one with many hits leaves room. A lead is a window by itself."""
    hits = hits[hits["key"] != hits["variant"]]
    hits = hits.sort_values("excess", ascending=False, kind="stable")
    windows = (hits["variant"] // WINDOW).mask(hits["variant"].isin(owners), ~hits["variant"])
    hits = hits.groupby([hits["key"], windows]).head(1)
    turns = hits.groupby("key").cumcount().to_numpy()
    return hits.iloc[np.argsort(turns, kind="stable")[:MOST_HITS]]
