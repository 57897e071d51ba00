"""Traits of known architecture, on 5,000 simulated unrelated samples and 12,000 variants."""

import numpy as np
import pandas as pd

from snpgrove.execution.runner import Runner
from snpgrove.genotypes.centring import centred
from snpgrove.numerics.arrays import random_stream, standardised
from snpgrove.simulate.cohort_design import CohortDesign, simulate_cohort
from validation.defaults.panels import Panel, effect_code

LOCI, PAIRED_LOCI = 60, 12
LOCI_SHARE, POLYGENIC_SHARE, EXTRA_SHARE = 0.45, 0.1, 0.12
MIXED_EFFECTS = ["recessive"] * 15 + ["dominant"] * 10 + ["overdominant"] * 5 + ["additive"] * 30
FOUR = ("additive", "half not additive", "with pairs", "with curved covariates")


class SimulatedPanel(Panel):
    @property
    def prefix(self):
        prefix = self.setting.output / self.name / self.name
        if not prefix.with_suffix(".bed").exists():
            samples, variants = map(int, self.name.split("x"))
            design = CohortDesign(samples=samples, variants=variants, populations=1)
            simulate_cohort(str(prefix), design, Runner())
        return prefix

    @property
    def table(self):
        """Age and sex."""
        stream, count = random_stream(0, "covariates"), len(self.genotypes.samples)
        return pd.DataFrame(
            {"age": stream.uniform(40, 70, count), "sex": stream.integers(2, size=count)}
        )


def draw_trait(panel, architecture, number):
    """The trait, and the variants at which power is measured."""
    stream = random_stream(number, "architecture", architecture)
    common = np.flatnonzero(panel.minor_frequency >= 0.1)
    small = stream.choice(common, 3000, replace=False)
    polygenic = standardised(stream.standard_normal(len(small)) @ centred(panel.calls[small]))
    noise = stream.standard_normal(len(polygenic))
    if architecture == "polygenic":
        return polygenic + noise, np.sort(small)
    if architecture == "one locus":
        return 0.1 * effect_code(panel.calls[small[0]], "additive") + noise, small[:1]
    causal = stream.choice(common, LOCI, replace=False)
    is_additive = architecture in ("additive", "with curved covariates")
    effects = ["additive"] * LOCI if is_additive else stream.permutation(MIXED_EFFECTS)
    sizes = stream.laplace(size=LOCI)
    codes = [effect_code(panel.calls[v], effect) for v, effect in zip(causal, effects, strict=True)]
    terms = {LOCI_SHARE: standardised(sizes @ np.array(codes)), POLYGENIC_SHARE: polygenic}
    if architecture == "with pairs":
        largest = stream.permutation(causal[np.argsort(-np.abs(sizes))[:PAIRED_LOCI]])
        first, second = np.split(standardised(centred(panel.calls[largest]).T).T, 2)
        terms[EXTRA_SHARE] = standardised((first * second).sum(axis=0))
    if architecture == "with curved covariates":
        age, sex = standardised(panel.table.to_numpy(float)).T
        terms[EXTRA_SHARE] = standardised(standardised(age**2) + age * sex)
    values = sum(np.sqrt(share) * term for share, term in terms.items())
    return values + np.sqrt(1 - sum(terms)) * noise, np.sort(causal)
