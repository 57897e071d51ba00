import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import snpgrove
from snpgrove import InputError
from snpgrove.cohort.genes import read_genes
from snpgrove.genotypes.source import ArraySource
from snpgrove.report.charts import Dots, Label, Line
from snpgrove.report.phrases import genotype_names
from snpgrove.report.plots import checks
from snpgrove.report.plots.locus_plot import by_genotype, locus
from snpgrove.report.plots.manhattan import manhattan
from snpgrove.report.plots.pair_plot import interaction, pair_sentence


def plain_dots(panel):
    return [mark for mark in panel.marks if isinstance(mark, Dots) and mark.tips is None]


def heights(panel):
    dots = plain_dots(panel)
    order = np.argsort(np.concatenate([mark.x for mark in dots]))
    return np.concatenate([mark.y for mark in dots])[order]


def test_the_manhattan_plot_has_p_above_and_the_trees_mirrored(trait):
    upper, lower = manhattan(trait.material).panels
    np.testing.assert_allclose(heights(upper), -np.log10(trait.variants["P"]))
    np.testing.assert_allclose(heights(lower), -np.log10(trait.variants["P_TREES"]))
    assert lower.y.end == upper.y.start == 0
    assert list(lower.x.ticks.values()) == ["1", "2", "3"]


def test_a_preset_plots_its_scores(analyse):
    trait = analyse(preset="zhao2012", trees=20)
    _, lower = manhattan(trait.material).panels
    np.testing.assert_allclose(heights(lower), trait.variants["SCORE"].clip(lower=0))
    assert len(checks.importance(trait.material).panels) == 2  # no subsets, so no LD scores


def test_the_names_of_many_contigs_do_not_overlap(trait):
    names = [f"scaffold_{row // 2}" for row in range(len(trait.variants))]
    many = replace(trait, variants=trait.variants.assign(**{"#CHROM": names}))
    figure = many.plot_manhattan()
    figure.draw_without_rendering()
    boxes = [label.get_window_extent() for label in figure.axes[1].get_xticklabels()]
    assert len(boxes) > 5
    assert all(box.count_overlaps(boxes) == 1 and box.x1 < figure.bbox.x1 for box in boxes)


def test_a_region_holds_the_leads_correlations_and_the_traits_spread(analyse, cohort):
    trait = analyse(structure="none", exclude=["v0", "v1", "v99"], pairs=False)
    calls, region = cohort[0].source.values, trait.evidence.regions[0]
    numbers = trait.variants["ID"][region.rows].str[1:].astype(int).to_numpy()
    assert trait.loci["ID"][0] == trait.variants["ID"][trait.evidence.leads[0]] == "v100"
    assert numbers[[0, -1]].tolist() == [74, 125]
    expected = np.corrcoef(calls[100], calls[numbers])[0, 1:] ** 2
    np.testing.assert_allclose(region.r_squared, expected, atol=1e-5)
    assert region.deviations[2] == pytest.approx(cohort[1][calls[100] == 2].std(ddof=1))
    classes = {mark.legend: len(mark.x) for mark in plain_dots(locus(trait.material, 0).panels[0])}
    assert (classes["≥ 0.8"], classes["≥ 0.6"], classes["≥ 0.4"]) == (1, 1, 0)


def test_a_region_shows_the_credible_set_and_every_gene(trait):
    starts = np.arange(1_600_000, 2_400_000, 10_000)
    genes = read_genes([("1", start, start + 3000, f"g{start}") for start in starts.tolist()])
    material = replace(trait, evidence=replace(trait.evidence, genes=genes)).material
    _, chances, track, _ = locus(material, 0).panels
    members = trait.variants[trait.variants["SIGNAL"] == "v100"]
    assert np.array_equal([chances.marks[-1].x, chances.marks[-1].y], members[["POS", "PIP"]].T)
    np.testing.assert_allclose(track.marks[-1].x[::3], starts, atol=2000)
    assert next(mark.text for mark in track.marks if isinstance(mark, Label)) == "g2020000"


@pytest.mark.parametrize(
    ("alleles", "names"),
    [
        (("C", "T"), "CC CT TT"),
        (("AT", "A"), "AT/AT AT/A A/A"),
        ((".", "."), "0 1 2"),
        (("A", "G", 4), "AAAA AAAG AAGG AGGG GGGG"),
    ],
)
def test_genotypes_are_named_by_their_alleles(alleles, names):
    assert genotype_names(*alleles) == names.split()


def test_no_plot_shows_the_trait_of_a_few_samples(analyse, cohort):
    """Three samples are homozygous at the lead, and stand far above all others."""
    genotypes, random = cohort[0], np.random.default_rng(0)
    calls = genotypes.source.values.copy()
    calls[100] = np.repeat([2, 1, 0], [3, 100, 297])
    values = 3 * calls[100] + random.standard_normal(400)
    trait = analyse(values, genotypes=replace(genotypes, source=ArraySource(calls)), pairs=False)
    (panel,) = by_genotype(trait.material, 0).panels
    drawn = [mark.y for mark in panel.marks if not isinstance(mark, Label)]
    assert list(panel.x.ticks.values()) == ["AA", "AG", "GG"]
    assert 3 < np.nanmax(np.concatenate(drawn)) < panel.y.end < values[:3].min()
    samples, classes, _ = checks.ancestry(trait.material).panels
    assert len(samples.marks) == 1 and len(classes.marks[1].y) == 10
    assert np.mean(classes.marks[1].y) == pytest.approx(values.mean())


