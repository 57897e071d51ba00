"""python -m validation.defaults [--only NAME ...]: one Markdown table for each experiment."""

import argparse
import logging
from pathlib import Path

from validation.defaults import calibration, known_loci, planted, power, ranks
from validation.defaults.panels import Setting
from validation.markdown import markdown

EXPERIMENTS = {
    "known": known_loci.experiment,
    "calibration": calibration.experiment,
    "power": power.experiment,
    "ranks": ranks.experiment,
    "planted": planted.experiment,
    "seeds": known_loci.stability,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--output", type=Path, default=Path("validation/output/defaults"))
    parser.add_argument("--only", nargs="+", choices=EXPERIMENTS, default=list(EXPERIMENTS))
    parser.add_argument("--share", type=float, default=1.0, help="of the replicates to run")
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    setting = Setting(arguments.data, arguments.output, arguments.share, arguments.threads)
    for name in arguments.only:
        print(f"## {name}\n\n{markdown(EXPERIMENTS[name](setting))}\n", flush=True)


if __name__ == "__main__":
    main()
