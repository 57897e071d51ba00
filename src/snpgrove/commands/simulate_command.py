"""`snpgrove simulate`: cohorts whose truth is known."""

import click

from snpgrove.commands import simulate_cohort, simulate_walters, simulate_zhao


@click.group(
    "simulate", commands=[simulate_cohort.command, simulate_walters.command, simulate_zhao.command]
)
def command() -> None:
    """Write a simulated cohort as PLINK files, with a table of its truth."""
