"""Each default of the trees beside its alternatives, changed one at a time on the same traits."""

import time
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from unittest import mock

import numpy as np
import pandas as pd
from scipy.stats import chi2

from snpgrove.execution.blas import one_blas_thread
from snpgrove.numerics.arrays import random_stream
from snpgrove.workflow.pipeline import null_models
from validation.defaults.panels import Panel, effect_code
from validation.defaults.stages import scanned, study_of

ALTERNATIVES = {
    "The defaults": {},
    "`--shrinkage 0.05`": {"shrinkage": 0.05},
    "`--shrinkage 0.2`": {"shrinkage": 0.2},
    "`--shrinkage 1`": {"shrinkage": 1.0},
    "`--splits 1`": {"splits": 1},
    "`--splits 4`": {"splits": 4},
    "`--bins 4`": {"bins": 4},
    "`--bins 32`": {"bins": 32},
    "`--bag-fraction 0.5`": {"bag_fraction": 0.5},
    "Screen at 0.01": {"screen": 0.01},
    "Screen at 0.1": {"screen": 0.1},
    "`--model rf`": {"model": "rf"},
    "`--model rf --bins 8`": {"model": "rf", "bins": 8},
}
TRAITS, RESEEDED = 30, 10
EFFECTS = ("additive", "recessive", "overdominant")
EXPLAINED = 0.01
SPARSE_VARIANTS, SPARSE_LOCI = 3000, 12


def _trait(panel, causal, stream):
    effects = stream.permutation(np.resize(EFFECTS, len(causal)))
    codes = [effect_code(panel.calls[v], effect) for v, effect in zip(causal, effects, strict=True)]
    signal = stream.choice([-1, 1], len(causal)) @ np.array(codes) * np.sqrt(EXPLAINED)
    return signal + np.sqrt(1 - signal.var()) * stream.standard_normal(len(signal)), effects


def _study(panel, traits, **keywords):
    """The cohort's published axes are the covariates, since a dense panel cannot give its own."""
    files = {"bfile": panel.prefix, "covar": panel.prefix.with_name("pcs.tsv")}
    return study_of(**files, **panel.phenotypes(traits), structure="none", **keywords)


def _scanned(study, changes, count=TRAITS):
    """A table for each trait, indexed by variant, and the CPU time of one scan."""
    changes, cohort = dict(changes), replace(study.cohort, traits=study.cohort.traits[:count])
    with ExitStack() as stack:
        if share := changes.pop("screen", None):  # a constant, and no option
            for module in ("association.screen", "importance.screened"):
                name = f"snpgrove.{module}.PASSING_GAIN"
                stack.enter_context(mock.patch(name, chi2.isf(share, 1)))
        stack.enter_context(one_blas_thread())
        study = replace(study, cohort=cohort, options=replace(study.options, **changes))
        start = time.process_time()
        found = [scanned(study, null, with_trees=True).usable() for null in null_models(study)]
    seconds = (time.process_time() - start) / count
    return [pd.DataFrame(vars(own.trees), own.numbers) for own in found], seconds


def _sparse(panel):
    """Loci on the odd chromosomes of a panel with little LD; the even ones are null."""
    stream, chosen = random_stream(0, "settings", "sparse"), panel.spread(SPARSE_VARIANTS)
    common = chosen[(panel.minor_frequency[chosen] >= 0.25) & panel.is_odd[chosen]]
    causal = [stream.choice(common, SPARSE_LOCI, replace=False) for _ in range(TRAITS)]
    traits, effects = zip(*(_trait(panel, variants, stream) for variants in causal), strict=True)
    study, is_even = _study(panel, traits, extract=panel.ids(chosen)), ~panel.is_odd

    def measure(changes):
        tables, seconds = _scanned(study, changes)
        again, _ = _scanned(study, changes | {"seed": 2}, RESEEDED)
        scores, repeated = (
            np.array([table["score"][loci] for table, loci in zip(found, causal, strict=False)])
            for found in (tables, again)
        )
        is_found = scores > -np.log10(0.05 / SPARSE_VARIANTS)
        null = np.concatenate([table["score"][is_even[table.index]] for table in tables])
        row = {name.title(): is_found[np.array(effects) == name].mean() for name in EFFECTS}
        return row | {
            "Null below 0.001, over expected": np.mean(null > 3) / 0.001,
            "Change with the seed": np.abs(scores[:RESEEDED] - repeated).mean(),
            "Scan, CPU s": seconds,
        }

    return measure


def _dense(panel):
    """One locus in each region of dense sequence."""
    stream, variants = random_stream(0, "settings", "dense"), panel.genotypes.variants
    regions = np.cumsum(np.abs(np.diff(variants["POS"], prepend=0)) > 10**6)
    common = [
        np.flatnonzero((regions == r) & (panel.minor_frequency >= 0.25)) for r in set(regions)
    ]
    causal = [[stream.choice(region) for region in common] for _ in range(TRAITS)]
    study = _study(panel, [_trait(panel, loci, stream)[0] for loci in causal])

    def measure(changes):
        ranks = [
            table["score"].groupby(regions[table.index]).rank(ascending=False)[loci]
            for table, loci in zip(_scanned(study, changes)[0], causal, strict=True)
        ]
        return {"In its region's top five": np.mean(np.array(ranks) <= 5)}

    return measure


def experiment(setting):
    measures = _sparse(Panel(setting, "kg2504")), _dense(Panel(setting, "kg2504_hipster"))
    return setting.batches("settings", len(ALTERNATIVES), partial(_row, measures))


def _row(measures, batch):
    name, changes = list(ALTERNATIVES.items())[batch]
    sparse, dense = (measure(changes) for measure in measures)
    return pd.DataFrame([{"Setting": name} | dense | sparse])
