"""`snpgrove structure`: ancestry alone."""

from typing import Any

import click

from snpgrove.commands.flags import GroupedCommand, flags, require_out
from snpgrove.errors import InputError
from snpgrove.option_checks import check_options

EXAMPLES = """\b
Examples:
  snpgrove structure --bfile cohort --out ancestry
  snpgrove structure --vcf cohort.vcf.gz --structure mds --remove-outliers --out ancestry
  plink2 --bfile cohort --pheno traits.tsv --covar ancestry.covar.tsv --glm
"""


@click.command("structure", cls=GroupedCommand, epilog=EXAMPLES)
@flags(
    *("structure", "pcs", "structure_extract", "remove_outliers", "similarity"),
    *("out", "threads", "memory"),
    groups=("Genotypes", "Filters"),
)
def command(**keywords: Any) -> None:
    """Infer ancestry axes, clusters and outliers, for use with any other tool.

    Writes the covariates to adjust for in PREFIX.covar.tsv, every sample's leading axes and
    cluster in PREFIX.samples.tsv, the Tracy-Widom tests in PREFIX.axes.tsv and the variants used
    in PREFIX.markers.txt.
    """
    require_out(keywords)
    options = check_options(**keywords)
    if options.structure in ("none", "mixed"):
        raise InputError(
            f"--structure {options.structure} belongs to `snpgrove run`. "
            "Here, choose pca, mds or phylo."
        )

    from snpgrove.ancestry.ancestry_files import write_ancestry
    from snpgrove.ancestry.inference import find_ancestry
    from snpgrove.cohort.assemble import load_cohort
    from snpgrove.workflow.session import open_session

    with open_session(options) as session:
        cohort = load_cohort(options, session.scratch, session.runner, with_traits=False)
        ancestry = find_ancestry(cohort, options, session.runner)
        with session.publishing() as prefix:
            write_ancestry(prefix, ancestry, cohort)
