"""The analyses that the paper compares, each a way to prepare one data set for a forest."""

import subprocess
from dataclasses import dataclass
from math import isqrt
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory

import numpy as np

from snpgrove.ancestry.adjustment import Adjustment
from snpgrove.ancestry.inference import find_ancestry
from snpgrove.ancestry.links import fit_logistic, genotype_residuals
from snpgrove.cohort.assemble import load_cohort
from snpgrove.execution.runner import Runner
from snpgrove.genotypes.centring import centred
from snpgrove.numerics.arrays import random_stream
from snpgrove.option_checks import check_options
from snpgrove.trees.binning import MAX_BINS, bin_columns
from snpgrove.trees.forest import ForestSettings, fit_forest

R_SCRIPT = Path(__file__).with_name("random_forest.R")
IMPUTATION_NOISE = 0.35  # gives dosages an r² of about 0.8 with common genotypes


@dataclass(frozen=True)
class Method:
    label: str
    covariates: str | None = "eigenstrat"
    use: str = "both"  # adjust both, only the trait, or offer the covariates as predictors
    link: str = "identity"
    imputed: str | None = None
    regression: bool = False  # even for a binary trait that is not adjusted


METHODS = {
    "none": Method("Uncorrected", None),
    "eigenstrat": Method("EIGENSTRAT"),
    "mds": Method("MDS clustering", "mds"),
    "imse": Method("Uncorrected, regression trees", None, regression=True),
    "ordinal": Method("Logit and ordinal links", link="ordinal"),
    "multinomial": Method("Logit and multinomial links", link="multinomial"),
    "predictors": Method("Axes as predictors", use="predictors"),
    "trait": Method("Only the trait adjusted", use="trait"),
    "twenty": Method("20 axes", "twenty"),
    "phylo": Method("Phylogeny", "phylo"),
    "dosage": Method("Imputed dosages", imputed="dosage"),
    "guess": Method("Imputed best guesses", imputed="guess"),
}
STRUCTURES = {
    "eigenstrat": {},
    "mds": {"structure": "mds"},
    "phylo": {"structure": "phylo"},
    "twenty": {"pcs": 20},
}


def load(**keywords):
    options = check_options(**keywords)
    with TemporaryDirectory() as scratch:
        return load_cohort(options, Path(scratch), Runner(), with_traits="pheno" in keywords)


def infer_covariates(cohort, name):
    options = check_options(preset="zhao2012", **STRUCTURES[name])
    return find_ancestry(cohort, options, Runner()).covariates


def prepare(method, calls, trait, covariates, seed):
    """The forest's (features, samples) predictors, its outcome, and its number of classes."""
    values = impute(calls, method.imputed, seed) if method.imputed else calls
    features = centred(values)
    if method.covariates is None or method.use == "predictors":
        if method.covariates:
            features = np.vstack([features, covariates.T], dtype=np.float32)
        return features, trait, 2 if len(set(trait)) == 2 and not method.regression else 0
    adjustment = Adjustment.for_covariates(covariates)
    if method.link != "identity":
        residuals = trait - fit_logistic(adjustment.design, trait)
        return genotype_residuals(values, adjustment.design, method.link), residuals, 0
    if method.use == "both":
        features = adjustment.apply(features)
    return features, adjustment.residuals(trait), 0


def importances(method, calls, trait, covariates, trees, seed, engine="snpgrove"):
    """Each SNP's permutation importance, as a row of scaled and a row of raw values."""
    grow = {"snpgrove": _our_forest, "randomForest": _r_forest}[engine]
    problem = prepare(method, calls, trait, covariates, seed)
    return grow(*problem, trees, isqrt(len(calls)), seed)[:, : len(calls)]


def _our_forest(features, outcome, classes, trees, mtry, seed):
    settings = ForestSettings(trees, mtry, importance="permutation-scaled")
    fit = fit_forest(bin_columns(features, MAX_BINS), outcome, settings, seed, classes=classes)
    return np.stack([fit.permutation_scaled, fit.permutation])


def _r_forest(features, outcome, classes, trees, mtry, seed):
    with NamedTemporaryFile() as file:
        np.vstack([outcome, features], dtype=np.float64).tofile(file.name)
        numbers = map(str, (len(outcome), classes, trees, mtry, seed))
        printed = subprocess.check_output(["Rscript", R_SCRIPT, file.name, *numbers])
    return np.array(printed.split(), float).reshape(2, -1)


def impute(calls, form, seed):
    """Posterior means or modes, given a noisy reading of each call and Hardy-Weinberg priors."""
    readings = calls + random_stream(seed, "imputation").normal(0, IMPUTATION_NOISE, calls.shape)
    genotypes = np.arange(3)[:, None, None]
    frequency = np.mean(calls, axis=1, where=calls >= 0, keepdims=True) / 2
    prior = np.stack([(1 - frequency) ** 2, 2 * frequency * (1 - frequency), frequency**2])
    likelihood = np.exp(-0.5 * ((readings - genotypes) / IMPUTATION_NOISE) ** 2)
    posterior = prior * np.where(calls >= 0, likelihood, 1)
    if form == "guess":
        return posterior.argmax(axis=0).astype(np.int8)
    return ((genotypes * posterior).sum(axis=0) / posterior.sum(axis=0)).astype(np.float32)


def ranks(values):
    """Along the last axis, with 1 the most important and ties broken at random."""
    order = np.lexsort((random_stream(0, "ties").random(values.shape), -values))
    return order.argsort() + 1
