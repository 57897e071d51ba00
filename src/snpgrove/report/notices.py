"""What a reader must know before trusting the results."""

from collections.abc import Iterator
from dataclasses import dataclass

from snpgrove.cohort.filters import advice
from snpgrove.report.evidence import Material
from snpgrove.report.html_tables import skip_reason
from snpgrove.report.phrases import counted, p_text, place
from snpgrove.scan.control_verdict import LAXEST_LIMIT


@dataclass(frozen=True)
class Notice:
    tone: str  # good, caution or bad
    headline: str
    detail: str


def notices(material: Material) -> Iterator[Notice]:
    yield _control(material)
    if len(hits := material.evidence.filtered_hits):
        best = hits.iloc[0]
        headline = f"The filters skipped {counted(len(hits), 'strongly associated variant')}."
        detail = (
            f"The best is {place(best)} ({p_text(best['P_TREND'], 'P_TREND')}). "
            f"{skip_reason(material, best['ERRCODE'])}. {advice(best['ERRCODE'])}"
        )
        yield Notice("caution", headline, detail)
    if transform := material.record["suggested_transform"]:
        headline = f"The trait is strongly skewed ({material.record['skewness']:.1f})."
        detail = f"Its p-values allow for that, but --transform {transform} may find more."
        yield Notice("caution", headline, detail)
    if copies := material.run_record["repeated_genotypes"]:
        headline = f"{sum(map(len, copies)):,} samples share their genotype with another."
        detail = (
            f"They count as {counted(len(copies), 'line')} measured several times. If you did not "
            "expect clones, twins or duplicates, check for a mix-up."
        )
        yield Notice("caution", headline, detail)


def _control(material: Material) -> Notice:
    control = material.record["negative_control"]
    if control["passed"] is None:
        detail = "There are too few variants for it, so the correction for structure is unchecked."
        return Notice("caution", "The negative control was not run.", detail)
    figures = f"(mean χ² {control['mean_chi_square']:.2f}, limit {control['limit']:.2f})"
    trait = "A simulated trait that follows this cohort's ancestry and relatedness"
    if control["passed"]:
        detail = f"{trait} kept within its limit where it has no causal variant {figures}."
        if control["limit"] > LAXEST_LIMIT:
            detail += " With so much LD, it can detect only strong inflation."
        return Notice("good", "The negative control passed.", detail)
    detail = f"{trait} was inflated where it has no causal variant {figures}."
    headline = "The negative control FAILED, so hits may be false."
    return Notice("bad", headline, f"The likely cause is {_likely_cause(material)} {detail}")


def _likely_cause(material: Material) -> str:
    """With its remedy. The run's own settings are suspected before its data."""
    options, structure = material.run_record["options"], material.record["structure"]
    outliers = material.run_record["ancestry"]["outliers"]
    if structure == "none":
        return "ancestry, which this run did not correct for. Try --structure mixed."
    if structure != "mixed":
        return "relatedness, which axes of ancestry cannot remove. Try --structure mixed."
    if not options["merge_copies"]:
        return "repeated genotypes, which this run did not merge. Leave out --no-merge-copies."
    if outliers and not options["remove_outliers"]:
        return f"the cohort's {counted(outliers, 'ancestry outlier')}. Try --remove-outliers."
    return "a genotyping batch. Give the batch with --covar, or filter with a lower --geno."
