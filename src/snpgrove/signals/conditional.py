"""How much of each lead variant's signal is left, given the stronger leads."""

from dataclasses import dataclass

import numpy as np

from snpgrove.association.screen import SPLITS
from snpgrove.execution.runner import Runner
from snpgrove.null.local_model import LocalModel
from snpgrove.null.null_model import NullModel
from snpgrove.numerics.arrays import Floats, Indices

# A lead is conditioned on this many of the strongest leads, and as many of the nearest stronger.
CONDITIONS = 15


@dataclass(frozen=True)
class Leads:
    """Best first."""

    numbers: Indices
    splits: Indices


def surviving_shares(null: NullModel, leads: Leads, runner: Runner) -> Floats:
    """Each lead's conditional chi-square over its marginal one, at most 1."""
    keys = null.design.groups.labels[leads.numbers]
    tasks = [1 + np.flatnonzero(keys[1:] == key) for key in np.unique(keys[1:])]
    shares = np.ones(len(keys))
    results = runner.map(_group_shares, (null, leads), tasks, label="Conditioning loci")
    for places, values in zip(tasks, results, strict=True):
        shares[places] = values
    return shares


def _group_shares(shared: tuple[NullModel, Leads], places: Indices) -> Floats:
    null, leads = shared
    model = null.local(null.design.groups.labels[leads.numbers[places[0]]])
    return np.array([_share(model, leads, place) for place in places])


def _share(model: LocalModel, leads: Leads, place: int) -> float:
    stronger, own = leads.numbers[:place], leads.numbers[place]
    nearest = stronger[np.argsort(np.abs(stronger - own), kind="stable")[:CONDITIONS]]
    numbers = np.append(own, np.union1d(stronger[:CONDITIONS], nearest))
    codings = model.codings(model.source.read(numbers))
    tested = SPLITS[leads.splits[place]].astype(np.float32) @ codings[:, 0]
    columns = np.vstack([tested, codings[0, 1:], codings[1, 1:]])
    whitened = columns.astype(np.float64)
    scores, products = columns @ model.outcome, whitened @ whitened.T
    slopes = np.linalg.pinv(products[1:, 1:], rcond=1e-6, hermitian=True) @ products[1:, 0]
    score = scores[0] - slopes @ scores[1:]
    variance = 1 - slopes @ products[1:, 0] / products[0, 0]
    return 0.0 if variance < 1e-4 else min(1.0, float((score / scores[0]) ** 2 / variance))
