"""`snpgrove demo`."""

import click

from snpgrove.commands.flags import flags


@click.command("demo")
@click.option("--out", metavar="PREFIX", required=True, help="Prefix of the files written.")
@flags("seed", "threads")
def command(out: str, seed: str | None, threads: str | None) -> None:
    """Analyse a small simulated cohort with known truth. It needs no files."""
    from snpgrove.option_checks import check_options
    from snpgrove.pipeline import run
    from snpgrove.session import open_session
    from snpgrove.simulate.cohort import CohortDesign, simulate_cohort

    options = check_options(out=f"{out}.cohort", seed=seed, threads=threads)
    with open_session(options) as session, session.publishing() as prefix:
        design = CohortDesign(samples=2000, variants=10000, seed=options.seed)
        simulate_cohort(prefix, design, session.runner)
    run(bfile=options.out, pheno=f"{options.out}.pheno.tsv", out=out, seed=seed, threads=threads)
