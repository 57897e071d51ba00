"""python -m validation.defaults [--only NAME ...]: one Markdown table for each experiment."""

from validation.defaults import calibration, controls, known_loci, power, ranks, settings
from validation.defaults.command import run_experiments

EXPERIMENTS = {
    "known": known_loci.experiment,
    "calibration": calibration.experiment,
    "trees": calibration.trees,
    "control": controls.experiment,
    "power": power.experiment,
    "ranks": ranks.experiment,
    "settings": settings.experiment,
}


if __name__ == "__main__":
    run_experiments(EXPERIMENTS, "defaults", __doc__)
