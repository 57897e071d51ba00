"""What the demo's results show, set beside its truth."""

import textwrap

import pandas as pd

from snpgrove.prediction.accuracy import ALL
from snpgrove.prediction.learning.cross_validation import OURS
from snpgrove.report.evidence import Material
from snpgrove.report.phrases import counted
from snpgrove.report.summary import LINE_WIDTH, pairs_sentence


def lessons(
    truth: pd.DataFrame,
    uncorrected: Material,
    mixed: Material,
    default: Material,
    accuracy: pd.DataFrame,
) -> str:
    """Each point comes with its measured figures. All p-values face the default run's threshold."""
    planted = truth.drop_duplicates("ROLE").set_index("ROLE")
    names = planted["ID"] + " on chromosome " + planted["CHROM"]

    def verdict(role: str, column: str = "P", run: Material = default) -> str:
        p_value = run.variants.loc[run.variants["ID"] == planted["ID"][role], column].item()
        is_significant = p_value < default.record["threshold"]
        return f"{p_value:.1g} ({'' if is_significant else 'not '}significant)"

    points = [
        f"A false hit from ancestry. {names['ancestry']} has no effect, but the populations "
        f"differ in it and in {default.name}. Its P is {verdict('ancestry', run=uncorrected)} "
        f"without the correction, and {verdict('ancestry')} with it.",
        f"A hidden locus. A plain mixed model gives {names['hidden']} a P of "
        f"{verdict('hidden', run=mixed)}. Once the whole-genome model has subtracted the other "
        f"loci, it has {verdict('hidden')}.",
        f"A credible set. {names['additive']} is causal. "
        + _credible_set(default, planted["ID"]["additive"]),
        f"A recessive locus. For {names['recessive']}, the usual trend test gives "
        f"{verdict('recessive', 'P_TREND')}, but P is {verdict('recessive')}.",
        f"An interaction. {names['modifier']} has a P of {verdict('modifier')} alone, but it "
        f"changes the effect of {names['interacting']}. {pairs_sentence(default)}",
        f"A prediction. {_prediction(accuracy)}",
    ]
    return "\n".join(
        textwrap.fill(point, LINE_WIDTH, initial_indent=f"  {number}. ", subsequent_indent=" " * 5)
        for number, point in enumerate(points, 1)
    )


def _credible_set(material: Material, name: str) -> str:
    variants = material.variants.set_index("ID")
    if (signal := variants["SIGNAL"][name]) == ".":
        return "It is in no credible set, as should happen one time in twenty."
    lead = material.loci.set_index("ID").loc[signal]
    return (
        f"Its locus has {counted(lead['N_VARIANTS'], 'significant variant')}, and the 95% credible "
        f"set narrows them to {lead['CS_SIZE']}. The causal one is in the set, with a PIP of "
        f"{variants['PIP'][name]:.2f}."
    )


def _prediction(accuracy: pd.DataFrame) -> str:
    overall = accuracy[(accuracy["SAMPLES"] == ALL) & (accuracy["MEASURE"] == "R")]
    correlations = overall.set_index("MODEL")["VALUE"]
    return (
        f"In held-out samples, the trained model's correlation with the trait is "
        f"{correlations[OURS]:.2f}, where GBLUP has {correlations['GBLUP']:.2f}."
    )
