"""`snpgrove simulate walters`: simulated SNPs among real genotypes, as in Walters et al. 2012."""

from typing import Any

import click

from snpgrove.commands.flags import flags
from snpgrove.option_checks import check_options

EXAMPLES = """\b
Examples:
  snpgrove simulate walters --bfile cohort --chr 22 --out functional
  snpgrove simulate walters --bfile cohort --anchor rs1 --frequency 0.3 --correlation 0.9 --out one
"""


@click.command("walters", epilog=EXAMPLES)
@click.option("--out", metavar="PREFIX", required=True, help="Prefix of the files written.")
@click.option("--anchor", metavar="ID", help="The real SNP beside which one SNP is embedded.")
@click.option(
    "--frequency",
    type=click.FloatRange(0, 0.5, min_open=True),
    help="That SNP's minor allele frequency.",
)
@click.option("--correlation", type=click.FloatRange(0, 1), help="Its r with the anchor.")
@flags("keep", "remove", "extract", "exclude", "chr", "seed", groups=("Genotypes",))
def command(
    anchor: str | None, frequency: float | None, correlation: float | None, **keywords: Any
) -> None:
    """Simulated SNPs of known frequency and LD, embedded in real genotypes.

    By default, three sets of 28 SNPs, of which 18 affect the trait. With --anchor, --frequency
    and --correlation, one SNP and a trait that nothing affects. Writes PREFIX.bed, .bim and .fam,
    the trait `disease` in PREFIX.pheno.tsv and the simulated SNPs in PREFIX.truth.tsv.
    """
    if len({value is None for value in (anchor, frequency, correlation)}) > 1:
        raise click.UsageError("Give all of --anchor, --frequency and --correlation, or none.")
    options = check_options(**keywords)

    from snpgrove.cohort.assemble import load_cohort
    from snpgrove.numerics.arrays import random_stream
    from snpgrove.simulate.embedded import embed_functional_sets, embed_null_snp, write_embedded
    from snpgrove.workflow.session import open_session

    rng = random_stream(options.seed, "walters")
    with open_session(options) as session:
        cohort = load_cohort(options, session.scratch, session.runner, with_traits=False)
        if anchor is None or frequency is None or correlation is None:
            embedding = embed_functional_sets(cohort, rng)
        else:
            embedding = embed_null_snp(cohort, anchor, frequency, correlation, rng)
        with session.publishing() as prefix:
            write_embedded(prefix, cohort, embedding)
