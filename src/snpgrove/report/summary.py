"""What a run found, in plain words, for the report, the terminal and notebooks."""

import textwrap

import pandas as pd

from snpgrove.report.evidence import Material
from snpgrove.report.notices import notices
from snpgrove.report.phrases import counted, p_text, place
from snpgrove.report.power import detectable_effect
from snpgrove.scan.variants import SMALLEST_P

LOCUS_COLUMNS = ["ID", "#CHROM", "POS", "GENE", "P", "MODE", "FOUND_BY", "INDEPENDENT"]
MOST_LOCI = 5
LINE_WIDTH = 96
NEGLIGIBLE_SHARE = 0.0005  # it would be printed as 0.0%


def summary_text(material: Material) -> str:
    paragraphs = [" ".join([*findings(material), explained_sentence(material)])]
    paragraphs += [
        notice.headline if notice.tone == "good" else f"{notice.headline} {notice.detail}"
        for notice in notices(material)
    ]
    lines = [textwrap.fill(text, LINE_WIDTH, break_on_hyphens=False) for text in paragraphs]
    if not (loci := top_loci(material)).empty:
        lines += ["", loci.to_string(index=False, na_rep="NA", float_format=_rounded)]
    if unlisted := len(material.loci) - len(loci):
        lines.append(f"and {unlisted:,} more")
    return f"{material.name}\n" + textwrap.indent("\n".join(lines), "  ")


def _rounded(p_value: float) -> str:
    return f"{'<' * int(p_value <= SMALLEST_P)}{p_value:.2g}"


def findings(material: Material) -> list[str]:
    """Sentences on the loci and the interactions."""
    record = material.record
    scope = f"{counted(record['variants_tested'], 'variant')} in {record['samples']:,} samples"
    sentences = _loci_sentences(material, f"among {scope} (P < {record['threshold']:.2g})")
    if not material.has_decoys:
        best = material.variants.loc[material.variants["RANK"].idxmin()]
        sentences.append(f"The trees, which have no p-values here, rank {place(best)} first.")
    inflation = f"Genomic inflation (λ) is {record['genomic_inflation']:.2f}"
    is_signal = record["negative_control"]["passed"] and record["genomic_inflation"] > 1
    inflation += "; true effects raise it." if is_signal else "."
    return [*sentences, pairs_sentence(material), inflation]


def _loci_sentences(material: Material, scope: str) -> list[str]:
    loci = material.loci
    if loci.empty:
        best = material.variants.loc[material.variants["P"].idxmin()]
        miss = f"The nearest miss is {_with_p(best)}."
        return [f"No locus is significant {scope}.", miss, detectable_effect(material)]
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
    return f"{place(variant)} ({p_text(variant['P'])})"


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
        f"{best['ID1']} × {best['ID2']} ({p_text(best['P_ADJ'], 'P_ADJ')})."
    )


def explained_sentence(material: Material) -> str:
    """What the whole-genome model gained; empty if the run had none."""
    if (explained := material.record["explained"]) is None:
        return ""
    parts = explained_parts(material)
    if parts["slopes"] + parts["trees"] < NEGLIGIBLE_SHARE:
        return "Beyond ancestry and relatives, the whole-genome model predicts nothing."
    shares = ", ".join(f"{name} {share:.1%}" for name, share in parts.items())
    return (
        f"In held-out samples, the whole-genome model explains {sum(parts.values()):.1%} of the "
        f"trait's variance beyond ancestry and relatives ({shares}). That makes these "
        f"{material.record['samples']:,} samples worth about {explained['effective_samples']:,}."
    )


def explained_parts(material: Material) -> dict[str, float]:
    explained = material.record["explained"]
    return {name: explained[name] for name in ("covariates", "slopes", "trees") if explained}


def top_loci(material: Material) -> pd.DataFrame:
    """The few rows and columns for a glance."""
    return material.loci.filter(LOCUS_COLUMNS)[:MOST_LOCI]
