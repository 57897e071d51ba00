"""python -m validation.background [--only NAME ...]: one Markdown table for each experiment."""

from validation.background import gains, planted, replication
from validation.defaults.command import run_experiments

EXPERIMENTS = {
    "architectures": gains.architectures,
    "nothing": gains.nothing_to_gain,
    "binary": gains.binary,
    "planted": planted.experiment,
    "replication": replication.experiment,
}


if __name__ == "__main__":
    run_experiments(EXPERIMENTS, "background", __doc__)
