"""`snpgrove simulate zhao`: the stratified and admixed studies of Zhao et al. 2012."""

from typing import Any

import click

from snpgrove.commands.flags import flags
from snpgrove.option_checks import check_options


@click.command("zhao")
@click.option("--out", metavar="PREFIX", required=True, help="Prefix of the files written.")
@click.option(
    "--scenario",
    type=click.IntRange(1, 4),
    default=1,
    help="1 to 3: two, three or four populations. 4: two populations, admixed. [1]",
)
@click.option(
    "--level",
    type=click.Choice(["moderate", "extreme"]),
    default="moderate",
    help="How far cases and controls differ; in scenario 4, an ancestry risk of 2 or 3. [moderate]",
)
@click.option("--group-size", type=click.IntRange(min=2), help="Cases, and controls. [1000]")
@click.option("--structure-snps", type=click.IntRange(min=1), help="SNPs for ancestry. [10000]")
@flags("seed")
def command(out: str, seed: str | None, **settings: Any) -> None:
    """Cases and controls that differ in ancestry, with one causal SNP among 100.

    Writes PREFIX.bed, .bim and .fam, the trait `disease` in PREFIX.pheno.tsv, each tested SNP's
    kind in PREFIX.truth.tsv, and lists of the two sets of SNPs. The paper's analysis is then:

    \b
      snpgrove run --bfile PREFIX --pheno PREFIX.pheno.tsv --preset zhao2012 \\
        --extract PREFIX.tested.txt --structure-extract PREFIX.structure.txt --out scan
    """
    from snpgrove.simulate.zhao import write_study
    from snpgrove.workflow.session import open_session

    options = check_options(out=out, seed=seed)
    given = {name: value for name, value in settings.items() if value is not None}
    with open_session(options) as session, session.publishing() as prefix:
        write_study(prefix, seed=options.seed, **given)
