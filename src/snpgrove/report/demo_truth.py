"""What the demo's results show, set beside its truth."""

import textwrap

import pandas as pd

from snpgrove.report.evidence import Material
from snpgrove.report.summary import LINE_WIDTH, pairs_sentence


def lessons(truth: pd.DataFrame, uncorrected: Material, corrected: Material) -> str:
    """Each point comes with its measured p-values, and with whether they are significant."""
    planted = truth.set_index("ROLE")
    names = planted["ID"] + " on chromosome " + planted["CHROM"]

    def verdict(role: str, column: str = "P", run: Material = corrected) -> str:
        p_value = run.variants.loc[run.variants["ID"] == planted["ID"][role], column].item()
        return f"{p_value:.1g} ({'' if p_value < run.record['threshold'] else 'not '}significant)"

    points = [
        f"A false hit from ancestry. {names['ancestry']} has no effect, but the populations "
        f"differ in it and in {corrected.name}. Its P is {verdict('ancestry', run=uncorrected)} "
        f"without the correction, and {verdict('ancestry')} with it.",
        f"A recessive locus. For {names['recessive']}, the usual trend test gives "
        f"{verdict('recessive', 'P_TREND')}, and the trees give {verdict('recessive', 'P_TREES')}.",
        f"An interaction. {names['modifier']} has a P of {verdict('modifier')} alone, but it "
        f"changes the effect of {names['interacting']}. {pairs_sentence(corrected)}",
    ]
    return "\n".join(
        textwrap.fill(point, LINE_WIDTH, initial_indent=f"  {number}. ", subsequent_indent=" " * 5)
        for number, point in enumerate(points, 1)
    )
