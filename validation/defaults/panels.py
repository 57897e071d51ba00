"""The public cohorts as the experiments use them, and saved batches of replicates."""

from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pandas as pd

import snpgrove
from snpgrove.cohort.assemble import load_cohort
from snpgrove.execution.runner import Runner
from snpgrove.genotypes.centring import centred
from snpgrove.numerics.arrays import evenly_spaced, standardised
from snpgrove.option_checks import check_options
from validation.store import saved


@dataclass(frozen=True)
class Setting:
    data: Path
    output: Path
    share: float  # of each experiment's replicates
    threads: int

    def batches(self, name, count, compute):
        """compute(batch) for each batch, joined. A batch that is already saved is not repeated."""
        numbers = range(max(1, round(count * self.share)))
        tables = (saved(self.output / f"{name}-{n}.tsv", partial(compute, n)) for n in numbers)
        return pd.concat(tables, ignore_index=True)


@dataclass
class Panel:
    setting: Setting
    name: str

    @property
    def prefix(self):
        return self.setting.data / "cohorts" / self.name / self.name

    @cached_property
    def genotypes(self):
        options = check_options(bfile=self.prefix)
        return load_cohort(options, self.setting.output, Runner(), with_traits=False)

    @cached_property
    def table(self):
        """The cohort's own traits and labels, in the genotypes' order."""
        table = pd.read_csv(self.prefix.with_name("pheno.tsv"), sep="\t", dtype={"IID": str})
        return table.set_index("IID").loc[self.genotypes.samples["IID"]]

    @cached_property
    def calls(self):
        source = self.genotypes.source
        return source.read(np.arange(source.n_variants))

    @cached_property
    def minor_frequency(self):
        frequency = (
            np.maximum(self.calls, 0).sum(axis=1) / np.maximum((self.calls >= 0).sum(axis=1), 1) / 2
        )
        return np.minimum(frequency, 1 - frequency)

    @property
    def is_odd(self):
        return pd.to_numeric(self.genotypes.variants["CHROM"], errors="coerce").to_numpy() % 2 == 1

    def ids(self, variants):
        return self.genotypes.variants["ID"].iloc[variants].tolist()

    def spread(self, count, among=True):
        """Evenly spaced variants that pass the default frequency filter."""
        return evenly_spaced(np.flatnonzero(among & (self.minor_frequency >= 0.01)), count)

    def population_values(self, stream):
        """One standard normal draw for each population, given to its members."""
        codes = pd.factorize(
            self.table.filter(["pop", "subpop"]).iloc[:, 0], use_na_sentinel=False
        )[0]
        return stream.standard_normal(codes.max() + 1)[codes]

    def polygenic(self, stream):
        """Variance 1, from small effects of 2,000 variants on the odd chromosomes."""
        causal = stream.permutation(self.spread(10**9, self.is_odd))[:2000]
        return standardised(stream.standard_normal(len(causal)) @ centred(self.calls[causal]))

    def run(self, traits=None, **options):
        """The default run, less the interaction stage, on a list of traits or the cohort's own."""
        pheno = {"pheno": self.prefix.with_name("pheno.tsv")}
        options |= pheno if traits is None else self.phenotypes(traits)
        return snpgrove.run(bfile=self.prefix, pairs=False, threads=self.setting.threads, **options)

    def phenotypes(self, traits):
        """The options that give a list of traits to a run."""
        table = pd.DataFrame({f"trait{number}": values for number, values in enumerate(traits)})
        identities = self.genotypes.samples[["FID", "IID"]]
        return {"pheno": identities.join(table), "pheno_name": list(table)}


def effect_code(calls, effect):
    """Variance 1. A recessive effect needs two copies of the minor allele."""
    calls = np.where(calls < 0, np.rint(calls[calls >= 0].mean()), calls)
    minor = calls if calls.mean() <= 1 else 2 - calls
    codes = {"additive": minor, "recessive": minor == 2, "overdominant": minor == 1}
    codes["dominant"] = minor > 0
    return standardised(codes[effect].astype(float))
