"""`snpgrove run`."""

from typing import Any

import click

from snpgrove.commands.flags import GroupedCommand, flags, require_out
from snpgrove.commands.start_up import lasting_imports
from snpgrove.option_checks import FLAGS

EXAMPLES = """\b
Examples:
  snpgrove run --bfile cohort --pheno traits.tsv --pheno-name height --out results/scan
  snpgrove run --vcf chr1.vcf.gz --vcf chr2.vcf.gz --pheno traits.csv --covar covars.csv --out scan
  snpgrove run --bfile cohort --preset zhao2012 --out forest
"""


@click.command("run", cls=GroupedCommand, epilog=EXAMPLES)
@flags(*FLAGS)
def command(**keywords: Any) -> None:
    """Find the loci and interactions of one or more traits.

    Repeat a genotype flag for one file per chromosome. Defaults are in brackets.
    """
    if not keywords["dry_run"]:
        require_out(keywords)

    with lasting_imports():
        from snpgrove.workflow.pipeline import run

    if result := run(**keywords):
        click.echo(f"\n{result}")
