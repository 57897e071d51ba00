"""`snpgrove demo`."""

from pathlib import Path
from typing import Any

import click

from snpgrove.commands.flags import flags
from snpgrove.option_checks import check_options

FOLDS = 3  # fewer than usual, to be quick


@click.command("demo")
@click.option("--out", metavar="PREFIX", default="demo", help="Prefix of the files written. [demo]")
@flags("seed", "threads")
def command(out: str, **running: str | None) -> None:
    """Analyse a small simulated cohort with known truth. It needs no files.

    It shows a false hit from ancestry that vanishes, a locus that only the whole-genome model
    reveals, a credible set, a recessive locus, an interaction and a prediction. The cohort is
    written under PREFIX.cohort, a run with no correction under PREFIX.uncorrected, and the
    predictive model under PREFIX.fit.
    """
    from snpgrove.report.demo_truth import lessons
    from snpgrove.simulate.demo import PLANTED, TRAIT, write_demo_cohort
    from snpgrove.workflow.pipeline import run
    from snpgrove.workflow.session import open_session
    from snpgrove.workflow.train_models import train

    options = check_options(out=out, **running)
    _announce("1/5 Simulating a cohort from two populations.")
    with open_session(options) as session, session.publishing() as prefix:
        truth = write_demo_cohort(f"{prefix}.cohort", options.seed)

    cohort = f"{Path(out).expanduser()}.cohort"
    inputs: dict[str, Any] = {"bfile": cohort, "pheno": f"{cohort}.pheno.tsv", **running}
    plain: dict[str, Any] = {"background": "none", "pairs": False, **inputs}
    _announce("2/5 Running with no correction for ancestry. The negative control should fail.")
    # Unless ancestry is known, a variant that follows it also fails the Hardy-Weinberg test.
    uncorrected = run(**plain, structure="none", hwe=0, out=f"{out}.uncorrected")
    _announce("3/5 Testing one chromosome with a plain mixed model, for comparison.")
    mixed = run(**plain, chr=PLANTED["hidden"][0])
    _announce("4/5 Running with the default settings.")
    result = run(**inputs, out=out)
    _announce("5/5 Training a model that predicts the trait.")
    fit = train(**inputs, folds=FOLDS, out=f"{out}.fit")

    click.echo(f"\n{result}\n\nWhat to look at")
    crude, usual, default = (scan[TRAIT].material for scan in (uncorrected, mixed, result))
    click.echo(lessons(truth, crude, usual, default, fit[TRAIT].accuracy))
    click.echo(f"\nOpen {result.files[0]} in a browser. Compare it with {uncorrected.files[0]}.")


def _announce(step: str) -> None:
    click.secho(f"\n{step}", bold=True, err=True)
