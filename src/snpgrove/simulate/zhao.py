"""The case-control designs of Zhao et al. 2012, with SNPs drawn as in Price et al. 2006.

docs/evidence/zhao.md says which settings are the paper's and which are assumptions.
"""

import logging
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from snpgrove.genotypes.source import blocks
from snpgrove.numerics.arrays import Array, Floats, Mask, random_stream
from snpgrove.simulate.output import write_cohort

logger = logging.getLogger(__name__)

FST = 0.01
ANCESTRAL_FREQUENCIES = (0.1, 0.9)
RELATIVE_RISK = 1.5
GROUP_SIZE = 1000  # cases, and controls
STRUCTURE_SNPS = 10_000
KINDS = np.repeat(["random", "differentiated", "causal"], [90, 9, 1])  # of the tested SNPs

TESTED_CHROMOSOME = 22  # the structure SNPs fill the others
SPACING = 100_000

ADMIXED = 4
ANCESTRY_RISK = {"moderate": 2.0, "extreme": 3.0}
# The shares of the cases, then of the controls, that come from each population.
SHARES = {
    (1, "moderate"): ((0.6, 0.4), (0.4, 0.6)),
    (1, "extreme"): ((0.5, 0.5), (0.0, 1.0)),
    (2, "moderate"): ((0.45, 0.35, 0.20), (0.35, 0.20, 0.45)),
    (2, "extreme"): ((0.33, 0.67, 0.0), (0.0, 0.33, 0.67)),
    (3, "moderate"): ((0.3, 0.3, 0.2, 0.2), (0.2, 0.2, 0.3, 0.3)),
    (3, "extreme"): ((0.25, 0.25, 0.5, 0.0), (0.0, 0.5, 0.25, 0.25)),
}
DIFFERENTIATED_FREQUENCIES = {2: (0.8, 0.2), 3: (0.8, 0.8, 0.2), 4: (0.8, 0.8, 0.2, 0.2)}


@dataclass(frozen=True)
class People:
    """The cases, then the controls."""

    ancestry: Floats  # (samples, populations); each row sums to 1
    is_case: Mask


def draw_people(
    scenario: int, level: str, stream: np.random.Generator, group_size: int = GROUP_SIZE
) -> People:
    """Scenarios 1 to 3 have two to four populations; scenario 4 admixes two."""
    if scenario == ADMIXED:
        groups = _admixed_groups(ANCESTRY_RISK[level], group_size, stream)
    else:
        groups = [_discrete_group(shares, group_size) for shares in SHARES[scenario, level]]
    return People(np.concatenate(groups), np.repeat([True, False], group_size))


def random_snps(people: People, count: int, stream: np.random.Generator) -> Array:
    """Calls, as (SNPs, samples), that have drifted apart and have no effect."""
    return _calls(_drifted_frequencies(people, count, stream), stream)


def tested_snps(people: People, stream: np.random.Generator) -> Array:
    """Calls of the SNPs that the forest ranks, in the order of KINDS."""
    frequencies = _drifted_frequencies(people, len(KINDS), stream)
    differentiated = DIFFERENTIATED_FREQUENCIES[people.ancestry.shape[1]]
    frequencies[KINDS == "differentiated"] = people.ancestry @ differentiated
    # A multiplicative risk leaves the cases in Hardy-Weinberg equilibrium, at higher odds.
    causal_in_cases = np.ix_(KINDS == "causal", people.is_case)
    base = frequencies[causal_in_cases]
    frequencies[causal_in_cases] = RELATIVE_RISK * base / (1 - base + RELATIVE_RISK * base)
    return _calls(frequencies, stream)


def write_study(
    prefix: str,
    scenario: int,
    level: str,
    seed: int,
    group_size: int = GROUP_SIZE,
    structure_snps: int = STRUCTURE_SNPS,
) -> None:
    """Write one data set, with its two sets of SNPs in PREFIX.structure.txt and .tested.txt."""
    stream = random_stream(seed, "zhao")
    people = draw_people(scenario, level, stream, group_size)
    tested = tested_snps(people, stream)
    runs = blocks(np.arange(structure_snps), len(people.is_case))
    calls = chain((random_snps(people, len(run), stream) for run in runs), [tested])

    names = [f"person{number + 1}" for number in range(len(people.is_case))]
    samples = pd.DataFrame({"FID": names, "IID": names, "PHENO": people.is_case + 1})
    variants = _variant_table(structure_snps)
    truth = variants[structure_snps:][["CHROM", "POS", "ID"]].rename(columns={"CHROM": "#CHROM"})
    truth = truth.assign(KIND=KINDS, RELATIVE_RISK=np.where(KINDS == "causal", RELATIVE_RISK, 1))
    write_cohort(prefix, samples, variants, calls, samples["PHENO"].to_frame("disease"), truth)
    for name, rows in (("structure", variants[:structure_snps]), ("tested", truth)):
        Path(f"{prefix}.{name}.txt").write_text("".join(rows["ID"] + "\n"), encoding="utf-8")
    logger.info(
        "Simulated scenario %d, %s: %d samples, half of them cases, and %d SNPs, %d to be tested.",
        *(scenario, level, len(samples), len(variants), len(KINDS)),
    )


def _variant_table(structure_snps: int) -> pd.DataFrame:
    spread = 1 + np.arange(structure_snps) * (TESTED_CHROMOSOME - 1) // structure_snps
    table = pd.DataFrame({"CHROM": np.append(spread, np.full(len(KINDS), TESTED_CHROMOSOME))})
    kinds = pd.Series(["structure"] * structure_snps + list(KINDS))
    return table.assign(
        POS=SPACING * (table.groupby("CHROM").cumcount() + 1),
        ID=kinds + (kinds.groupby(kinds).cumcount() + 1).astype(str),
        REF="A",
        ALT="G",
    )


def _discrete_group(shares: tuple[float, ...], size: int) -> Floats:
    counts = np.diff(np.round(np.cumsum(shares) * size), prepend=0).astype(int)
    return np.repeat(np.eye(len(shares)), counts, axis=0)


def _admixed_groups(risk: float, size: int, stream: np.random.Generator) -> list[Floats]:
    """Cases and controls among people of uniform ancestry a, whose risk grows as risk ** a."""
    cases, controls = np.empty(0), np.empty(0)
    while min(len(cases), len(controls)) < size:
        shares = stream.random(size)
        is_case = stream.random(size) < 0.5 * np.log(risk) * risk**shares / (risk - 1)
        cases, controls = np.append(cases, shares[is_case]), np.append(controls, shares[~is_case])
    return [np.column_stack([group[:size], 1 - group[:size]]) for group in (cases, controls)]


def _drifted_frequencies(people: People, count: int, stream: np.random.Generator) -> Floats:
    """Each person's allele frequencies, under the Balding-Nichols model."""
    ancestral = stream.uniform(*ANCESTRAL_FREQUENCIES, (count, 1))
    spread = (1 - FST) / FST
    shape = (count, people.ancestry.shape[1])
    by_population = stream.beta(ancestral * spread, (1 - ancestral) * spread, shape)
    return by_population.astype(np.float32) @ people.ancestry.T.astype(np.float32)


def _calls(frequencies: Floats, stream: np.random.Generator) -> Array:
    draws = stream.random(frequencies.shape, np.float32)
    return (draws < frequencies * (2 - frequencies)).astype(np.int8) + (draws < frequencies**2)
