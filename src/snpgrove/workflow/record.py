"""The JSON record: enough to see what a run did, and to repeat it."""

import math
import platform
from dataclasses import asdict
from importlib import metadata
from typing import Any

import pandas as pd

from snpgrove.ancestry.inference import Ancestry
from snpgrove.cohort.model import Cohort
from snpgrove.importance.any_learner import learner_name
from snpgrove.importance.columns import most_bins
from snpgrove.importance.learner import boosting_settings, forest_settings
from snpgrove.linkage.subsets import Subsets
from snpgrove.options import Options
from snpgrove.scan.inflation import tail_inflation
from snpgrove.scan.plan import Scan, uses_decoys
from snpgrove.signals.analysis import Analysis, skipped_counts
from snpgrove.version import __version__
from snpgrove.workflow.control import Control

RECORD_VERSION = 1
LIBRARIES = ("numpy", "scipy", "numba", "pandas")


def run_record(
    options: Options, cohort: Cohort, ancestry: Ancestry, subsets: Subsets, inputs: Any
) -> dict[str, Any]:
    versions = {"snpgrove": __version__, "python": platform.python_version()}
    return {
        "format_version": RECORD_VERSION,
        "versions": versions | {name: metadata.version(name) for name in LIBRARIES},
        "options": _plain(vars(options)),
        "inputs": inputs,
        "samples": cohort.source.n_samples,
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
    scan, findings = analysis.scan, analysis.findings
    trait, null = scan.trait, scan.null
    return {
        "type": "binary" if trait.binary else "quantitative",
        "samples": len(trait.samples),
        "cases": int(trait.values.sum()) if trait.binary else None,
        "covariates": list(trait.covariate_names),
        "structure": null.structure,
        "trait_link": "identity" if null.binomial_variance is None else "logit",
        "heterozygosity_covariate": scan.background.adjusts_heterozygosity,
        "fixed_axes": scan.background.fixed_axes,
        "kinship_excess": null.kinship_excess,
        "heritability": None if null.heritability is None else null.heritability.share,
        "exact_mixed_model": null.needs_spectrum,
        "cofactors": cohort.variants["ID"].iloc[scan.stretches.cofactors].tolist(),
        "maf_correction": "decoy" if uses_decoys(scan.options) else scan.options.maf_correction,
        "decoys": len(findings.decoys.get("importance", ())),
        "model": _model_settings(scan, len(analysis.assessed["number"])),
        **findings.fits.record(trait.predictor_names),
        "variants_tested": len(analysis.assessed["number"]),
        "variants_skipped": skipped_counts(findings),
        "threshold": analysis.threshold,
        "loci": len(analysis.loci),
        "pairs": len(pairs),
        "pair_search": pairs.attrs["search"],
        "tail_inflation": tail_inflation(analysis.assessed),
        "negative_control": control.record(),
    }


def _model_settings(scan: Scan, n_variants: int) -> dict[str, Any]:
    options = scan.options
    if scan.learner is not None:
        return {"name": "learner", "bins": options.bins, "learner": learner_name(scan.learner)}
    if options.model == "gbm":
        settings = asdict(boosting_settings(scan))
    else:  # a part's own width decides the count, so the rule is what is recorded
        settings = asdict(forest_settings(scan, n_variants)) | {"mtry": options.mtry or "sqrt"}
    return _plain({"name": options.model, "bins": most_bins(scan)} | settings)


def _plain(value: Any) -> Any:
    """What JSON can hold. Data given in memory is named by its type, never copied."""
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, str | int) else f"<{type(value).__name__}>"
