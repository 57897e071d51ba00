"""Each prediction as a baseline plus a contribution from each covariate and locus."""

import numpy as np
import pandas as pd

from snpgrove.cohort.genome import listed_names
from snpgrove.numerics.arrays import Floats, Indices
from snpgrove.prediction.applying import (
    LEAST_AVAILABLE,
    SAMPLES_IN_CACHE,
    Applied,
    Inputs,
    deviations,
    predicted_values,
    renumbered,
    wave_features,
    wave_sums,
)
from snpgrove.prediction.parts import Score, Waves
from snpgrove.prediction.predictor import NO_LOCUS, Predictor
from snpgrove.prediction.tree_walks import tree_contributions, tree_sums
from snpgrove.prediction.variant_sums import steady_product

TINY = 1e-9


def contributions_table(model: Predictor, inputs: Inputs, applied: Applied) -> pd.DataFrame:
    """A row for each sample, indexed by its number; with classes, such rows for each class."""
    names, groups = _named_groups(model)
    parts = np.array([_parts(model, score, inputs, applied, groups) for score in model.scores])
    bases = np.array([[_baseline(score)] for score in model.scores])
    # Each part keeps its share of the move away from the baseline, on the scale of the prediction.
    link = model.classes[:1]
    before, after = predicted_values(bases, link), predicted_values(applied.scores, link)
    totals = parts.sum(axis=1)
    rates = (after - before) / np.where(np.abs(totals) < TINY, np.inf, totals) if link else 1
    values = predicted_values(applied.scores, model.classes)
    norms = after.sum(axis=0) if len(model.classes) > 1 else np.ones(after.shape[1])
    norms[applied.available < LEAST_AVAILABLE] = np.nan
    columns = [after[:, None], np.broadcast_to(before, values.shape)[:, None]]
    columns.append(parts * (rates * np.ones_like(totals))[:, None])
    rows = (np.concatenate(columns, axis=1) / norms).transpose(0, 2, 1)
    tables = [pd.DataFrame(table, columns=["PREDICTION", "BASELINE", *names]) for table in rows]
    if len(tables) > 1:
        for table, label in zip(tables, model.classes, strict=True):
            table.insert(0, "CLASS", label, allow_duplicates=True)
    return pd.concat(tables).sort_index(kind="stable")


def _named_groups(model: Predictor) -> tuple[list[str], Indices]:
    """The covariates, the loci from the strongest down, and the rest; and each input's group."""
    leads = ranked_leads(model).index
    names = [covariate.name for covariate in model.covariates]
    owners = np.repeat(np.arange(len(names)), [len(item.means) for item in model.covariates])
    loci = len(names) + np.where(model.loci == NO_LOCUS, len(leads), leads.get_indexer(model.loci))
    names += [*listed_names(model.variants.iloc[leads]), "OTHER_VARIANTS"]
    return names, np.concatenate([owners, loci])


def ranked_leads(model: Predictor) -> pd.Series:
    """Each locus's share of the model, by its lead, largest first."""
    shares = pd.Series(model.importance).groupby(model.loci).sum().drop(NO_LOCUS, errors="ignore")
    return shares.sort_values(ascending=False, kind="stable")


def _baseline(score: Score) -> float:
    """The score of a sample of which nothing is known."""
    nothing = np.full((len(score.joint_inputs), 1), np.nan, np.float32)
    centre = np.zeros((score.waves.frequencies.shape[1], 1))
    trees, waves = tree_sums(renumbered(score).trees, nothing), wave_sums(score.waves, centre)
    return float(score.intercept + trees[0] + waves[0])


def _parts(
    model: Predictor, score: Score, inputs: Inputs, applied: Applied, groups: Indices
) -> Floats:
    """(groups, samples), on the scale of the score."""
    count = len(model.covariates) + len(ranked_leads(model)) + 1
    parts, first = np.zeros((count, applied.scores.shape[1])), model.n_columns
    np.add.at(parts, groups[:first], score.slopes[:first, None] * np.nan_to_num(inputs.covariates))
    placement, pulls = model.placement, _wave_slopes(score.waves, applied.coordinates)
    for group in range(len(model.covariates), count):
        own = np.flatnonzero(groups[first:] == group)
        slopes = score.slopes[None, first + own]
        parts[group] = inputs.variants.sums(own, slopes, np.zeros(len(own)))[0][0]
        own = np.flatnonzero(groups[first + placement.variants] == group)
        loadings = placement.loadings[:, own] * placement.scales[own]
        moves = inputs.variants.sums(placement.variants[own], loadings, np.zeros(len(own)))[0]
        parts[group] += sum(pulls * moves)
    joint, owners = renumbered(score), groups[score.joint_inputs]
    # The two inputs of a product share it equally.
    halves = np.mean(owners[joint.products.inputs] == np.arange(count)[:, None, None], axis=2)
    for run, values in inputs.runs(score.joint_inputs, SAMPLES_IN_CACHE):
        seen = inputs.for_trees(score.joint_inputs, values)
        parts[:, run] += tree_contributions(joint.trees, seen, owners, count)
        shares = halves * joint.products.weights
        parts[:, run] += steady_product(shares, deviations(joint.products, values))
    return parts


def _wave_slopes(waves: Waves, coordinates: Floats) -> Floats:
    """(axes, samples): the waves' mean gradient on the straight way from the centre to a sample."""
    slopes = np.zeros(coordinates.shape)
    for start in range(0, coordinates.shape[1] * bool(waves.weights.size), SAMPLES_IN_CACHE):
        run = slice(start, start + SAMPLES_IN_CACHE)
        halves = steady_product(waves.frequencies, coordinates[:, run] / 2)
        cosines, sines = np.split(wave_features(waves.frequencies, coordinates[:, run] / 2), 2)
        midway = waves.weights[1, :, None] * cosines - waves.weights[0, :, None] * sines
        slopes[:, run] = steady_product(waves.frequencies.T, midway * np.sinc(halves / np.pi))
    return slopes
