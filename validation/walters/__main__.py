"""Rebuild the tables and figures of Walters et al. 2012. A repeated run resumes."""

import argparse
import sys
import time
from pathlib import Path

import numpy as np

from snpgrove.execution.blas import one_blas_thread
from snpgrove.execution.runner import Runner
from snpgrove.io.writers import atomic_path
from validation.markdown import markdown
from validation.walters import figures, functional_tables, null_tables
from validation.walters.region import Region, load_regions
from validation.walters.replicates import Scores, run_replicate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="public cohorts")
    parser.add_argument("--out", type=Path, default=Path("validation/output/walters"))
    parser.add_argument("--replicates", type=int, default=100, help="of each experiment")
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()
    regions, folder = load_regions(arguments.data), arguments.out

    # The experiments take turns, so that a run cut short has as many of each.
    tasks = [(name, number) for number in range(arguments.replicates) for name in regions]
    missing = [task for task in tasks if not _path(folder, *task).exists()]
    with one_blas_thread():
        runner = Runner(arguments.threads)
        for path in runner.map(_save_replicate, (regions, folder), missing, label="Replicates"):
            print(f"Saved {path}", file=sys.stderr)
    results = {name: _load(folder, name, arguments.replicates) for name in regions}
    _report(regions["null"], folder, **results)


def _path(folder: Path, experiment: str, number: int) -> Path:
    return folder / experiment / f"{number}.npz"


def _save_replicate(shared: tuple[dict[str, Region], Path], task: tuple[str, int]) -> Path:
    regions, folder = shared
    start = time.thread_time()
    scores = run_replicate(regions[task[0]], *task)
    with atomic_path(_path(folder, *task)) as temporary:
        np.savez(temporary, seconds=time.thread_time() - start, **scores)
    return _path(folder, *task)


def _load(folder: Path, experiment: str, n_replicates: int) -> Scores:
    saved = [dict(np.load(_path(folder, experiment, number))) for number in range(n_replicates)]
    return {name: np.array([scores[name] for scores in saved]) for name in saved[0]}


def _report(region: Region, folder: Path, null: Scores, functional: Scores, dense: Scores) -> None:
    minutes = sum(scores["seconds"].sum() for scores in (null, functional, dense)) / 60
    sizes = [scores["subsets"].sum(axis=1).mean() / region.k for scores in (null, functional)]
    print(
        f"{len(null['seconds'])} replicates of each experiment, in {minutes:.0f} CPU-minutes, on "
        f"{len(region.calls)} real SNPs. k = {region.k}; a subset holds {sizes[0]:.0f} and "
        f"{sizes[1]:.0f} SNPs on average. The paper's values are in square brackets."
    )
    tables = {
        "Table 1: null SNPs, Kruskal-Wallis": null_tables.kruskal_wallis_table(null),
        "Null SNPs in dense sequence": null_tables.kruskal_wallis_table(dense),
        "Null SNPs: mean importance": null_tables.means_table(null),
        "Null SNPs: number of subsets": null_tables.subset_count_table(null),
        "Table 2: functional SNPs, Friedman": functional_tables.friedman_table(functional),
        "Table 3: detection rates": functional_tables.detection_table(functional),
        "Paired changes in detection": functional_tables.gain_table(functional),
        "Tag SNPs and stronger SNPs": functional_tables.companion_table(functional),
    }
    for title, table in tables.items():
        print(f"\n## {title}\n\n{markdown(table)}")
    figures.draw_null_figure(null, folder / "walters-null.png")
    figures.draw_functional_figure(functional, folder / "walters-functional.png")
    print(f"\nFigures 2 and 3 are in {folder}.")


if __name__ == "__main__":
    main()
