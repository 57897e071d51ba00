"""`snpgrove predict`."""

from typing import Any

import click

from snpgrove.commands.flags import GroupedCommand, flags, require_out
from snpgrove.commands.start_up import lasting_imports
from snpgrove.option_checks import PREDICT_FLAGS

EXAMPLES = """\b
Examples:
  snpgrove predict fit.yield.model --vcf candidates.vcf.gz --out new
  snpgrove predict fit.disease.model --bfile patients --covar covars.tsv --explain --out new
"""


@click.command("predict", cls=GroupedCommand, epilog=EXAMPLES)
@click.argument("path", metavar="MODEL")
@flags(*PREDICT_FLAGS)
@click.option("--explain", is_flag=True, help="Also write each locus's and covariate's part.")
@click.option("--by-id", is_flag=True, help="Match variants by ID, whatever their positions.")
def command(path: str, **keywords: Any) -> None:
    """Score samples with a MODEL from `snpgrove train`.

    Writes PREFIX.TRAIT.predictions.tsv and, with --explain, PREFIX.TRAIT.contributions.tsv.
    """
    require_out(keywords)

    with lasting_imports():
        from snpgrove.workflow.new_samples import predict

    predict(path, **keywords)
