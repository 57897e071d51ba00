"""The methods section of a manuscript, written from the record of what a run did."""

from collections.abc import Iterator
from typing import Any

from snpgrove.ancestry.inference import LEADING_AXES
from snpgrove.association.screen import PASSING_SHARE
from snpgrove.report.evidence import Material
from snpgrove.report.phrases import counted, listed

Record = dict[str, Any]

SIMILARITIES = {"inner": "inner-product", "match": "genotype-matching", "share": "allele-sharing"}
IMPORTANCES = {
    "gain": "the decrease in impurity",
    "permutation": "out-of-bag permutation importance",
    "permutation-scaled": "out-of-bag permutation importance divided by its standard error",
    "sandri": "the decrease in impurity less that of a permuted copy (Sandri and Zuccolotto 2008)",
    "meng": "LD-aware permutation importance (Meng et al. 2009)",
    "conditional": "conditional permutation importance (Strobl et al. 2008)",
}
AFTER_TESTS = ("threshold", "loci")  # the choices that are told after the tests


def methods(material: Material) -> str:
    """Paragraphs on the data, the null model, the tests and the trees."""
    run, trait = material.run_record, material.record
    tested = material.variants["OBS_CT"][material.variants["P"].notna()]
    has_gaps = bool(tested.min() < trait["samples"])
    failed = int((material.dropped_samples["REASON"] == "--mind").sum())
    paragraphs = [
        [*_samples(material.name, run, trait, failed), *_variants(run, trait, has_gaps)],
        [*_ancestry(run, trait), *_fixed_effects(run, trait), *_random_effects(trait)],
        [*_tests(run, trait), *_follow_up(trait)],
        [*_trees(run, trait), *_subsets(run), *_scores(run, trait)],
    ]
    return "\n\n".join(" ".join(sentences) for sentences in paragraphs)


def _samples(name: str, run: Record, trait: Record, failed: int) -> Iterator[str]:
    options, cases = run["options"], trait["cases"]
    preset = f", under its preset {options['preset']}" if options["preset"] else ""
    groups = f" ({cases:,} cases, {trait['samples'] - cases:,} controls)" if cases else ""
    yield (
        f"The {trait['type']} trait {name} was analysed in {trait['samples']:,} samples{groups} "
        f"with snpgrove {run['versions']['snpgrove']} (the snpgrove developers){preset}."
    )
    if failed and options["mind"] is None:
        yield f"We removed {counted(failed, 'sample')} with under half the median number of calls."
    elif (options["mind"] or 1) < 1:
        yield f"Samples missing more than {_percent(options['mind'])} of calls were removed."
    if options["remove_outliers"]:
        yield f"We removed {counted(run['ancestry']['outliers'], 'ancestry outlier')}."
    if copies := run["repeated_genotypes"]:
        yield (
            f"Samples with the same genotype were merged: {sum(map(len, copies)):,} of them "
            f"became {counted(len(copies), 'line')}."
        )
    if trait["measurements"] > trait["samples"]:
        absorbed = trait["absorbed_covariates"]
        adjusted = f", after adjustment for {listed(absorbed)}" if absorbed else ""
        yield (
            f"The {trait['measurements']:,} measurements were reduced to one value for each "
            f"line{adjusted}."
        )


def _variants(run: Record, trait: Record, has_gaps: bool) -> Iterator[str]:
    options, skipped = run["options"], trait["variants_skipped"]
    called = f" and at most {_percent(options['geno'])} of calls missing"
    called *= has_gaps or "HIGH_MISSING" in skipped
    yield (
        f"We tested {counted(trait['variants_tested'], 'variant')} with a minor allele frequency "
        f"of at least {options['maf']:g}{called}."
    )
    for code, cause in (
        ("LOW_INFO", f"an imputation r² below {options['min_info']:g}"),
        ("HWE", f"a Hardy-Weinberg p below {options['hwe']:g}, given ancestry and inbreeding"),
        ("HET_ARTEFACT", "associations that rested on an excess or lack of heterozygotes"),
    ):
        if code in skipped:
            yield f"We left out {counted(skipped[code], 'variant')} for {cause}."
    if has_gaps:
        yield (
            "Any missing call was set to its expectation under the null model, so that each "
            "variant's test was that of the samples with a call."
        )


def _ancestry(run: Record, trait: Record) -> Iterator[str]:
    options, ancestry = run["options"], run["ancestry"]
    if trait["structure"] == "none":
        yield "No correction was made for population structure."
        return
    axes = "principal components (Price et al. 2006)"
    if trait["structure"] in ("mds", "phylo"):
        axes = f"principal coordinates of {SIMILARITIES[options['similarity']]} similarity"
    yield (
        f"Axes of ancestry were computed as {axes} from {ancestry['markers']:,} variants pruned "
        "for linkage disequilibrium (LD)."
    )
    if options["pcs"] == "auto":
        yield (
            f"We kept {ancestry['axes'] or 'none'} of the first {LEADING_AXES} by Tracy-Widom "
            "tests (Patterson et al. 2006), after ruling out axes that reflected only local LD."
        )
    if ancestry["axes"] and not trait["fixed_axes"]:
        yield "The axes served to measure LD and check genotypes, and were not covariates."
    if groups := len(ancestry["covariates"]) - ancestry["axes"]:
        yield {
            "mds": f"The samples formed {groups + 1} k-medoids clusters on these, a number chosen "
            "by the gap statistic (Li and Yu 2008).",
            "phylo": f"A distance tree of the samples gave {counted(groups, 'main bipartition')} "
            "(Li et al. 2010).",
        }[trait["structure"]]


