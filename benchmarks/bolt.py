"""CPU seconds of a whole run on a trait of 60 loci, beside BOLT-LMM, both on one thread."""

import subprocess
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.whole_run import scan
from validation.background.architectures import SimulatedPanel, draw_trait
from validation.background.peers import bolt_command, timed
from validation.defaults.panels import Setting
from validation.markdown import markdown

SHAPES = ("5000x12000", "10000x100000")
PATIENCE = 8  # BOLT-LMM is stopped at this many times our time


def measure(folder, shape):
    panel = SimulatedPanel(Setting(folder, folder, 1, 1), shape)
    peer = bolt_command(panel, draw_trait(panel, "half not additive", 0)[0], folder)
    ours = scan(panel.prefix, folder / "traits", "y", 1, folder / "ours")
    own = timed([*ours, "--covar-name", "age,sex"], check=True)
    limited = ["timeout", round(PATIENCE * own), *peer]
    try:
        theirs = f"{timed(limited, check=True):.0f}"
    except subprocess.CalledProcessError as error:
        if error.returncode != 124:
            raise
        theirs = f"unfinished after {PATIENCE * own:.0f} s of wall time"
    return {"Samples × variants": shape, "snpgrove": own, "BOLT-LMM": theirs}


def main():
    with tempfile.TemporaryDirectory() as name:
        print(markdown(pd.DataFrame(measure(Path(name), shape) for shape in SHAPES)))


if __name__ == "__main__":
    main()
