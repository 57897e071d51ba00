"""`snpgrove simulate cohort`: a cohort of any size, with known loci."""

import math
from typing import Any

import click

from snpgrove.commands.flags import flags
from snpgrove.errors import InputError
from snpgrove.option_checks import check_options, flag_name

COUNT = click.IntRange(min=1)
SHARE = click.FloatRange(0, 1, min_open=True, max_open=True)


@click.command("cohort")
@click.option("--samples", type=click.IntRange(min=2), required=True, help="Samples.")
@click.option("--variants", type=COUNT, required=True, help="Variants, in LD blocks of about 25.")
@click.option("--out", metavar="PREFIX", required=True, help="Prefix of the files written.")
@click.option("--chromosomes", type=COUNT, help="Chromosomes, of equal length. [22]")
@click.option("--populations", type=click.IntRange(1, 100), help="Ancestral populations. [3]")
@click.option("--fst", type=SHARE, help="Drift of each population. [0.02]")
@click.option("--relatives", type=click.FloatRange(0, 1), help="Share in sibships of four. [0]")
@click.option("--missing", type=click.FloatRange(0, 0.5), help="Share of missing calls. [0]")
@click.option("--traits", type=COUNT, help="Traits, each with loci of its own. [1]")
@click.option("--loci", type=click.IntRange(min=0), help="Loci; every third is recessive. [6]")
@click.option("--locus-variance", type=SHARE, help="Share that a locus explains. [100 / samples]")
@click.option("--cases", type=SHARE, help="Make the traits binary, with this share of cases.")
@flags("seed", "threads")
def command(out: str, seed: str | None, threads: str | None, **settings: Any) -> None:
    """A cohort of any size, with LD blocks, ancestry, relatives and known loci.

    Writes PREFIX.bed, .bim and .fam, the traits in PREFIX.pheno.tsv and the planted loci in
    PREFIX.truth.tsv.
    """
    from snpgrove.simulate.cohort_design import CohortDesign, simulate_cohort
    from snpgrove.workflow.session import open_session

    options = check_options(out=out, seed=seed, threads=threads)
    given = {name: value for name, value in settings.items() if value is not None}
    if unset := [name for name, value in given.items() if math.isnan(value)]:
        raise InputError(f"{flag_name(unset[0])} is NaN, but must be a number.")
    with open_session(options) as session, session.publishing() as prefix:
        simulate_cohort(prefix, CohortDesign(seed=options.seed, **given), session.runner)
