"""Rebuild the tables and figures of Walters et al. 2012. A repeated run resumes."""

import argparse
import time
from pathlib import Path

import numpy as np

from snpgrove.execution.blas import one_blas_thread
from snpgrove.execution.runner import Runner
from validation.markdown import markdown
from validation.store import saved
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
    shared, found = (regions, folder), {name: [] for name in regions}
    with one_blas_thread():
        outcomes = Runner(arguments.threads).map(_replicate, shared, tasks, label="Replicates")
        for (name, _), scores in zip(tasks, outcomes, strict=True):
            found[name].append(scores)
    _report(regions["null"], folder, **{name: _stacked(found[name]) for name in regions})


def _replicate(shared: tuple[dict[str, Region], Path], task: tuple[str, int]) -> Scores:
    (regions, folder), (name, number) = shared, task

    def timed() -> Scores:
        start = time.thread_time()
        return run_replicate(regions[name], *task) | {"seconds": time.thread_time() - start}

    return saved(folder / name / f"{number}.npz", timed)


def _stacked(replicates: list[Scores]) -> Scores:
    return {name: np.array([scores[name] for scores in replicates]) for name in replicates[0]}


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
