"""What a run found, in plain words, for the report, the terminal and notebooks."""

import textwrap
from dataclasses import dataclass

import pandas as pd

from snpgrove.cohort.filters import advice
from snpgrove.report.evidence import Material
from snpgrove.report.phrases import counted, place
from snpgrove.scan.control_verdict import LAXEST_LIMIT

LOCUS_COLUMNS = ["ID", "#CHROM", "POS", "GENE", "P", "MODE", "FOUND_BY", "INDEPENDENT"]
MOST_LOCI = 5
LINE_WIDTH = 96


@dataclass(frozen=True)
class Notice:
    tone: str  # good, caution or bad
    headline: str
    detail: str


def summary_text(material: Material) -> str:
    paragraphs = [" ".join(findings(material))]
    paragraphs += [
        notice.headline if notice.tone == "good" else f"{notice.headline} {notice.detail}"
        for notice in notices(material)
    ]
    lines = [textwrap.fill(text, LINE_WIDTH, break_on_hyphens=False) for text in paragraphs]
    if not (loci := top_loci(material)).empty:
        lines += ["", loci.to_string(index=False, na_rep="NA", float_format="{:.2g}".format)]
    if unlisted := len(material.loci) - len(loci):
        lines.append(f"and {unlisted:,} more")
    return f"{material.name}\n" + textwrap.indent("\n".join(lines), "  ")


def findings(material: Material) -> list[str]:
    """Sentences on the loci and the interactions."""
    record = material.record
    scope = f"{counted(record['variants_tested'], 'variant')} in {record['samples']:,} samples"
    sentences = _loci_sentences(material, f"among {scope} (P < {record['threshold']:.2g})")
    if not material.has_decoys:
        best = material.variants.loc[material.variants["RANK"].idxmin()]
        sentences.append(
            f"The trees rank {place(best)} first. They have no p-values with these settings, so "
            "P rests on the trend and genotypic tests."
        )
    inflation = (
        f"Genomic inflation (λ) is {record['genomic_inflation']:.2f}; true effects raise it."
    )
    return [*sentences, pairs_sentence(material), inflation]


def _loci_sentences(material: Material, scope: str) -> list[str]:
    loci = material.loci
    if loci.empty:
        best = material.variants.loc[material.variants["P"].idxmin()]
        return [f"No locus is significant {scope}.", f"The nearest miss is {_with_p(best)}."]
    lead, verb = loci.iloc[0], "is" if len(loci) == 1 else "are"
    sentences = [
        f"{counted(len(loci), 'locus', 'loci')} {verb} significant {scope}.",
        f"The strongest is {_with_p(lead)}{_gene(lead)}; its effect looks {lead['MODE']}.",
    ]
    independent = loci[loci["INDEPENDENT"] == "Y"]
    if weak := len(loci) - len(independent):
        sentences.append(f"Given the others, {weak:,} fell just short (INDEPENDENT is N).")
    if missed := (independent["P_TREND"] >= material.record["threshold"]).sum():
        sentences.append(f"The trend test alone would miss {counted(missed, 'lead variant')}.")
    return sentences


def _with_p(variant: pd.Series) -> str:
    return f"{place(variant)} (P = {variant['P']:.2g})"


def _gene(lead: pd.Series) -> str:
    if pd.isna(lead.get("GENE")):
        return ""
    distance = lead["GENE_DISTANCE"]
    return f", {distance:,} bp from {lead['GENE']}" if distance else f", within {lead['GENE']}"


def pairs_sentence(material: Material) -> str:
    pairs = material.pairs
    if material.record["pair_search"] is None:
        return "Interactions were not searched for."
    if pairs.empty:
        search = material.record["pair_search"]
        rest = " Other pairs were not searched; --all-pairs does that." * (not search["exhaustive"])
        return f"No interaction is significant among {search['scope']}.{rest}"
    best, verb = pairs.iloc[0], "is" if len(pairs) == 1 else "are"
    return (
        f"{counted(len(pairs), 'interaction')} {verb} significant, led by "
        f"{best['ID1']} × {best['ID2']} (P_ADJ = {best['P_ADJ']:.2g})."
    )


def notices(material: Material) -> list[Notice]:
    """The negative control's verdict, and any strong hits that the filters skipped."""
    found = [_control_notice(material)]
    if len(hits := material.evidence.filtered_hits):
        best = hits.iloc[0]
        headline = f"The filters skipped {counted(len(hits), 'strongly associated variant')}."
        detail = (
            f"The best is {place(best)} ({best['ERRCODE']}, P_TREND = {best['P_TREND']:.2g}). "
            + advice(best["ERRCODE"])
        )
        found.append(Notice("caution", headline, detail))
    if transform := material.record["suggested_transform"]:
        headline = f"The trait is strongly skewed ({material.record['skewness']:.1f})."
        detail = f"Its p-values allow for that, but --transform {transform} may find more."
        found.append(Notice("caution", headline, detail))
    return found


def _control_notice(material: Material) -> Notice:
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
    remedy = "Try --structure mixed."
    if control["structure"] == "mixed":
        remedy = "Look for batch effects, duplicates or ancestry outliers."
    detail = f"{trait} was inflated where it has no causal variant {figures}. {remedy}"
    return Notice("bad", "The negative control FAILED, so hits may be false.", detail)


def top_loci(material: Material) -> pd.DataFrame:
    """The few rows and columns for a glance."""
    return material.loci.filter(LOCUS_COLUMNS)[:MOST_LOCI]
