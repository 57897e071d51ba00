"""Known loci, known false hits and the negative control, in the public cohorts."""

import numpy as np
import pandas as pd
import pytest

import snpgrove


@pytest.fixture
def run(public_data):
    def run_trait(cohort, trait, **options):
        folder = public_data / "cohorts" / cohort
        files = {"bfile": folder / cohort, "pheno": folder / "pheno.tsv"}
        return snpgrove.run(**files, pheno_name=trait, pairs=False, **options)[trait]

    return run_trait


def within(variants, chromosome, first, last):
    return (variants["#CHROM"] == chromosome) & variants["POS"].between(first * 1e6, last * 1e6)


@pytest.mark.parametrize(
    ("cohort", "trait", "place", "rank"),
    [
        ("rice44k", "seed_length", ("3", 15.7, 17.7), 1),
        # Waxy's importance ties with that of a second signal, so the seed decides their order.
        ("rice44k", "amylose", ("6", 0.77, 2.77), 2),
        ("mouse_hs1940", "albino", ("7", 86.4, 88.4), 1),
        ("mouse_hs1940", "CD8", ("17", 32, 38), 1),
    ],
)
def test_the_known_locus_comes_first(run, cohort, trait, place, rank):
    result = run(cohort, trait)
    assert within(result.loci.head(1), *place).all()
    assert within(result.variants.nsmallest(rank, "RANK"), *place).any()
    assert result.record["structure"] == "mixed"
    assert result.record["fixed_axes"] is not None
    assert result.record["negative_control"]["passed"]


@pytest.mark.parametrize("kind", ["binary", "quantitative"])
@pytest.mark.parametrize("group", ["TRJ", "ADMIX", "batch"])
def test_a_null_trait_that_marks_one_group_of_lines_has_no_locus(public_data, kind, group):
    folder = public_data / "cohorts" / "rice44k"
    lines = pd.read_table(folder / "pheno.tsv", dtype=str)
    rng = np.random.default_rng(1)
    risks = 0.5 * (lines["subpop"] == group)
    if group == "batch":
        risks = np.where(lines["FID"].str[0] == "@", 0.7, 0.15)
    traits = {f"y{number}": 1 * (rng.random(374) < risks) for number in range(3)}
    result = snpgrove.run(
        bfile=folder / "rice44k",
        pheno=lines[["FID", "IID"]].assign(**traits),
        pheno_name=list(traits),
        trait_type=kind,
        chr="1-4",
        pairs=False,
    )
    assert all(trait.loci.empty for trait in result.values())


def test_no_chromosome_of_inbred_lines_passes_for_x(run, caplog):
    assert run("maize_mdp", "EarHT").record["fixed_axes"] is not None
    assert "treated as X" not in caplog.text


@pytest.mark.parametrize(("structure", "is_fooled"), [("none", True), ("auto", False)])
def test_ancestry_makes_false_hits_for_height_unless_corrected(run, structure, is_fooled):
    result = run("kg_eur503_lct", "SIM_height_null", structure=structure)
    top = result.variants.query("RANK <= 10")
    assert (within(top, "2", 135, 138) | within(top, "15", 28, 29)).any() == is_fooled
    assert is_fooled or result.loci.empty


@pytest.mark.parametrize(
    ("cohort", "trait", "structure", "passes"),
    [
        ("hapmap3", "SIM_null_pop", "none", False),
        ("hapmap3", "SIM_null_pop", "auto", True),
        ("mouse_hs1940", "CD8", "pca", False),
    ],
)
def test_the_negative_control_fails_when_the_correction_is_too_weak(
    run, cohort, trait, structure, passes
):
    assert run(cohort, trait, structure=structure).record["negative_control"]["passed"] is passes


@pytest.mark.parametrize(
    ("cohort", "trait", "options", "passes"),
    [
        ("kg2504", "SIM_null_superpop", {"chr": "2"}, True),
        ("mouse_hs1940", "CD8", {"chr": "17", "structure": "pca"}, False),
    ],
)
def test_strong_ld_in_a_scan_does_not_mislead_the_control(run, cohort, trait, options, passes):
    assert run(cohort, trait, **options).record["negative_control"]["passed"] is passes
