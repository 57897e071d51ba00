"""The kernels compiled for a processor with narrower vectors must grow the same trees."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np

from snpgrove.trees.boosting import BoostingSettings, fit_boosting
from snpgrove.trees.forest import ForestSettings, fit_forest
from tests.trees.naive import cohort


def importances():
    calls, outcome = cohort(0, samples=700, features=300)
    floats, _ = cohort(0, samples=700, features=20, bins=255)
    fits = (
        fit_boosting(calls, outcome, BoostingSettings(20), 0),
        fit_forest(calls, outcome, ForestSettings(3), 0),
        fit_forest(floats, outcome, ForestSettings(3), 0),
    )
    return np.concatenate([fit.importance for fit in fits])


def test_a_generic_processor_gives_the_same_importances(tmp_path):
    saved = tmp_path / "generic.npy"
    script = "import sys, tests.trees.test_portable as t; t.np.save(sys.argv[1], t.importances())"
    subprocess.run(
        [sys.executable, "-c", script, saved],
        env=os.environ | {"NUMBA_CPU_NAME": "generic"},
        cwd=Path(__file__).parents[2],
        check=True,
    )
    assert np.array_equal(np.load(saved), importances())