def test_the_scree_plot_marks_only_the_axes_that_were_covariates(analyse, trait):
    def marked(material):
        marks = checks.ancestry(material).panels[2].marks
        return sum(len(mark.x) for mark in marks if mark.legend == "Covariates")

    fixed = analyse(pcs=5, pairs=False)
    assert marked(fixed.material) == 5
    assert marked(replace(trait, run_record=fixed.run_record).material) == 0


def test_an_interaction_has_error_bars_and_a_sentence(trait, cohort):
    pair, calls = trait.pairs.iloc[0], cohort[0].source.values
    bars = interaction(trait.material, pair).panels[0].marks[1]
    cell = cohort[1][(calls[100] == 0) & (calls[700] == 0)]
    assert isinstance(bars, Line)
    np.testing.assert_allclose(bars.y[:2], stats.ttest_1samp(cell, 0).confidence_interval())
    changes = [pair[f"MEAN_2{j}"] - pair[f"MEAN_0{j}"] for j in (0, 2)]
    assert pair_sentence(trait.material, pair).endswith(
        f"From AA to GG, the mean changes by {changes[0]:+.3g} where v700 is AA, "
        f"and by {changes[1]:+.3g} where it is GG."
    )


def test_an_interaction_has_a_line_for_each_genotype_of_the_second_variant(trait, cohort):
    pair, calls = trait.pairs.iloc[0], cohort[0].source.values
    first, second = calls[int(pair["ID1"][1:])], calls[int(pair["ID2"][1:])]
    lines = [mark.y for mark in interaction(trait.material, pair).panels[0].marks if mark.legend]
    np.testing.assert_allclose(lines, pd.crosstab(second, first, cohort[1], aggfunc="mean"))


def test_an_interaction_with_a_covariate_names_its_groups(analyse, cohort):
    is_wet = np.arange(len(cohort[1])) % 2
    values = cohort[1] + 4 * is_wet * cohort[0].source.values[100]
    trait = analyse(values, covar=pd.DataFrame({"site": np.where(is_wet, "wet", "dry")}))
    figure = trait.plot_pair(trait.pairs["ID2"].tolist().index("site"))
    assert [text.get_text() for text in figure.axes[0].get_legend().texts] == ["site: dry", "wet"]


def test_importance_is_averaged_over_the_variants_that_are_not_significant(trait):
    null = trait.variants[trait.variants["P"] >= trait.record["threshold"]]
    classes = pd.qcut(np.minimum(null["A1_FREQ"], 1 - null["A1_FREQ"]), 10)
    before, after = checks.importance(trait.material).panels[:2]
    for panel, column in ((before, "IMPORTANCE"), (after, "SCORE")):
        expected = null[column].groupby(classes, observed=True).mean()
        np.testing.assert_allclose(plain_dots(panel)[0].y, expected, rtol=1e-5)


@pytest.mark.parametrize(
    ("plot", "suffix", "start"),
    [
        ("manhattan", "png", b"\x89PNG"),
        ("locus", "svg", b"<?xml"),
        ("pair", "pdf", b"%PDF"),
        ("qq", "pdf", b"%PDF"),
        ("importance", "svg", b"<?xml"),
        ("ancestry", "png", b"\x89PNG"),
    ],
)
def test_plots_can_be_saved_from_a_pickled_result(trait, tmp_path, plot, suffix, start):
    path = tmp_path / f"plot.{suffix}"
    getattr(pickle.loads(pickle.dumps(trait)), f"plot_{plot}")().savefig(path)
    assert path.read_bytes().startswith(start)


def test_a_row_without_a_plot_is_refused(trait):
    with pytest.raises(InputError, match="Row 9 of the loci has no plot; rows 0 to"):
        trait.plot_locus(9)


def test_a_categorical_trait_has_reports_for_its_classes_alone(cohort, tmp_path):
    colour = pd.DataFrame({"colour": pd.qcut(cohort[1], 3, ["red", "green", "blue"]).astype(str)})
    result = snpgrove.run(bfile=cohort[0], pheno=colour, pairs=False, out=tmp_path / "scan")
    assert sorted(result.files) == sorted(tmp_path.iterdir())
    assert len(list(tmp_path.glob("scan.colour.*.html"))) == result._repr_html_().count("<svg") == 3
    with pytest.raises(InputError, match="take one of its classes"):
        result["colour"].plot_qq()


def test_the_pipeline_imports_no_drawing_library():
    code = "import snpgrove, sys; snpgrove.run; print({'matplotlib', 'jinja2'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
