"""The command line of the experiments that run on the public cohorts in saved batches."""

import argparse
import logging
from pathlib import Path

from validation.defaults.panels import Setting
from validation.markdown import markdown


def run_experiments(experiments, folder, description):
    """Print a Markdown table for each experiment that is asked for."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--output", type=Path, default=Path("validation/output", folder))
    parser.add_argument("--only", nargs="+", choices=experiments, default=list(experiments))
    parser.add_argument("--share", type=float, default=1.0, help="of the replicates to run")
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    setting = Setting(arguments.data, arguments.output, arguments.share, arguments.threads)
    for name in arguments.only:
        print(f"## {name}\n\n{markdown(experiments[name](setting))}\n", flush=True)
