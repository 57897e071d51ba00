"""What it means that a scan found no locus."""

from collections.abc import Iterator

import numpy as np
from scipy.special import ndtri

from snpgrove.report.evidence import Material
from snpgrove.report.phrases import counted

POWER = 0.8
FREQUENCIES = (0.3, 0.05)  # of a common allele and a rare one
FOLLOW_UP_RATE = 0.1
HERITABLE = 0.1


def detectable_effect(material: Material) -> str:
    """From the scan's own standard errors, which already allow for relatives and covariates."""
    frequency = material.variants["A1_FREQ"].to_numpy()
    error = np.nanmedian(material.variants["SE"].to_numpy() * np.sqrt(frequency * (1 - frequency)))
    z = ndtri(POWER) - ndtri(material.record["threshold"] / 2)
    common, rare = (z * error / np.sqrt(share * (1 - share)) for share in FREQUENCIES)
    if material.record["trait_link"] == "logit":
        common, rare = np.exp(np.minimum([common, rare], 700))
        effect = f"an odds ratio of {common:.3g} for each copy"
    else:
        deviations = common / material.evidence.deviation
        effect = f"an effect of {common:.3g} ({deviations:.2g} standard deviations) for each copy"
    return (
        f"This cohort had {POWER:.0%} power to find {effect} of an allele with a frequency of "
        f"{FREQUENCIES[0]:.0%}, or {rare:.3g} at {FREQUENCIES[1]:.0%}; smaller effects, and "
        "variants that no marker tags, are not ruled out."
    )


def things_to_try(material: Material) -> Iterator[str]:
    record = material.record
    if promising := int((material.variants["Q"] < FOLLOW_UP_RATE).sum()):
        yield f"Follow up the {counted(promising, 'variant')} with Q below {FOLLOW_UP_RATE:g}."
    yield "Add samples: twice as many find effects that are 29% smaller."
    yield "Give --covar whatever else affects the trait, such as sex, age, site or batch."
    if (record["heritability"] or 0) >= HERITABLE:
        yield (
            f"The kinship's share of the variance is estimated at {record['heritability']:.0%}, "
            "which suggests many small effects. snpgrove train may predict the trait from them."
        )
