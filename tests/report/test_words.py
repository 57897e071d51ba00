import json
import re
import shlex
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from snpgrove.cohort.filters import ERRCODES
from snpgrove.commands.run_command import command
from snpgrove.option_checks import check_options
from snpgrove.report.citations import REFERENCES, cited_in
from snpgrove.report.command import repeat_command
from snpgrove.report.html_tables import sample_ledger, variant_ledger
from snpgrove.report.methods import IMPORTANCES


def said(trait):
    return " ".join(repr(trait).split())


def test_the_summary_names_the_locus_the_pair_and_the_skipped_hit(trait):
    assert "1 locus is significant among 899 variants in 400 samples" in said(trait)
    assert "The strongest is v100 at 1:2,020,000" in said(trait)
    assert "1 interaction is significant, led by v100 × v700" in said(trait)
    assert "The negative control passed." in said(trait)
    assert "skipped 1 strongly associated variant. The best is v400" in said(trait)


def test_the_summary_of_a_null_trait(analyse, tmp_path):
    trait = analyse(np.random.default_rng(0).standard_normal(400), chr=1, pairs=False)
    assert "No locus is significant" in said(trait)
    assert "Interactions were not searched for." in said(trait)
    trait.write_report(tmp_path / "page.html")
    assert "What to try" in (tmp_path / "page.html").read_text(encoding="utf-8")
    # The stated effect has the stated power, by the textbook's formula for a regression.
    effect = float(re.search(r"80% power to find an effect of ([\d.]+)", said(trait))[1])
    centre = 400 * 2 * 0.3 * 0.7 * effect**2 / trait.evidence.deviation**2
    power = stats.ncx2.sf(stats.chi2.isf(trait.record["threshold"], 1), 1, centre)
    assert power == pytest.approx(0.8, abs=0.04)


def test_the_summary_says_what_the_whole_genome_model_explains(trait):
    explained = trait.record["explained"]
    assert f"slopes {explained['slopes']:.1%}, trees {explained['trees']:.1%})" in said(trait)
    assert f"400 samples worth about {explained['effective_samples']:,}." in said(trait)


def test_the_smallest_p_value_reads_as_a_bound(trait):
    assert "(P < 1e-300)" in said(replace(trait, loci=trait.loci.assign(P=1e-300)))


@pytest.mark.parametrize("code", ERRCODES[1:])
def test_a_skipped_hit_is_explained_in_words(trait, code):
    hits = trait.evidence.filtered_hits.assign(ERRCODE=code)
    text = said(replace(trait, evidence=replace(trait.evidence, filtered_hits=hits)))
    assert re.search(rf"\)\. [A-Z][^{{}}]+ \({code}\)\.", text)


