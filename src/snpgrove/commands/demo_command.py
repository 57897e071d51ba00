"""`snpgrove demo`."""

from pathlib import Path

import click

from snpgrove.commands.flags import flags
from snpgrove.option_checks import check_options


@click.command("demo")
@click.option("--out", metavar="PREFIX", default="demo", help="Prefix of the files written. [demo]")
@flags("seed", "threads")
def command(out: str, **running: str | None) -> None:
    """Analyse a small simulated cohort with known truth. It needs no files.

    It shows a false hit from ancestry that vanishes, a recessive locus that the trend test misses,
    and an interaction. The cohort is written under PREFIX.cohort, and a run without the correction
    for ancestry under PREFIX.uncorrected.
    """
    from snpgrove.report.demo_truth import lessons
    from snpgrove.simulate.demo import TRAIT, write_demo_cohort
    from snpgrove.workflow.pipeline import run
    from snpgrove.workflow.session import open_session

    options = check_options(out=out, **running)
    _announce("1/3 Simulating a cohort from two populations.")
    with open_session(options) as session, session.publishing() as prefix:
        truth = write_demo_cohort(f"{prefix}.cohort", options.seed)

    cohort = f"{Path(out).expanduser()}.cohort"
    inputs = {"bfile": cohort, "pheno": f"{cohort}.pheno.tsv", **running}
    _announce("2/3 Running with no correction for ancestry. The negative control should fail.")
    uncorrected = run(**inputs, structure="none", pairs=False, out=f"{out}.uncorrected")
    _announce("3/3 Running with the default settings.")
    result = run(**inputs, out=out)

    click.echo(f"\n{result}\n\nWhat to look at")
    click.echo(lessons(truth, uncorrected[TRAIT].material, result[TRAIT].material))
    click.echo(f"\nOpen {result.files[0]} in a browser. Compare it with {uncorrected.files[0]}.")


def _announce(step: str) -> None:
    click.secho(f"\n{step}", bold=True, err=True)
