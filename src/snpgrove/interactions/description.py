"""The search for pairs in words, for the log, the summary and the methods paragraph."""

from typing import Any


def scope(search: dict[str, Any]) -> str:
    """A phrase that can follow "among", from the search's record."""
    if search["exhaustive"]:
        covariates = ", and each covariate with every variant" * bool(search["covariates"])
        return f"all pairs of variants{covariates}"
    best = f"the pairs of the {search['shortlist']:,} best variants"
    counts = {"signal": search["leads"], "covariate": len(search["covariates"])}
    anchors = [f"{count:,} {noun}{'s' * (count > 1)}" for noun, count in counts.items() if count]
    return f"{best}, and {' and '.join(anchors)} with every variant" if anchors else best


def method(search: dict[str, Any], *, binary: bool) -> str:
    sentences = [f"Interactions were sought among {scope(search)}."]
    if search["exhaustive"]:
        sentences.append(
            f"All pairs were screened on {search['representatives']:,} variants thinned by LD, and "
            "the best were refined among their neighbours."
        )
    scales = (
        "both for risk and for log odds"
        if binary
        else "both on the trait's own scale and under the link on which main effects added best"
    )
    return " ".join(
        [
            *sentences,
            "Candidate pairs were given a robust score test beyond the effects of the whole-genome "
            f"model, the signals and both partners, and had to be significant {scales}.",
            "The error rate was split between the pairs of the best variants and the wider "
            "searches, which favoured common variants, and each share was divided by its effective "
            f"number of tests ({search['tests']:,} in all).",
        ]
    )
