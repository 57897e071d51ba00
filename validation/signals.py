"""python -m validation.signals [--only NAME ...]: signals and credible sets on real LD.

It needs Rscript with susieR and qtl.
"""

import subprocess
import tempfile
import zlib
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import norm

from snpgrove.ancestry.adjustment import Adjustment
from snpgrove.association.measure import Measures, measure
from snpgrove.association.threshold import effective_tests
from snpgrove.cohort.assemble import load_cohort
from snpgrove.execution.runner import Runner
from snpgrove.genotypes.centring import centred
from snpgrove.numerics.arrays import evenly_spaced, standardised
from snpgrove.option_checks import check_options
from snpgrove.scan.plan import plan_regions
from snpgrove.signals.analysis import find_signals, map_loci
from snpgrove.workflow.pipeline import null_models, prepare_study
from validation.defaults.command import run_experiments
from validation.defaults.panels import effect_code
from validation.store import saved

SEED = 2
RUNNER = Runner()
REGION, CORE = 400, 100  # variants given to susieR, and those among which causal ones are drawn
CENTIMORGANS_PER_BASE = 5e-7  # in mice


@dataclass
class Stage:
    """A cohort whose null models and score tests are made without the rest of a run."""

    data: Path
    name: str
    regions: int = 1  # in one trait, each on a chromosome of its own
    step: int = 1  # one marker in this many is genotyped, beside any causal one
    samples: int | None = None  # only the first so many

    @cached_property
    def options(self):
        folder = self.data / "cohorts" / self.name
        table = pd.read_table(folder / "pheno.tsv", dtype={"FID": str, "IID": str})[: self.samples]
        noise = np.random.default_rng(0).normal(size=len(table))
        pheno = table[["FID", "IID"]].assign(y=noise)
        # The dense regions are too few to show ancestry, so it comes from the whole genome.
        covar = folder / "pcs.tsv" if self.name == "kg2504_hipster" else None
        keywords = {"pheno": pheno, "keep": pheno[["FID", "IID"]], "covar": covar}
        return check_options(bfile=folder / self.name, subsets="off", **keywords)

    @cached_property
    def study(self):
        return prepare_study(load_cohort(self.options, Path(), RUNNER), self.options, RUNNER)

    @property
    def cohort(self):
        return self.study.cohort

    @cached_property
    def calls(self):
        return self.cohort.source.read(np.arange(self.cohort.source.n_variants))

    @cached_property
    def positions(self):
        return self.cohort.variants["POS"].to_numpy()

    @cached_property
    def is_causable(self):
        is_called = self.calls >= 0
        frequency = np.sum(self.calls, axis=1, where=is_called) / (2 * is_called.sum(axis=1) + 1e-9)
        return (np.abs(frequency - 0.5) <= 0.45) & (is_called.mean(axis=1) >= 0.95)

    @cached_property
    def threshold(self):
        null = next(null_models(self.study))
        numbers, measures = self.scan(null, np.arange(0, len(self.calls), self.step))
        return 0.05 / effective_tests(null, numbers, measures.has_dominance, 0.05, RUNNER)

    def nulls(self, traits):
        """A trait may lack some samples."""
        model, made = self.cohort.traits[0], []
        for values in traits:
            own = np.flatnonzero(~np.isnan(values))
            changes = {name: getattr(model, name)[own] for name in PER_SAMPLE}
            made.append(replace(model, name=str(len(made)), values=values[own], **changes))
        found = null_models(replace(self.study, cohort=replace(self.cohort, traits=made)))
        return sorted(found, key=lambda null: int(null.trait.name))

    def scan(self, null, variants):
        """The usable variants, and their measures."""
        pieces = []
        for region in plan_regions(null.design, variants):
            model = null.local(region.group)
            pieces += [measure(model.source.read, region.variants, model, self.options, tests=True)]
        measures = Measures.joined(pieces)
        return variants[measures.error == 0], measures.take(measures.error == 0)

    def signals(self, null, numbers, measures, threshold=None):
        locus_map = map_loci(self.cohort, null, numbers)
        return find_signals(null, measures, locus_map, threshold or self.threshold, RUNNER)

    def draw_regions(self, stream, count):
        """Each region's variants, on `count` autosomes."""
        chromosomes = self.cohort.chromosomes
        sizes = np.bincount(chromosomes, ~self.cohort.sex_linked)
        for chromosome in stream.choice(np.flatnonzero(sizes >= REGION), count, replace=False):
            own = np.flatnonzero(chromosomes == chromosome)
            yield own[stream.integers(len(own) - REGION + 1) :][:REGION]

    def draw_causal(self, stream, region, count):
        """Common variants of the region's core, no two with r² above 0.5."""
        core = region[(REGION - CORE) // 2 :][:CORE]
        core = core[self.is_causable[core] & ((core % self.step > 0) | (self.step == 1))]
        chosen = []
        for variant in stream.permutation(core):
            links = np.atleast_2d(np.corrcoef(centred(self.calls[[variant, *chosen]])))[0, 1:]
            chosen += [variant] * bool(len(chosen) < count and (links**2 <= 0.5).all())
        return chosen

    def effect(self, stream, variant, chi_squares, mode="additive"):
        """Of a size that would give a chi-square in this range, against noise of variance 1."""
        size = np.sqrt(stream.uniform(*chi_squares) / self.calls.shape[1])
        return stream.choice([-1, 1]) * size * effect_code(self.calls[variant], mode)

    def noise(self, stream, polygenic):
        """Of variance 1. The polygenic share lies on every chromosome."""
        causal = stream.choice(np.flatnonzero(self.is_causable), 2000 * (polygenic > 0))
        genetic = standardised(stream.normal(size=len(causal)) @ centred(self.calls[causal]))
        return polygenic**0.5 * genetic + (1 - polygenic) ** 0.5 * stream.normal(size=len(genetic))

    def genotyped(self, regions, causal):
        """The variants of the regions' chromosomes."""
        chromosomes = self.cohort.chromosomes
        own = np.flatnonzero(np.isin(chromosomes, [chromosomes[region[0]] for region in regions]))
        return np.union1d(own[own % self.step == 0], causal).astype(np.int64)

    def beside(self, signals, variant):
        chromosomes = self.cohort.chromosomes
        return [s for s in signals if chromosomes[s.lead.variant] == chromosomes[variant]]


PER_SAMPLE = ("samples", "covariates", "predictors", "weights")
STAGES = {
    "1000 Genomes": ("kg2504_hipster", 2),
    "mice": ("mouse_hs1940", 6),
    "rice": ("rice44k", 2),
    "yeast": ("yeast_bloom2015", 5, 1, 1000),
    "F2": ("mouse_gough_f2", 6, 4),
}


def _stream(*labels):
    return np.random.default_rng([SEED, zlib.crc32(repr(labels).encode())])


def _peer(name, jobs, write):
    """What the R script finds for a table of jobs, whose inputs `write` puts in a folder."""
    with tempfile.TemporaryDirectory() as folder:
        pd.DataFrame(jobs).to_csv(Path(folder, "jobs.tsv"), sep="\t", index=False)
        write(Path(folder))
        script = Path(__file__).with_name("signals_peers.R")
        subprocess.run(["Rscript", script, name, folder], check=True, capture_output=True)
        return pd.read_table(Path(folder, "found.tsv"))


def _susie_sets(stage, problems):
    """For (variants, trait) pairs, both adjusted for the covariates or else ten components."""
    covariates = stage.cohort.traits[0].covariates
    if not covariates.size:
        markers = centred(stage.calls[evenly_spaced(stage.study.markers.variants, 3000)])
        covariates = np.linalg.eigh(markers.T @ markers)[1][:, -10:].astype(float)
    adjustment = Adjustment.for_covariates(covariates)

    def write(folder):
        for job, (variants, values) in enumerate(problems):
            rows = adjustment.residuals(np.vstack([values, centred(stage.calls[variants])]))
            (rows @ rows.T).tofile(folder / f"{job}.bin")

    jobs = [{"variants": len(variants), "samples": len(values)} for variants, values in problems]
    found = _peer("susie", jobs, write)
    return [
        [variants[rows["member"]] for _, rows in found[found["job"] == job].groupby("set")]
        for job, (variants, _) in enumerate(problems)
    ]


# For each design: the cohorts, the traits in each, the modes, and the polygenic share.
SET_DESIGNS = {
    "additive": ({"1000 Genomes": 30, "mice": 10, "rice": 25, "yeast": 8}, ["additive"], 0),
    "not additive": ({"1000 Genomes": 10, "mice": 4}, ["recessive", "overdominant"], 0),
    "polygenic": ({"mice": 10, "rice": 15}, ["additive"], 0.4),
}


def _set_rows(stage, design, count):
    """A row for each region and method. susieR's trait is spared the other regions' effects."""
    (_, modes, polygenic), stream = SET_DESIGNS[design], _stream(stage.name, design)
    plans, traits = [], []
    for _ in range(count):
        regions, noise = (
            list(stage.draw_regions(stream, stage.regions)),
            stage.noise(stream, polygenic),
        )
        causal = [stage.draw_causal(stream, region, stream.integers(1, 4)) for region in regions]
        effects = [
            sum(stage.effect(stream, at, (30, 100), stream.choice(modes)) for at in own)
            for own in causal
        ]
        plans.append((regions, causal, [noise + effect for effect in effects]))
        traits.append(noise + sum(effects))
    found, problems = [], []
    for null, (regions, causal, alone) in zip(stage.nulls(traits), plans, strict=True):
        numbers, measures = stage.scan(null, np.sort(np.concatenate(regions)))
        signals = stage.signals(null, numbers, measures)
        for region, own, values in zip(regions, causal, alone, strict=True):
            found.append(
                (own, [signal.credible_set for signal in stage.beside(signals, region[0])])
            )
            problems.append((np.intersect1d(region, numbers), values))
    rows = []
    for job, ((causal, ours), theirs) in enumerate(
        zip(found, _susie_sets(stage, problems), strict=True)
    ):
        for method, sets in {"snpgrove": ours, "susieR": theirs}.items():
            rows += [(job, method, -1, len(s), np.isin(causal, s).any()) for s in sets]
            for variant in causal:
                size = min((len(s) for s in sets if variant in s), default=np.nan)
                rows.append((job, method, variant, size, size > 0))
    return pd.DataFrame(rows, columns=["region", "method", "causal", "size", "holds"])


def credible_sets(setting):
    """Sizes are means over the causal variants that both methods found."""
    lines = []
    for cohort in STAGES:
        stage = Stage(setting.data, *STAGES[cohort])
        for design, (counts, _, _) in SET_DESIGNS.items():
            if cohort in counts:
                compute = partial(_set_rows, stage, design, round(counts[cohort] * setting.share))
                rows = saved(setting.output / f"sets-{stage.name}-{design}.tsv", compute)
                sets, causal = rows[rows["causal"] < 0], rows[rows["causal"] >= 0]
                sizes = causal.pivot(index=["region", "causal"], columns="method", values="size")
                for method in sizes:
                    holds = sets.loc[sets["method"] == method, "holds"]
                    found, size = sizes[method].count(), sizes.dropna()[method].mean()
                    lines.append(
                        (cohort, design, method, len(sizes), found, len(holds), holds.mean(), size)
                    )
    columns = ["cohort", "design", "method", "causal", "found", "sets", "coverage", "size"]
    return pd.DataFrame(lines, columns=columns)


def _single_rows(stage, count):
    """One locus on each of some chromosomes, analysed with its causal variant and without."""
    stream, plans, traits = _stream(stage.name, "single"), [], []
    for _ in range(count):
        regions = list(stage.draw_regions(stream, stage.regions))
        causal = [at for region in regions for at in stage.draw_causal(stream, region, 1)]
        effects, noise = (
            [stage.effect(stream, at, (50, 250)) for at in causal],
            stage.noise(stream, 0),
        )
        plans.append((regions, causal, [noise + effect for effect in effects]))
        traits.append(noise + sum(effects))
    rows = []
    for null, (regions, causal, _) in zip(stage.nulls(traits), plans, strict=True):
        numbers, measures = stage.scan(null, stage.genotyped(regions, causal))
        for design, kept in {"typed": numbers >= 0, "untyped": ~np.isin(numbers, causal)}.items():
            signals = stage.signals(null, numbers[kept], measures.take(kept))
            for variant in causal:
                own = stage.beside(signals, variant)
                ends = own[0].bounds if own else [np.nan] * 2
                rows.append((design, len(own), stage.positions[variant], *ends))
    if stage.step > 1:
        loci = [pair for _, causal, alone in plans for pair in zip(causal, alone, strict=True)]
        rows += _qtl_rows(stage, loci)
    return pd.DataFrame(rows, columns=["design", "rows", "position", "start", "end"])


def _qtl_rows(stage, loci):
    """R/qtl's 95% Bayes interval from Haley-Knott regression, widened to the flanking markers."""
    chromosomes = stage.cohort.chromosomes + 1
    typed = np.arange(0, len(stage.calls), stage.step)
    head = pd.DataFrame(
        [chromosomes[typed], stage.positions[typed] * CENTIMORGANS_PER_BASE], dtype=object
    )
    calls = pd.DataFrame(stage.calls[typed].T).astype(str).replace("-1", "-")
    markers = pd.concat([head.map("{:g}".format), calls], ignore_index=True).add_prefix("m")
    traits = (
        pd.DataFrame([values for _, values in loci]).T.add_prefix("y").set_axis(markers.index[2:])
    )
    cross = traits.reindex(markers.index).join(markers)
    jobs = {"chromosome": [chromosomes[variant] for variant, _ in loci]}
    found = _peer("qtl", jobs, lambda folder: cross.to_csv(folder / "cross.csv", index=False))
    ends = found[["start", "end"]].to_numpy() / CENTIMORGANS_PER_BASE
    return [
        ("untyped, R/qtl", 1, stage.positions[at], *own)
        for (at, _), own in zip(loci, ends, strict=True)
    ]


def single_loci(setting):
    """Rows are counted on the locus's chromosome. `holds` is for the first row's interval."""
    lines = []
    for cohort, count in {"mice": 15, "rice": 45, "F2": 12}.items():
        stage = Stage(setting.data, *STAGES[cohort])
        compute = partial(_single_rows, stage, round(count * setting.share))
        table = saved(setting.output / f"single-{stage.name}.tsv", compute)
        for design, rows in table.groupby("design"):
            counts = np.bincount(np.minimum(rows["rows"], 2), minlength=3).tolist()
            found = rows.dropna()
            holds = found["position"].between(found["start"], found["end"]).mean()
            lines.append(
                (cohort, design, *counts, holds, np.median(found["end"] - found["start"]) / 1e6)
            )
    columns = ["cohort", "design", "no row", "one row", "more", "holds", "median Mb"]
    return pd.DataFrame(lines, columns=columns)


def _yeast_rows(stage, values, is_first):
    """Signals in all segregants; and those of one half, with their joint z in the other."""
    traits = [values] if is_first is None else [values, np.where(is_first, values, np.nan)]
    rows = []
    for part, null in zip(("all", "half"), stage.nulls(traits), strict=False):
        numbers, measures = stage.scan(null, np.arange(len(stage.calls)))
        tests = effective_tests(null, numbers, measures.has_dominance, 0.05, RUNNER)
        signals = stage.signals(null, numbers, measures, 0.05 / tests)
        signals = [signal for signal in signals if signal.log_p_joint < np.log(0.05 / tests)]
        z = np.full(len(signals), np.nan)
        if part == "half":
            z = _joint_z(
                stage.calls[[s.lead.variant for s in signals]], np.where(is_first, np.nan, values)
            )
        for signal, deviate in zip(signals, z, strict=True):
            # Bonferroni's threshold on single variants would not have given it a row of its own.
            is_added = max(signal.log_p, signal.log_p_joint) >= np.log(0.05 / len(numbers))
            rows.append((part, tests, is_added, deviate * np.sign(signal.beta)))
    return pd.DataFrame(rows, columns=["part", "tests", "added", "z"])


def _joint_z(calls, values):
    is_known = ~np.isnan(values)
    design, trait = centred(calls[:, is_known]).T.astype(float), standardised(values[is_known])
    slopes, (left,), _, _ = np.linalg.lstsq(design, trait)
    variances = np.diag(np.linalg.inv(design.T @ design)) * left / (len(trait) - len(slopes) - 1)
    return slopes / np.sqrt(variances)


def yeast(setting):
    """The last ten traits were not used while the method was made."""
    stage = Stage(setting.data, "yeast_bloom2015")
    table = pd.read_table(setting.data / "cohorts" / stage.name / "pheno.tsv", dtype={"IID": str})
    table = table.set_index("IID").loc[stage.cohort.samples["IID"]].drop(columns="FID")
    is_first, pieces = _stream("halves").random(len(table)) < 0.5, []
    for place, name in enumerate(table.columns[: round(20 * setting.share)]):
        compute = partial(
            _yeast_rows, stage, table[name].to_numpy(), is_first if place >= 10 else None
        )
        pieces.append(saved(setting.output / f"yeast-{name}.tsv", compute).assign(last=place >= 10))
    rows = pd.concat(pieces)
    whole, half = rows[rows["part"] == "all"], rows[rows["part"] == "half"]
    added = half.loc[half["added"], "z"]
    figures = {
        "effective tests": round(whole["tests"].median()),
        "signals": len(whole),
        "in the last ten traits": whole["last"].sum(),
        "in one half, last ten traits": len(half),
        "of those, added": len(added),
        "added, with the same sign in the other half": (added > 0).sum(),
        "added, and with one-sided p below 0.05 there": (added > norm.isf(0.05)).sum(),
    }
    return pd.DataFrame(figures.items(), columns=["figure", "value"])


EXPERIMENTS = {"sets": credible_sets, "single": single_loci, "yeast": yeast}

if __name__ == "__main__":
    run_experiments(EXPERIMENTS, "signals", __doc__)
