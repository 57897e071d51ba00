"""Time, memory and disk from a cohort's shape: the plan of --dry-run, and the early refusal.

The rates are those of simulated cohorts on an AMD EPYC core, as `benchmarks.scaling` checks.
"""

import math
from dataclasses import dataclass
from pathlib import Path

from snpgrove.ancestry.markers import MARKER_CELLS, MARKER_LIMITS
from snpgrove.cohort.model import Cohort
from snpgrove.errors import InputError
from snpgrove.execution.resources import MIB, available_threads
from snpgrove.execution.runner import Runner
from snpgrove.genotypes.source import block_cells
from snpgrove.importance.screened import N_DECOYS
from snpgrove.importance.unscreened import PART_CELLS
from snpgrove.interactions.exhaustive.representatives import search_seconds, spare_seconds
from snpgrove.null.design import MOST_EXACT, design_key
from snpgrove.null.kinship import MOST_HELD_BYTES, most_markers
from snpgrove.null.whole_genome.background import MOST_SEARCHED
from snpgrove.null.whole_genome.candidates import MOST_CELLS, MOST_PER_FIT
from snpgrove.options import Options
from snpgrove.scan.plan import BYTES_PER_BLOCK_CELL, uses_decoys

# Seconds for each genotype that a stage visits.
ANCESTRY_RATE = 22e-9
SCAN_RATE = 5e-9
MIXED_RATE = 25e-9
SEARCH_RATE = 3e-9
TREE_RATES = {"gbm": 0.2e-9, "rf": 10e-9}  # in one tree, among the variants tried at a node
SECONDS_TO_START = 2.0
SECONDS_PER_COLUMN = 8e-6  # to test a variant or decoy, however few the samples
SECONDS_PER_ROW = 6e-6
SERIAL_STAGE = "Tables and reports"
TYPICAL_TREES = 500
TYPICAL_SUBSETS = 3  # that hold a variant, in one round

PROGRAM_BYTES = 350 * MIB  # with its libraries, and while it compiles
BYTES_PER_SAMPLE = 5000  # mostly the iterations for the axes and the mixed model
BYTES_PER_KINSHIP_CELL = 100  # in the exact solver, which has a matrix for each chromosome
BYTES_PER_CANDIDATE_CELL = 24
CANDIDATE_SETS = 4  # the folds' choices overlap, so together they make about this many
BYTES_PER_PART_CELL = 4
BYTES_PER_VARIANT = 400
BYTES_PER_RESULT = 400  # a variant of one trait
BYTES_PER_EVIDENCE = 200_000
HELD_RESULT_BYTES = 128 * MIB
BYTES_PER_TRAIT, BYTES_PER_TRAIT_SAMPLE = 100_000, 40  # its record, loci, control and values
DISK_BYTES_PER_RESULT = 200  # in the saved parts, and again in the table
DISK_BYTES_PER_SAMPLE = 500
DISK_BYTES_PER_TRAIT = MIB


@dataclass(frozen=True)
class Shape:
    samples: int
    variants: int
    scanned: int
    traits: int = 1
    backgrounds: int = 1  # sets of traits with the same samples and covariates

    @classmethod
    def of(cls, cohort: Cohort) -> "Shape":
        source, traits = cohort.source, cohort.traits
        backgrounds = len({design_key(trait) for trait in traits})
        return cls(
            source.n_samples, source.n_variants, len(cohort.scanned), len(traits), backgrounds
        )


def budget_memory(shape: Shape, options: Options, runner: Runner) -> None:
    """Tell the runner what the job needs, or refuse it if even one task at a time cannot fit."""
    needed = least_memory(shape, options)
    if runner.memory is not None and needed > runner.memory:
        limit = "--memory" if options.memory else "the limit of this machine or job"
        raise InputError(
            f"This run needs about {math.ceil(needed / MIB)} MiB, but {limit} is "
            f"{runner.memory // MIB} MiB. Allow more memory, analyse fewer traits at once, or "
            "scan fewer variants with --chr or --extract."
        )
    runner.reserve(held_bytes=_held_memory(shape, options), task_bytes=_task_memory(shape, options))


def least_memory(shape: Shape, options: Options) -> int:
    return _held_memory(shape, options) + _task_memory(shape, options)


