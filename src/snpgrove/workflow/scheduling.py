"""The order of the traits, and whether threads share each trait's work or take whole traits."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import TypeVar

from snpgrove.cohort.model import Trait
from snpgrove.execution.runner import JOBS_PER_THREAD, Runner
from snpgrove.null.design import SampleDesign, design_key
from snpgrove.options import Options
from snpgrove.scan.plan import uses_decoys
from snpgrove.workflow.estimates import Shape, trait_memory

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")

# Up to this many genotypes, much of a trait's work is in steps too short for threads to share.
MOST_CELLS_ON_ONE_THREAD = 200_000_000


class Schedule:
    def __init__(self, shape: Shape, options: Options, runner: Runner) -> None:
        self._runner, self._job_bytes = runner, trait_memory(shape, options)
        # Fits of whole subsets are long, and share well.
        self._is_small = shape.samples * shape.variants <= MOST_CELLS_ON_ONE_THREAD
        self._is_small &= uses_decoys(options)

    def by_design(
        self,
        traits: list[Trait],
        build: Callable[[Trait], SampleDesign],
        work: Callable[[SampleDesign, Trait], Outcome],
    ) -> Iterator[Outcome]:
        """Traits that share a design come together, so that few designs are held."""

        def of_group(group: list[Trait]) -> Iterator[Outcome]:
            return self._each(partial(work, build(group[0])), group)

        sharing: dict[str, list[Trait]] = defaultdict(list)
        for trait in traits:
            sharing[design_key(trait)].append(trait)
        # A small group is one job, whose results are held until it ends.
        small = [group for group in sharing.values() if len(group) <= JOBS_PER_THREAD]
        large = [group for group in sharing.values() if len(group) > JOBS_PER_THREAD]
        yield from chain.from_iterable(self._each(lambda group: list(of_group(group)), small))
        yield from chain.from_iterable(map(of_group, large))

    def _each(self, function: Callable[[Job], Outcome], jobs: Sequence[Job]) -> Iterator[Outcome]:
        if self._is_small and self._runner.can_share_out(len(jobs), self._job_bytes):
            return self._runner.side_by_side(function, jobs, self._job_bytes)
        return map(function, jobs)
