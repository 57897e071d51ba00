"""python -m validation.defaults [--only NAME ...]: one Markdown table for each experiment."""

from validation.defaults import calibration, known_loci, planted, power, ranks, settings
from validation.defaults.command import run_experiments

EXPERIMENTS = {
    "known": known_loci.experiment,
    "calibration": calibration.experiment,
    "power": power.experiment,
    "ranks": ranks.experiment,
    "planted": planted.experiment,
    "settings": settings.experiment,
    "seeds": known_loci.stability,
}


if __name__ == "__main__":
    run_experiments(EXPERIMENTS, "defaults", __doc__)