def _fixed_effects(run: Record, trait: Record) -> Iterator[str]:
    ancestry, axes, covariates = run["ancestry"], trait["fixed_axes"], trait["covariates"]
    terms = [counted(axes, "ancestry axis", "ancestry axes")] * (axes > 0)
    terms += ["the ancestry groups"] * (len(ancestry["covariates"]) > ancestry["axes"])
    if terms := terms + covariates:
        regression = "logistic" if trait["trait_link"] == "logit" else "linear"
        yield f"The trait was adjusted for {listed(terms)} by {regression} regression."
    if factors := list(trait["random_covariates"]):
        yield f"The effects of {listed(factors)} were modelled as random."


def _random_effects(trait: Record) -> Iterator[str]:
    if trait["structure"] == "mixed":
        yield (
            "Ancestry and relatedness were accounted for by a linear mixed model (Yu et al. 2006), "
            "whose kinship matrix was computed from the genotypes without the chromosome or "
            "region under test (Yang et al. 2014)."
        )
    yield from (item["reason"] for item in trait["choices"] if item["name"] not in AFTER_TESTS)


def _tests(run: Record, trait: Record) -> Iterator[str]:
    yield (
        "Each variant was given two score tests: the additive trend test (Armitage 1955), and a "
        "genotypic test, which has two degrees of freedom where all three genotypes occur."
    )
    if not run["options"]["preset"]:
        yield "Their tail probabilities came from a saddlepoint approximation (Dey et al. 2017)."
    yield (
        "The reported p-value, P, is the chance under the null hypothesis that the smaller of "
        "their two p-values would be as small as was observed."
    )
    yield from (choice["reason"] for choice in trait["choices"] if choice["name"] in AFTER_TESTS)
    yield (
        "False discovery rates were computed from P (Benjamini and Hochberg 1995). The genomic "
        f"inflation factor of the trend test was {trait['genomic_inflation']:.2f} (Devlin and "
        "Roeder 1999)."
    )


def _follow_up(trait: Record) -> Iterator[str]:
    if search := trait["pair_search"]:
        yield search["method"]
    if (passed := trait["negative_control"]["passed"]) is not None:
        yield (
            "As a negative control, we simulated a trait with the cohort's ancestry and "
            "relatedness, and tested it away from its causal variants; its statistics were "
            f"{'not ' * passed}inflated."
        )


def _trees(run: Record, trait: Record) -> Iterator[str]:
    model, options = trait["model"], run["options"]
    start = "Separately from these tests, variants were ranked by"
    if model["name"] == "gbm":
        yield f"{start} gradient boosting (Friedman 2001), with {_boosting(model)}."
    elif model["name"] == "learner":
        yield f"{start} the user's own learner, {model['learner']}."
    else:
        yield f"{start} random forests (Breiman 2001), with {_forest(model)}."
    if trait["decoys"]:
        yield (
            "A variant took part if its best additive, dominant, recessive or overdominant coding "
            f"had p < {PASSING_SHARE:g}."
        )
    if trait["structure"] != "none" or trait["covariates"]:
        yield _tree_adjustment(options)
    if predictors := list(trait["predictor_importances"]):
        yield f"The trees could also split on {listed(predictors)}."


def _tree_adjustment(options: Record) -> str:
    if options["adjust"] == "trait":
        return "For this ranking, the trait was adjusted but the genotypes were not."
    link = options["genotype_link"]
    regression = f", the latter by {link} logistic regression" * (link != "identity")
    return (
        f"For this ranking, both the trait and the genotypes were adjusted{regression} "
        "(Zhao et al. 2012)."
    )


def _subsets(run: Record) -> Iterator[str]:
    subsets = run["subsets"]
    if run["options"]["subsets"] != "off":
        yield (
            f"Importance was averaged over {counted(subsets['count'], 'subset')} of variants in "
            f"low LD (Walters et al. 2012), made in {counted(subsets['s'], 'round')}: the variants "
            f"were shuffled in blocks of {subsets['b']} and dealt into "
            f"{counted(subsets['k'], 'subset')}, each of which then took any other variant whose "
            f"correlation with its members was at most {subsets['t']:.2g}."
        )


def _boosting(model: Record) -> str:
    trees = counted(model["n_trees"], "tree")
    if model["min_gain"]:
        trees = "trees added until no useful split was left"
    return (
        f"{model['loss'].capitalize()} loss, shrinkage {model['shrinkage']:g}, a bag fraction of "
        f"{model['bag_fraction']:g}, up to {counted(model['splits'], 'split')} in a tree, up to "
        f"{model['bins']} bins for a variant and {trees}; importance was the sum of split gains"
    )


def _forest(model: Record) -> str:
    mtry = model["mtry"]
    if mtry == "sqrt":
        tried = "the square root of the number of variants"
    else:
        tried = f"{_percent(mtry)} of the variants" if mtry < 1 else counted(int(mtry), "variant")
    least = f", splits that gained at least {model['min_gain']:.1f}" if model["min_gain"] else ""
    return (
        f"{counted(model['n_trees'], 'tree')}, {tried} tried at each node{least} and up to "
        f"{model['bins']} bins for a variant; importance was {IMPORTANCES[model['importance']]}"
    )


def _scores(run: Record, trait: Record) -> Iterator[str]:
    if trait["decoys"]:
        among = " among samples of like ancestry" if run["ancestry"]["axes"] else ""
        yield (
            f"Importances were turned into p-values by comparison with {trait['decoys']:,} real "
            f"variants that were shuffled{among} and then went through the same steps. No such "
            "p-value was allowed to be smaller than that of the variant's best coding."
        )
    elif trait["maf_correction"] == "pcv":
        yield (
            "Importances were standardised for allele frequency against pseudocovariates "
            "(Walters et al. 2012)."
        )


def _percent(share: float) -> str:
    return f"{100 * share:g}%"
