"""`snpgrove train`."""

from typing import Any

import click

from snpgrove.commands.flags import GroupedCommand, flags, require_out
from snpgrove.commands.start_up import lasting_imports
from snpgrove.option_checks import TRAIN_FLAGS

EXAMPLES = """\b
Examples:
  snpgrove train --bfile panel --pheno traits.tsv --pheno-name yield --out fit
  snpgrove train --vcf panel.vcf.gz --pheno traits.tsv --pheno-name all --folds family --out fit
"""


@click.command("train", cls=GroupedCommand, epilog=EXAMPLES)
@flags(*TRAIN_FLAGS)
@click.option(
    "--folds", metavar="N|COLUMN", help="Folds, or the --pheno column that gives them. [5]"
)
def command(**keywords: Any) -> None:
    """Fit a model that predicts each trait, and measure its accuracy.

    Writes PREFIX.TRAIT.model for `snpgrove predict`, the cross-validated accuracy in .cv.tsv and
    .html, and a prediction for every genotyped sample in .predictions.tsv.
    """
    require_out(keywords)

    with lasting_imports():
        from snpgrove.workflow.train_models import train

    click.echo(f"\n{train(**keywords)}")
