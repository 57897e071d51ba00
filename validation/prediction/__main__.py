"""Prediction beside its peers. It needs LightGBM, PLINK 2, and R with rrBLUP and BGLR."""

from validation.defaults.command import run_experiments
from validation.prediction import comparison, costs, outsiders

EXPERIMENTS = {
    "traits": comparison.by_trait,
    "means": comparison.means,
    "shuffled": comparison.shuffled,
    "calibration": comparison.calibration,
    "outsiders": outsiders.marked_shares,
    "time": costs.training_time,
    "large": costs.large_cohort,
}

run_experiments(EXPERIMENTS, "prediction", __doc__)