def results_in_memory(shape: Shape) -> int:
    """How many traits' results are held. The others wait on disk."""
    return max(HELD_RESULT_BYTES // _result_bytes(shape), 1)


def trait_memory(shape: Shape, options: Options) -> int:
    """What each more trait in progress needs."""
    own = BYTES_PER_SAMPLE * shape.samples + _null_model_memory(shape, options)
    return own + _task_memory(shape, options) + _result_bytes(shape)


def cpu_seconds(shape: Shape, options: Options) -> dict[str, float]:
    """By stage."""
    samples, traits = shape.samples, shape.traits
    markers = min(shape.variants, max(MARKER_CELLS // samples, MARKER_LIMITS[0]))
    kinship = samples * min(shape.variants, most_markers(samples))
    columns = shape.scanned + N_DECOYS * uses_decoys(options)
    scan = columns * (SECONDS_PER_COLUMN + SCAN_RATE * samples)
    mixed = MIXED_RATE * kinship * options.may_be_mixed
    search = SEARCH_RATE * samples * min(shape.variants, MOST_SEARCHED)
    return {
        "Ancestry and LD subsets": ANCESTRY_RATE * samples * markers,
        "Kinship": mixed * shape.backgrounds,
        "Null models": traits * (mixed + search * (options.background != "none")),
        "Scan": traits * (scan + samples * _tree_rate(shape, options)),
        "All pairs, at most": traits * _all_pairs_seconds(shape, options),
        "Negative controls": (mixed + SCAN_RATE * kinship) * shape.backgrounds,
        SERIAL_STAGE: SECONDS_TO_START + SECONDS_PER_ROW * shape.scanned * traits,
    }


def disk_bytes(shape: Shape) -> int:
    """At the fullest, when the results are written and the saved work is not yet removed."""
    for_each_trait = DISK_BYTES_PER_RESULT * shape.scanned + DISK_BYTES_PER_TRAIT
    shelved = max(shape.traits - results_in_memory(shape), 0) * _result_bytes(shape) // 2
    return shape.traits * for_each_trait + shelved + DISK_BYTES_PER_SAMPLE * shape.samples


def describe_plan(shape: Shape, options: Options, runner: Runner, scratch: Path) -> str:
    """The text of --dry-run. By now, any packed copy of the genotypes is in `scratch`."""
    stages = cpu_seconds(shape, options)
    cores = min(runner.threads, available_threads())
    time = _wall_time(stages, cores)
    memory = least_memory(shape, options)
    wanted = memory + (runner.threads - 1) * _task_memory(shape, options)
    budget = runner.memory or wanted
    packed = sum(path.stat().st_size for path in scratch.rglob("*.packed"))
    return "\n".join(
        [
            f"Plan (samples {shape.samples:,}; variants to scan {shape.scanned:,}; traits "
            f"{shape.traits}; model {options.model}; structure {options.structure})",
            *(f"  {stage:<26}{_duration(cost)} of CPU" for stage, cost in stages.items() if cost),
            f"Time: about {time} (cores {cores})",
            f"Memory: about {_size(max(memory, min(wanted, budget)))}, and at least "
            f"{_size(memory)}; the budget is {_size(budget)}"
            + ", which is too small"
            * (memory > budget),
            f"Disk: about {_size(disk_bytes(shape) + packed)} while running",
        ]
    )


def _held_memory(shape: Shape, options: Options) -> int:
    return (
        PROGRAM_BYTES
        + BYTES_PER_SAMPLE * shape.samples
        + _null_model_memory(shape, options)
        + BYTES_PER_VARIANT * shape.variants
        + _result_bytes(shape) * min(shape.traits, results_in_memory(shape) + 1)
        + (BYTES_PER_TRAIT + BYTES_PER_TRAIT_SAMPLE * shape.samples) * shape.traits
    )


def _result_bytes(shape: Shape) -> int:
    return BYTES_PER_RESULT * shape.scanned + BYTES_PER_EVIDENCE


def _task_memory(shape: Shape, options: Options) -> int:
    region = BYTES_PER_BLOCK_CELL * block_cells(shape.samples)
    if uses_decoys(options):
        return region
    held = shape.scanned
    if isinstance(options.subsets, int):
        held = min(held, held * TYPICAL_SUBSETS // options.subsets)
    return max(region, BYTES_PER_PART_CELL * min(held * shape.samples, PART_CELLS))


def _null_model_memory(shape: Shape, options: Options) -> int:
    samples = shape.samples
    kinship = min(samples * min(shape.variants, most_markers(samples)), MOST_HELD_BYTES)
    kinship += BYTES_PER_KINSHIP_CELL * samples**2 * (samples <= MOST_EXACT)
    cells = min(samples * min(sum(MOST_PER_FIT), shape.variants), MOST_CELLS)
    candidates = BYTES_PER_CANDIDATE_CELL * CANDIDATE_SETS * cells
    return kinship * options.may_be_mixed + candidates * (options.background != "none")


def _tree_rate(shape: Shape, options: Options) -> float:
    """Seconds a sample to fit whole subsets. Behind the screen, SCAN_RATE covers the fits."""
    if uses_decoys(options):
        return 0
    repeats = 1 if options.subsets == "off" else TYPICAL_SUBSETS * options.subset_rounds
    tried: float = shape.scanned
    if options.model == "rf":
        mtry = options.mtry or math.sqrt(shape.scanned)
        tried = mtry * shape.scanned if mtry < 1 else mtry
    return TREE_RATES[options.model] * (options.trees or TYPICAL_TREES) * tried * repeats


def _all_pairs_seconds(shape: Shape, options: Options) -> float:
    """For unlinked variants. LD shortens the search, perhaps enough for it to run unasked."""
    seconds = search_seconds(shape.samples, shape.scanned) * options.pairs
    spare = spare_seconds(shape.samples, shape.scanned)
    return seconds if options.all_pairs else min(seconds, spare)


def _wall_time(stages: dict[str, float], cores: int) -> str:
    serial = stages[SERIAL_STAGE]
    return _duration(serial + (sum(stages.values()) - serial) / cores)


def _duration(seconds: float) -> str:
    for unit, length in (("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{math.ceil(seconds)} s"


def _size(size: int) -> str:
    return f"{math.ceil(size / MIB):,} MiB"
