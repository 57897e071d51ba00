"""The JSON record: enough to see what a run did, and to repeat it."""

import math
import platform
from importlib import metadata
from typing import Any

import pandas as pd

from snpgrove.ancestry.inference import Ancestry
from snpgrove.association.inflation import genomic_inflation, tail_inflation
from snpgrove.cohort.model import Cohort
from snpgrove.cohort.repeats.merging import copy_groups
from snpgrove.cohort.transforms import DESCRIPTIONS, skewness, suggested_transform
from snpgrove.genotypes.centring import centred
from snpgrove.linkage.subsets import Subsets
from snpgrove.null.choices import Choice, choices_record
from snpgrove.option_checks import FLAGS
from snpgrove.options import Options
from snpgrove.scan.control_verdict import Control
from snpgrove.signals.analysis import Analysis, skipped_counts
from snpgrove.version import __version__

RECORD_VERSION = 1
MOST_HELD = 10  # loci that are taken from a trait before its skew is judged
LIBRARIES = ("numpy", "scipy", "numba", "pandas")


def run_record(
    options: Options, cohort: Cohort, ancestry: Ancestry, subsets: Subsets, inputs: Any
) -> dict[str, Any]:
    versions = {"snpgrove": __version__, "python": platform.python_version()}
    return {
        "format_version": RECORD_VERSION,
        "versions": versions | {name: metadata.version(name) for name in LIBRARIES},
        "options": _options_record(options),
        "inputs": inputs,
        "samples": cohort.source.n_samples,
        "repeated_genotypes": copy_groups(cohort),
        "skipped_traits": dict(cohort.skipped_traits),
        "variants": {"read": cohort.source.n_variants, "scanned": len(cohort.scanned)},
        "ancestry": {
            "markers": len(ancestry.markers),
            "axes": ancestry.axes.shape[1],
            "covariates": list(ancestry.names),
            "eigenvalues": _plain(ancestry.eigenvalues.tolist()),
            "tracy_widom_p": _plain(ancestry.tw_p_values.tolist()),
            "outliers": len(ancestry.outliers),
        },
        "subsets": {"count": subsets.n_subsets} | {name: getattr(subsets, name) for name in "ksbt"},
    }


def trait_record(
    cohort: Cohort, analysis: Analysis, control: Control, pairs: pd.DataFrame
) -> dict[str, Any]:
    null, findings, usable = analysis.null, analysis.findings, analysis.usable
    trait, background = null.trait, null.fit.background
    return {
        "type": "binary" if trait.binary else "quantitative",
        "samples": len(trait.samples),
        "cases": int(trait.values.sum()) if trait.binary else None,
        "covariates": list(trait.covariate_names),
        "measurements": len(trait.samples if trait.repeats is None else trait.repeats.lines),
        "absorbed_covariates": [] if trait.repeats is None else list(trait.repeats.absorbed),
        "random_covariates": {factor.name: factor.ratio for factor in trait.factors},
        **choices_record([*_trait_choices(analysis), *null.choices, *analysis.choices]),
        "explained": background.explained,
        "cofactors": cohort.variants["ID"].iloc[background.model.loci].tolist(),
        **_plain(findings.record),
        "variants_tested": len(usable.numbers),
        "variants_skipped": skipped_counts(findings),
        "effective_tests": analysis.effective_tests,
        "pairs": len(pairs),
        "pair_search": pairs.attrs["search"],
        "genomic_inflation": genomic_inflation(usable.measures),
        "tail_inflation": tail_inflation(usable.measures, usable.trees.log_p),
        "negative_control": control.record(),
    }


def _trait_choices(analysis: Analysis) -> list[Choice]:
    """Its scale, a better one if it is skewed, and the variants held fixed."""
    null, options = analysis.null, analysis.options
    values, transform = null.trait.values, "none" if null.trait.binary else options.transform
    leads = centred(null.design.source.read(analysis.loci.index.to_numpy()[:MOST_HELD]))
    residual = null.design.fixed.given(leads).whiten(values)
    may_change = transform == "none" and not null.trait.binary
    held = ", ".join(options.condition)
    return [
        Choice("transform", transform, DESCRIPTIONS[transform]),
        Choice("skewness", skewness(values)),
        Choice(
            "suggested_transform", suggested_transform(values, residual) if may_change else None
        ),
        Choice("condition", held or None, f"The genotypes at {held} were covariates." * bool(held)),
    ]


def _options_record(options: Options) -> dict[str, Any]:
    """A list may hold samples' IDs or values, so it is named by its type, like any other data."""
    return {
        name: "<list>" if FLAGS[name].kind == "input" and isinstance(value, list) else value
        for name, value in _plain(vars(options)).items()
    }


def _plain(value: Any) -> Any:
    """What JSON can hold. Data given in memory is named by its type, never copied."""
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, str | int) else f"<{type(value).__name__}>"
