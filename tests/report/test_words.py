import json
import shlex
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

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


def test_the_summary_of_a_null_trait(analyse):
    trait = analyse(np.random.default_rng(0).standard_normal(400), chr=1, pairs=False)
    assert "No locus is significant" in said(trait)
    assert "Interactions were not searched for." in said(trait)


@pytest.mark.parametrize(
    ("structure", "remedy"), [("pca", "--structure mixed"), ("mixed", "batch")]
)
def test_a_failed_control_is_the_first_thing_on_the_page(trait, tmp_path, structure, remedy):
    control = trait.record["negative_control"] | {"passed": False, "structure": structure}
    failed = replace(trait, record=trait.record | {"negative_control": control})
    failed.write_report(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert page.index("control FAILED") < page.index(remedy) < page.index("1 locus is")
    assert "control FAILED" in said(failed)
    assert failed.methods().endswith("failed.")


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
            ["Tracy-Widom", "screen (p < 0.03)", "decoys", "three p-values", "Candidate pairs"],
            ["random forests", "pseudocovariates", "preset"],
        ),
        (
            {"preset": "zhao2012", "trees": 20},
            ["we used 10", "random forests", "20 trees", "square root", "its standard error"],
            ["mixed model", "subsets", "decoys", "saddlepoint", "Candidate pairs"],
        ),
        (
            {"preset": "walters2012", "trees": 5, "subsets": 20},
            ["No correction", "k = 20, s = 1, b = 5, t = 0.1", "shrinkage 0.001", "pseudocov"],
            ["Ancestry was", "adjusted", "screen", "three p-values"],
        ),
        (
            {"structure": "mixed", "pcs": 2, "adjust": "trait", "mind": 0.5, "pairs": False},
            [
                "A linear mixed model",
                "predicted the missing",
                "but not for the trees",
                "more than 50% of calls",
            ],
            ["Tracy-Widom", "Candidate pairs"],
        ),
        (
            {"structure": "mds", "pcs": 2, "similarity": "share", "genotype_link": "ordinal"}
            | {"model": "rf", "trees": 5, "mtry": 0.5, "pairs": False},
            ["coordinates of allele-sharing", "ordinal logistic", "50% of the variants", "screen"],
            ["principal components", "mixed model", "boosting"],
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
    assert "adjusted for the covariates age by logistic regression" in text
    assert "could also split on dose" in text


def test_only_the_works_cited_are_listed():
    assert cited_in(IMPORTANCES["meng"]) == [REFERENCES["Meng et al. 2009"]]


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
