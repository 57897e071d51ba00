import numpy as np
import pandas as pd
import pytest

import snpgrove
from snpgrove.genotypes.source import ArraySource, Genotypes

SAMPLES, VARIANTS = 400, 900


@pytest.fixture(scope="session")
def cohort():
    """Genotypes and a trait. Variant 100 is additive, 101 is its proxy, and 100 × 700 interact.

    Variant 400 has an effect too, but is missing too often to be tested.
    """
    random = np.random.default_rng(1)
    calls = random.binomial(2, random.uniform(0.1, 0.5, (VARIANTS, 1)), (VARIANTS, SAMPLES))
    calls[[100, 400, 700]] = random.binomial(2, 0.5, (3, SAMPLES))
    calls[101, 60:] = calls[100, 60:]
    trait = 1.2 * calls[100] + calls[400] + 1.5 * (calls[100] - 1) * (calls[700] - 1)
    trait += random.standard_normal(SAMPLES)
    calls[400, :100] = -1
    variants = pd.DataFrame(
        {
            "CHROM": np.repeat(["1", "2", "3"], VARIANTS // 3),
            "POS": 20_000 * (1 + np.arange(VARIANTS) % 300),
            "ID": [f"v{number}" for number in range(VARIANTS)],
            "REF": "A",
            "ALT": "G",
        }
    )
    samples = pd.DataFrame({"FID": "0", "IID": np.arange(SAMPLES).astype(str), "SEX": 0})
    return Genotypes(ArraySource(calls.astype(np.int8)), samples, variants), trait


@pytest.fixture(scope="session")
def analyse(cohort):
    """Run on the small cohort's trait, or on other values, and give that trait's result."""

    def run(values=cohort[1], name="yield", genotypes=cohort[0], **keywords):
        keywords = {"geno": 0.2} | keywords
        return snpgrove.run(bfile=genotypes, pheno=pd.DataFrame({name: values}), **keywords)[name]

    return run


@pytest.fixture(scope="session")
def trait(analyse):
    return analyse()
