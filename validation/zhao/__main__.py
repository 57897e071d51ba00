"""python -m validation.zhao: the tables and histograms of Zhao et al. 2012. Resumable."""

import argparse
import shutil
from functools import partial
from pathlib import Path

from snpgrove.execution.blas import one_blas_thread
from validation.markdown import markdown
from validation.zhao import experiments, lactase

NAMES = ("headline", "table1", "table2", "table3", "side", "lactase", "randomForest")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--output", type=Path, default=Path("validation/output/zhao"))
    parser.add_argument("--only", nargs="+", choices=NAMES, default=NAMES)
    parser.add_argument(
        "--trees", type=int, default=200, help="in Tables 1 to 3 and side experiments"
    )
    parser.add_argument(
        "--headline-sets", type=int, default=200, help="with the paper's 1,000 trees"
    )
    arguments = parser.parse_args()
    folder, trees = arguments.output, arguments.trees
    tables = {
        "headline": partial(experiments.headline, folder, arguments.headline_sets),
        "table1": partial(experiments.paper_table, folder, experiments.MODERATE, trees),
        "table2": partial(experiments.paper_table, folder, experiments.EXTREME, trees),
        "table3": partial(experiments.paper_table, folder, experiments.ADMIXED, trees),
        "side": partial(experiments.side_experiments, folder, trees),
        "lactase": partial(lactase.table, arguments.data, folder),
        "randomForest": partial(experiments.against_r, folder),
    }
    is_possible = {"lactase": arguments.data.is_dir(), "randomForest": shutil.which("Rscript")}
    with one_blas_thread():
        for name in arguments.only:
            if is_possible.get(name, True):
                print(f"## {name}\n\n{markdown(tables[name]())}\n", flush=True)
            else:
                print(f"## {name}\n\nSkipped: it needs the public cohorts or R.\n")


if __name__ == "__main__":
    main()