@pytest.mark.parametrize(
    ("structure", "outliers", "cause"),
    [
        ("none", 0, "ancestry, which"),
        ("pca", 0, "relatedness, which"),
        ("mixed", 3, "3 ancestry outliers"),
        ("mixed", 0, "a genotyping batch"),
    ],
)
def test_a_failed_control_and_its_cause_come_first(trait, tmp_path, structure, outliers, cause):
    control = trait.record["negative_control"] | {"passed": False}
    record = trait.record | {"negative_control": control, "structure": structure}
    run = trait.run_record | {"ancestry": trait.run_record["ancestry"] | {"outliers": outliers}}
    failed = replace(trait, record=record, run_record=run)
    failed.write_report(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert page.index("control FAILED") < page.index(cause) < page.index("1 locus is")
    assert "control FAILED" in said(failed)
    assert "its statistics were inflated" in failed.methods()


def test_missing_calls_are_described_only_if_there_are_some(trait):
    assert "missing call" not in trait.methods()
    gappy = replace(trait, variants=trait.variants.assign(OBS_CT=399))
    assert "Any missing call was set" in gappy.methods()


def test_the_ledgers_add_up(analyse, cohort):
    values = np.where(np.arange(400) < 10, np.nan, cohort[1])
    material = analyse(values, remove=["398", "399"], chr="1,2", maf=0.15, pairs=False).material
    assert list(sample_ledger(material).values()) == [400, 10, 2, 388]
    read, *rest = variant_ledger(material).values()
    assert (read, rest[0], len(rest), sum(rest)) == (900, 300, 4, 900)


@pytest.mark.parametrize(
    ("keywords", "present", "absent"),
    [
        (
            {},
            ["Tracy-Widom", "had p < 0.03", "Yu et al. 2006", "whole-genome model", "snpgrove dev"],
            ["random forests", "pseudocovariates", "preset", "trait was adjusted for"],
        ),
        (
            {"preset": "zhao2012", "trees": 20},
            ["10 ancestry axes", "random forests", "20 trees", "square root", "its standard error"],
            ["mixed model", "subsets", "shuffled", "saddlepoint", "Interactions"],
        ),
        (
            {"preset": "walters2012", "trees": 5, "subsets": 20},
            [
                "No correction",
                "blocks of 5",
                "dealt into 20 subsets",
                "shrinkage 0.001",
                "pseudocov",
            ],
            ["Axes of", "adjusted", "took part", "whole-genome"],
        ),
        (
            {"structure": "mixed", "pcs": 2, "adjust": "trait", "mind": 0.5, "pairs": False},
            ["linear mixed model", "2 ancestry axes", "genotypes were not", "more than 50% of"],
            ["Tracy-Widom", "Interactions", "were not covariates"],
        ),
        (
            {"structure": "mds", "pcs": 2, "similarity": "share", "genotype_link": "ordinal"}
            | {"model": "rf", "trees": 5, "mtry": 0.5, "pairs": False},
            ["coordinates of allele-sharing", "ordinal logistic", "50% of the variants"],
            ["principal components", "mixed model", "gradient boosting"],
        ),
    ],
)
def test_the_methods_follow_the_settings(analyse, keywords, present, absent):
    text = analyse(**keywords).methods()
    assert [words for words in present if words not in text] == []
    assert [words for words in absent if words in text] == []


def test_the_methods_of_a_binary_trait_with_covariates(analyse, cohort):
    covariates = pd.DataFrame(np.random.default_rng(0).random((400, 2)), columns=["age", "dose"])
    is_case = (np.argsort(np.argsort(cohort[1])) >= 300).astype(int)
    text = analyse(is_case, covar=covariates, predictor="dose", pcs=0, pairs=False).methods()
    assert "(100 cases, 300 controls)" in text
    assert "adjusted for age by logistic regression" in text
    assert "could also split on dose" in text


def test_every_citation_has_its_reference(trait):
    cited = re.findall(r"\(([A-Z][\w .]+ \d{4})\)", trait.methods())
    assert len(cited) > 8 and set(cited) <= set(REFERENCES)


def test_only_the_works_cited_are_listed():
    assert cited_in(IMPORTANCES["meng"], "1") == [REFERENCES["Meng et al. 2009"]]


@pytest.mark.parametrize(
    "keywords",
    [
        {"bfile": "my cohort", "pheno": "it's $(here).tsv", "pheno_name": "-a b,<c>", "out": "x;y"},
        {"vcf": ["1.vcf", "2.vcf"], "pairs": False, "remove_outliers": True, "alpha": 1e-3},
        {"preset": "zhao2012", "pairs": True, "pcs": "auto", "importance": "gain"},
        {"preset": "zhao2012", "model": "gbm", "maf_correction": "auto"},
        {"preset": "walters2012", "model": "rf", "mtry": 7, "class_weights": [1, 3], "seed": 4},
    ],
)
def test_the_command_gives_the_same_options_again(keywords):
    options = check_options(**{"out": "scan"} | keywords)
    words = shlex.split(repeat_command(json.loads(json.dumps(vars(options)))))
    assert words[:2] == ["snpgrove", "run"]
    assert check_options(**command.make_context("run", words[2:]).params) == options


def test_the_command_leaves_out_what_goes_without_saying():
    options = check_options(bfile="c", preset="zhao2012", threads=2, maf=0.01)
    expected = "snpgrove run --bfile c --preset zhao2012 --seed 1 --out scan"
    assert repeat_command(vars(options)) == expected
