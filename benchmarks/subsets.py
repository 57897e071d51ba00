"""The cost of building LD subsets, and of fitting one subset against a whole chromosome."""

import tempfile
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from snpgrove.cohort.assemble import load_cohort
from snpgrove.execution.blas import one_blas_thread
from snpgrove.execution.runner import Runner
from snpgrove.genotypes.source import GenotypeSource
from snpgrove.linkage.correlation import CentredSource
from snpgrove.linkage.subsets import Subsets, build_subsets
from snpgrove.numerics.arrays import Indices
from snpgrove.option_checks import check_options
from snpgrove.simulate.cohort_design import CohortDesign, simulate_cohort
from snpgrove.simulate.walters import CASE_SHARE
from validation.markdown import markdown
from validation.walters.replicates import boosting_importances, forest_importances

N_SAMPLES, CHROMOSOME = 2235, 30_000
SIZES = (CHROMOSOME, 2 * CHROMOSOME, 4 * CHROMOSOME)
FOREST_TREES = 250


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, one_blas_thread():
        prefix = f"{folder}/cohort"
        design = CohortDesign(samples=N_SAMPLES, variants=max(SIZES), chromosomes=1, populations=1)
        simulate_cohort(prefix, design, Runner())
        options = check_options(bfile=prefix)
        source = load_cohort(options, Path(folder), Runner(), with_traits=False).source
        print(markdown(building_table(source)), markdown(fitting_table(source)), sep="\n\n")


def building_table(source: GenotypeSource) -> pd.DataFrame:
    build(source, 1000, 300)  # compiles
    rows = []
    for k in (300, "auto"):
        for size in SIZES:
            subsets = build(source, size, k)
            shape = {"--subsets": k, "SNPs": f"{size:,}", "k": subsets.k}
            shape["Subsets for each SNP"] = f"{subsets.times_held.mean():.1f}"
            rows.append(shape | cost(partial(build, source, size, k)))
    return pd.DataFrame(rows)


def fitting_table(source: GenotypeSource) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    is_case = rng.random(N_SAMPLES) < CASE_SHARE

    def boost(variants: Indices) -> None:
        boosting_importances(source.read(variants), is_case, rng)

    def grow(variants: Indices) -> None:
        forest_importances(source.read(variants), is_case, FOREST_TREES, rng)

    parts = {"Whole chromosome": np.arange(CHROMOSOME)}
    parts["One of 300 subsets"] = build(source, CHROMOSOME, 300).members(0)
    rows = []
    for model, fit in {
        "Boosting, 3,000 trees": boost,
        f"Forest, {FOREST_TREES} trees": grow,
    }.items():
        fit(np.arange(20))  # compiles
        for part, variants in parts.items():
            shape = {"Model": model, "Fitted to": part, "SNPs": f"{len(variants):,}"}
            rows.append(shape | cost(partial(fit, variants)))
    return pd.DataFrame(rows)


def build(source: GenotypeSource, size: int, k: int | str) -> Subsets:
    options, chromosomes = check_options(subsets=k), np.zeros(size, np.int32)
    return build_subsets(CentredSource(source), np.arange(size), chromosomes, options, Runner())


def cost(work: Callable[[], object]) -> dict[str, str]:
    """CPU time on one thread, and the peak of the memory that the work allocates."""
    tracemalloc.start()
    start = time.process_time()
    work()
    seconds, (_, peak) = time.process_time() - start, tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return {"Seconds": f"{seconds:.2f}", "MiB": f"{peak / 2**20:.0f}"}


if __name__ == "__main__":
    main()
