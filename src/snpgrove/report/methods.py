"""A methods paragraph, written from the record of what a run did."""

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
    run, trait = material.run_record, material.record
    steps = (_ancestry, _adjustment, _polygenic, _subsets, _trees, _scores, _tests, _follow_up)
    sentences = [sentence for step in steps for sentence in step(run, trait)]
    return " ".join([*_data(material.name, run, trait), *sentences])


def _data(name: str, run: Record, trait: Record) -> Iterator[str]:
    options, cases = run["options"], trait["cases"]
    preset = f" (preset {options['preset']})" if options["preset"] else ""
    groups = f" ({cases:,} cases, {trait['samples'] - cases:,} controls)" if cases else ""
    yield (
        f"The {trait['type']} trait {name} was analysed in {trait['samples']:,} samples{groups} "
        f"with snpgrove {run['versions']['snpgrove']}{preset}."
    )
    if options["mind"] is None:
        yield "Any sample with under half the usual calls, in a pattern of its own, was removed."
    elif options["mind"] < 1:
        yield f"Samples missing more than {_percent(options['mind'])} of calls were removed."
    yield (
        f"We tested {counted(trait['variants_tested'], 'variant')} with a minor allele frequency "
        f"of at least {options['maf']:g} and at most {_percent(options['geno'])} of calls missing; "
        "each was tested among the samples that had a call."
    )
    skipped = trait["variants_skipped"]
    for code, cause in (
        ("LOW_INFO", f"an imputation r² below {options['min_info']:g}"),
        ("HWE", f"a Hardy-Weinberg p below {options['hwe']:g}, given ancestry and inbreeding"),
        ("HET_ARTEFACT", "associations that rested on an excess or lack of heterozygotes"),
    ):
        if code in skipped:
            yield f"We left out {counted(skipped[code], 'variant')} for {cause}."


def _ancestry(run: Record, trait: Record) -> Iterator[str]:
    options, ancestry = run["options"], run["ancestry"]
    if options["remove_outliers"]:
        yield f"We removed {counted(ancestry['outliers'], 'ancestry outlier')}."
    if trait["structure"] == "none":
        yield "No correction was made for population structure."
        return
    axes = "principal components (Price et al. 2006)"
    if trait["structure"] in ("mds", "phylo"):
        axes = f"principal coordinates of {SIMILARITIES[options['similarity']]} similarity"
    rule = "we used"
    if options["pcs"] == "auto":
        tests = f"Tracy-Widom tests of the first {LEADING_AXES} (Patterson et al. 2006)"
        rule = f"{tests}, with a check against axes made by LD, chose"
    yield (
        f"Ancestry was inferred from {ancestry['markers']:,} LD-pruned variants as {axes}, of "
        f"which {rule} {ancestry['axes'] or 'none'}."
    )
    if groups := len(ancestry["covariates"]) - ancestry["axes"]:
        yield {
            "mds": f"The samples formed {groups + 1} k-medoids clusters on these, a number chosen "
            "by the gap statistic (Li and Yu 2008).",
            "phylo": f"A distance tree of the samples gave {counted(groups, 'main bipartition')} "
            "(Li et al. 2010).",
        }[trait["structure"]]


def _adjustment(run: Record, trait: Record) -> Iterator[str]:
    options, ancestry = run["options"], run["ancestry"]
    terms = ["the ancestry axes"] * (trait["fixed_axes"] > 0)
    terms += ["indicators of these groups"] * (len(ancestry["covariates"]) > ancestry["axes"])
    terms += [f"the covariates {', '.join(trait['covariates'])}"] * bool(trait["covariates"])
    if not terms:
        return
    regression = "logistic" if trait["trait_link"] == "logit" else "linear"
    adjusted = f"The trait was adjusted for {listed(terms)} by {regression} regression"
    if options["adjust"] == "trait":
        yield f"{adjusted}; genotypes were adjusted for the tests, but not for the trees."
    elif options["genotype_link"] == "identity":
        yield f"{adjusted}, and each genotype by linear regression (Zhao et al. 2012)."
    else:
        yield (
            f"{adjusted}, and each genotype by {options['genotype_link']} logistic regression for "
            "the trees (Zhao et al. 2012) and by linear regression for the tests."
        )


def _polygenic(run: Record, trait: Record) -> Iterator[str]:
    yield from (item["reason"] for item in trait["choices"] if item["name"] not in AFTER_TESTS)


def _subsets(run: Record, trait: Record) -> Iterator[str]:
    subsets = run["subsets"]
    if run["options"]["subsets"] != "off":
        yield (
            f"Variants were dealt into {counted(subsets['count'], 'subset')} of low LD "
            f"(k = {subsets['k']}, s = {subsets['s']}, b = {subsets['b']}, t = {subsets['t']:.2g}; "
            "Walters et al. 2012), and importance was averaged over the subsets that held each."
        )


def _trees(run: Record, trait: Record) -> Iterator[str]:
    model, subject = trait["model"], "The variants were fitted"
    if trait["decoys"]:
        subject = (
            "Variants whose best additive, dominant, recessive or overdominant coding passed a "
            f"screen (p < {PASSING_SHARE:g}) were fitted in small groups"
        )
    if model["name"] == "gbm":
        yield f"{subject} by gradient boosting (Friedman 2001), with {_boosting(model)}."
    elif model["name"] == "learner":
        yield f"{subject} by the user's own learner, {model['learner']}."
    else:
        yield f"{subject} by random forests (Breiman 2001), with {_forest(model)}."
    if predictors := list(trait["predictor_importances"]):
        yield f"The trees could also split on {listed(predictors)}."


def _boosting(model: Record) -> str:
    trees = counted(model["n_trees"], "tree")
    if model["min_gain"]:
        trees = f"trees added until no split would pass the screen (at most {model['n_trees']:,})"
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
            f"Importances became p-values by comparison with {trait['decoys']:,} decoys: real "
            f"variants shuffled{among}, which went through the same steps. None was allowed "
            "below the p-value of the variant's best coding."
        )
    elif trait["maf_correction"] == "pcv":
        yield (
            "Importances were standardised for allele frequency against pseudocovariates "
            "(Walters et al. 2012)."
        )


def _tests(run: Record, trait: Record) -> Iterator[str]:
    calibration = "" if run["options"]["preset"] else ", with saddlepoint tail probabilities"
    yield (
        "Each variant was also given an additive (Armitage 1955) and a two-degree genotypic "
        f"score test{calibration}."
    )
    yield "The two p-values were combined as a calibrated minimum, P."
    yield from (choice["reason"] for choice in trait["choices"] if choice["name"] in AFTER_TESTS)


def _follow_up(run: Record, trait: Record) -> Iterator[str]:
    if search := trait["pair_search"]:
        yield search["method"]
    if (passed := trait["negative_control"]["passed"]) is not None:
        yield (
            "A negative control, a trait simulated with the cohort's ancestry and relatedness and "
            f"scored away from its causal variants, {'passed' if passed else 'failed'}."
        )


def _percent(share: float) -> str:
    return f"{100 * share:g}%"
