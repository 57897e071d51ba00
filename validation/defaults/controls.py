"""How often the negative control fails, where the scan is calibrated and where it is not."""

from functools import partial

import numpy as np
import pandas as pd

from snpgrove.execution.blas import one_blas_thread
from snpgrove.null.design import build_design
from snpgrove.numerics.arrays import random_stream
from snpgrove.workflow.control import negative_control
from validation.defaults.panels import Panel
from validation.defaults.stages import study_of

DRAWS = 4  # of 90% of the samples, for a quantitative and a binary trait in turn
UNCORRECTED = [
    ("hapmap3", "none"),
    ("rice44k", "none"),
    ("mouse_hs1940", "pca"),
    ("maize_mdp", "none"),
]


def _controls(panel, structure, _):
    stream, size = random_stream(0, "controls", panel.name), len(panel.table)
    values = [
        stream.standard_normal(size) if n % 2 else stream.random(size) < 0.3 for n in range(DRAWS)
    ]
    traits = [np.where(stream.random(size) < 0.9, own, np.nan) for own in values]
    study = study_of(
        bfile=panel.prefix, **panel.phenotypes(traits), structure=structure, subsets="off"
    )
    shared, rows = (study.options, study.runner), []
    with one_blas_thread():
        for trait in study.cohort.traits:
            design = build_design(study.cohort, trait, study.ancestry, study.markers, *shared)
            control = negative_control(trait, design, study.ancestry, *shared)
            rows.append({"Runs": control.passed is not None, "Failed": control.passed is False})
            rows[-1] |= {"mean": control.mean_chi_square, "limit": control.limit}
    return pd.DataFrame(rows)


def experiment(setting):
    cohorts = sorted(path.name for path in (setting.data / "cohorts").iterdir() if path.is_dir())
    kinds = {"The default": [(name, "auto") for name in cohorts], "Too weak": UNCORRECTED}
    rows = []
    for label, cases in kinds.items():
        runs = pd.concat(
            setting.batches(
                f"control-{name}-{kind}", 1, partial(_controls, Panel(setting, name), kind)
            )
            for name, kind in cases
        )
        rows.append({"Correction": label, "Cohorts": len(cases), **runs[["Runs", "Failed"]].sum()})
    return pd.DataFrame(rows)
