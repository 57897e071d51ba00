"""`snpgrove subsets`: LD subsets alone."""

from pathlib import Path
from typing import Any

import click

from snpgrove.commands.flags import GroupedCommand, flags, require_out
from snpgrove.option_checks import check_options

EXAMPLES = """\b
Examples:
  snpgrove subsets --bfile cohort --out ld
  snpgrove subsets --bfile cohort --preset walters2012 --out ld
  plink2 --bfile cohort --extract ld.subset1.txt --export A --out first
"""


@click.command("subsets", cls=GroupedCommand, epilog=EXAMPLES)
@flags(
    *("structure", "pcs", "structure_extract", "similarity"),
    *("preset", "out", "seed", "threads", "memory"),
    groups=("Genotypes", "Filters", "LD"),
)
def command(**keywords: Any) -> None:
    """Divide the variants into subsets in linkage equilibrium, for any other learner.

    Writes the IDs in subset N to PREFIX.subsetN.txt, which `plink2 --extract` reads, and each
    variant's number of subsets to PREFIX.variants.tsv. LD is measured after adjusting for
    ancestry, unless --structure is none.
    """
    require_out(keywords)
    options = check_options(**keywords)

    from dataclasses import replace

    from snpgrove.ancestry.inference import find_ancestry
    from snpgrove.cohort.assemble import load_cohort
    from snpgrove.linkage.subset_files import listable_variants, remove_older_lists, write_subsets
    from snpgrove.scan.plan import plan_subsets
    from snpgrove.workflow.session import open_session

    with open_session(options) as session:
        runner = session.runner
        cohort = load_cohort(options, session.scratch, runner, with_traits=False)
        listed = listable_variants(cohort, options, runner)
        ancestry = find_ancestry(cohort, options, runner)
        subsets = plan_subsets(replace(cohort, scanned=listed), ancestry, options, runner)
        with session.publishing() as prefix:
            write_subsets(prefix, subsets, cohort.variants)
        remove_older_lists(str(Path(keywords["out"]).expanduser()), subsets)
