"""The report in headless Chromium."""

import io
import shutil
import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from snpgrove.cohort.genes import read_genes
from snpgrove.files.writers import write_table
from snpgrove.report.evidence import MOST_REGIONS
from snpgrove.workflow.results import Result

FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]
TRAIT = "</title><b>x</b> $\\a$ {{ 1 }}"
VARIANT = '"><img src=x>&amp;'
GENE = "</svg><i>g"


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is absent")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=FLAGS)


@pytest.fixture(scope="module")
def odd(analyse, cohort):
    """Odd names, and enough loci to sort."""
    genotypes, values = cohort
    names = genotypes.variants.replace({"ID": {"v100": VARIANT}})
    values = values + 1.2 * genotypes.source.values[[20, 650, 899]].sum(axis=0)
    genes = [("1", 2_000_000, 2_050_000, GENE)]
    trait = analyse(values, TRAIT, replace(genotypes, variants=names), genes=genes)
    copies = {"repeated_genotypes": [["first twin", "<b>second"]]}
    return replace(trait, run_record=trait.run_record | copies)


@pytest.fixture(scope="module")
def tab(browser):
    return browser.new_context(has_touch=True).new_page()


@pytest.fixture
def show(tab, tmp_path):
    """Opens a trait's page. Fails the test on any console message, error or other request."""
    events = []
    listeners = {
        "console": lambda message: events.append(message.text),
        "pageerror": lambda error: events.append(error),
        "request": lambda request: events.append(request.url),
    }
    for name, listener in listeners.items():
        tab.on(name, listener)

    def open_page(write, width=1280):
        write(tmp_path / "report.html")
        tab.set_viewport_size({"width": width, "height": 800})
        tab.goto((tmp_path / "report.html").as_uri())
        return tab

    yield open_page
    for name, listener in listeners.items():
        tab.remove_listener(name, listener)
    assert [event for event in events if not str(event).startswith(tmp_path.as_uri())] == []


@pytest.fixture
def page(show, odd):
    return show(odd.write_report)


def answer(page, act):
    page.evaluate("document.getElementById('answer').textContent = ''")
    act()
    return page.locator("#answer:not(:empty)").inner_text()


def search(page, query):
    page.locator("#search form input").fill(query)
    return answer(page, lambda: page.keyboard.press("Enter"))


def downloaded(page, button):
    with page.expect_download() as download:
        button.click()
    return download.value.path().read_bytes()


def centre(locator):
    locator.scroll_into_view_if_needed()
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def with_many_loci(trait, count, **columns):
    rows = np.zeros(count, int)
    evidence = trait.evidence
    evidence = replace(evidence, leads=evidence.leads[rows], regions=evidence.regions[:1] * count)
    return replace(trait, loci=trait.loci.iloc[rows].assign(**columns), evidence=evidence)


def test_the_page_links_to_its_sections_and_names_its_files(page, odd):
    sections = page.locator("section:has(h2)").evaluate_all("all => all.map(s => '#' + s.id)")
    assert page.locator("nav a").evaluate_all("all => all.map(a => a.hash)") == sections
    assert len(sections) == 8
    assert f"PREFIX.{odd.file_stem}.variants.tsv" in page.locator("#files").inner_text()
    assert "first twin = <b>second" in page.locator("#merged").inner_text()


def test_variants_regions_and_genes_can_be_found(page, odd):
    p_value = odd.variants["P"][555]
    assert search(page, "V555").startswith(f"v555 at 2:5,120,000 has P = {p_value:.3g}.")
    assert page.locator("#region .found td").first.inner_text() == "v555"
    assert search(page, "v400").startswith("v400 at 2:2,020,000 was not tested (HIGH_MISSING)")
    for query in ("3:1-1.5 Mb", "chr3:1,000,000-1,500,000", "3:1000kb-1.5M"):
        assert search(page, query) == "Variants in 3:1,000,000-1,500,000: 26."
    assert page.locator("#zoom circle").count() == 26
    assert answer(page, page.get_by_text("Zoom out").click).endswith("500,000-2,000,000: 76.")
    assert search(page, GENE).startswith(f"{GENE} lies at 1:2,000,000-2,050,000.")
    assert GENE in page.locator("#zoom text").all_text_contents()
    assert search(page, VARIANT).startswith(f"{VARIANT} at 1:2,020,000")
    assert "in the credible set of v650." in search(page, "v650")
    assert page.locator("b, i, img").count() == 0
    assert search(page, "899").endswith("These names hold it: v899")


@pytest.mark.parametrize("width", [390, 1280])
def test_a_tap_on_the_top_peak_opens_its_locus(show, odd, width):
    page, lead = show(odd.write_report, width), odd.loci.iloc[0]
    x, y = centre(page.locator("#genome [data-link='#locus-1']:visible"))
    page.touchscreen.tap(x + 3, y - 3)
    page.wait_for_url("**#locus-1")
    heading = f"1. {lead['ID']} at {lead['#CHROM']}:{lead['POS']:,} (P = {lead['P']:.2g})"
    assert page.locator("#locus-1 h3").inner_text() == heading
    assert page.locator("#locus-1 h3").bounding_box()["y"] == pytest.approx(0, abs=30)


def test_a_click_elsewhere_in_the_manhattan_plot_zooms_there(page):
    place = centre(page.locator("#genome .wide [data-tip^='v400']"))
    assert " at 2:2,0" in answer(page, lambda: page.mouse.click(*place))


@pytest.mark.parametrize("width", [390, 1280])
def test_text_is_legible_and_nothing_is_cut_off(show, odd, width):
    long = {"ID": "chr1_" * 20, "GENE": "ENSMUSG" * 9, "#CHROM": "scaffold_" * 3, "P": 1e-300}
    page = show(with_many_loci(odd, 2, **long, MODE="overdominant").write_report, width)
    search(page, "1")
    scales = page.locator("svg:visible").evaluate_all("all => all.map(s => s.getScreenCTM().a)")
    assert len(scales) > 12 and 12 * min(scales) >= 10
    overflows = "all => all.map(box => box.scrollWidth - box.clientWidth)"
    assert set(page.locator("html, .scroll").evaluate_all(overflows)) == {0}
    assert "<1e-300" in page.locator("#locus td").all_inner_texts()


def test_a_table_can_be_filtered_and_downloaded_as_its_file_has_it(page, odd, tmp_path):
    write_table(odd.loci, tmp_path / "loci.tsv")
    button = page.locator("#loci").get_by_text("Download TSV")
    assert downloaded(page, button) == (tmp_path / "loci.tsv").read_bytes()
    page.locator("#loci input").fill("V650")
    assert page.locator("#locus td:first-child:visible").all_inner_texts() == ["v650"]
    assert pd.read_csv(io.BytesIO(downloaded(page, button)), sep="\t")["ID"].tolist() == ["v650"]


def test_printed_tables_repeat_their_headings(show, odd, tmp_path):
    if not shutil.which("pdftotext"):
        pytest.skip("pdftotext is absent")
    page = show(with_many_loci(odd, 90, MODE="marker").write_report)
    page.add_style_tag(content="article { display: none }")  # the plots take long to print
    page.pdf(path=tmp_path / "report.pdf", format="A4")
    text = subprocess.check_output(
        ["pdftotext", "-layout", tmp_path / "report.pdf", "-"], text=True
    )
    sheets = [sheet for sheet in text.split("\f") if sheet.count("marker") > 1]
    assert len(sheets) > 1 and all("A1_FREQ" in sheet for sheet in sheets)
    assert "Save SVG" not in text


def test_the_methods_can_be_copied(page, odd):
    page.locator("#copy").click()
    page.evaluate("document.body.append(document.createElement('textarea'))")
    page.locator("textarea").press("Control+V")
    pasted = page.locator("textarea").input_value()
    assert pasted.startswith(odd.methods()) and "Nat Genet 38:203" in pasted


def test_the_overview_leads_to_each_traits_loci(show, odd, trait, tmp_path):
    for result in (odd, trait):
        result.write_report(tmp_path / f"PREFIX.{result.file_stem}.html")
    page = show(Result({TRAIT: odd, "yield": trait}).write_overview)
    assert set(page.locator("#trait td:first-child").all_inner_texts()) == {TRAIT, "yield"}
    assert page.locator("#locus tbody tr").count() == len(odd.loci) + len(trait.loci)
    page.locator("#locus tr", has_text="v650").get_by_role("link").click()
    assert "v650 at" in page.locator(":target h3").inner_text()


def test_the_overview_stays_light_for_thousands_of_traits(odd, tmp_path):
    traits = {f"gene{number}": replace(odd, name=f"gene{number}") for number in range(3000)}
    Result(traits).write_overview(tmp_path / "overview.html")
    text = (tmp_path / "overview.html").read_text(encoding="utf-8")
    assert len(text) < 2e6 and ">gene2999</a>" in text


def test_odd_names_stay_text(page):
    assert page.locator("b, i, img").count() == 0
    assert page.locator("h1").inner_text() == TRAIT
    assert page.title().startswith(TRAIT)
    assert {VARIANT, GENE} <= set(page.locator("#locus td").all_inner_texts())
    assert GENE in page.locator("#genome svg text").all_text_contents()


def test_loci_sort_by_value_in_both_directions(page, odd):
    assert len(odd.loci) >= 3
    for column in ("POS", "P", "BETA"):
        expected = odd.loci.sort_values(column)["ID"].tolist()
        for order in (expected, expected[::-1]):
            page.locator("#locus").get_by_text(column, exact=True).click()
            assert page.locator("#locus td:first-child").all_inner_texts() == order


def test_tips_answer_the_pointer_and_the_keyboard(page, odd):
    page.mouse.move(*centre(page.locator("#genome .wide [data-link='#locus-1']")))
    assert page.locator("#tip").inner_text().startswith(f"{odd.loci['ID'][0]}\n")
    page.locator("h1").hover()
    assert page.locator("#tip").is_hidden()
    page.locator("nav a").last.press("Tab")
    assert page.locator("#tip").inner_text().startswith(f"{odd.loci['ID'][0]}\n")
    page.keyboard.press("ArrowRight")
    assert page.locator("#tip").inner_text().startswith(f"{odd.loci['ID'][1]}\n")
    page.keyboard.press("Enter")
    page.wait_for_url("**#locus-2")


def test_a_plot_can_be_saved_without_hovering(page):
    buttons = page.locator("#genome .wide button")
    assert buttons.first.evaluate("button => button.checkVisibility({checkOpacity: true})")
    svg = ElementTree.fromstring(downloaded(page, buttons.first))
    assert (svg.get("width"), svg.get("height")) == tuple(svg.get("viewBox").split()[2:])
    assert downloaded(page, buttons.last).startswith(b"\x89PNG")


def test_odd_names_stay_text_in_a_notebook(odd):
    tags = {element.tag for element in ElementTree.fromstring(odd._repr_html_()).iter()}
    assert "table" in tags and not tags & {"b", "i", "img"}


def test_the_page_is_under_5_mb_at_a_million_variants_with_signal_everywhere(trait, tmp_path):
    size, random = 10**6, np.random.default_rng(0)
    rows = np.arange(size)
    variants = trait.variants.iloc[np.zeros(size, int)].reset_index(drop=True)
    variants = variants.assign(
        **{"#CHROM": pd.Categorical(rows // 50_000).rename_categories(str), "POS": 3000 * rows},
        **{name: 10 ** -random.exponential(4, size) for name in ("P", "P_TREES", "P_TREND")},
        ID=pd.Series(random.integers(10**9, size=size)).astype(str),
        BETA=random.standard_normal(size),
        RANK=rows + 1,
    )
    leads = np.arange(5000) * 200
    r_squared = np.where(np.arange(20_000) < 500, random.random(20_000), np.nan)
    dense = replace(trait.evidence.regions[0], r_squared=r_squared, is_credible=r_squared > 0.5)
    regions = [replace(dense, rows=slice(lead, lead + 20_000)) for lead in leads[:MOST_REGIONS]]
    hits = trait.evidence.filtered_hits.iloc[[0] * 5000]
    genes = read_genes([("0", 5000 * n, 5000 * n + 900, f"LOC{n:012}") for n in range(30_000)])
    evidence = replace(trait.evidence, leads=leads, regions=regions, ld_scores=rows / size)
    evidence = replace(evidence, filtered_hits=hits, genes=genes)
    loci, pairs = trait.loci.iloc[[0] * 5000], trait.pairs.iloc[[0] * 5000]
    loci = loci.assign(**{"#CHROM": "0"}, CS_END=10**8, GENES="LOC000000000001," * 500)
    large = replace(trait, variants=variants, loci=loci, pairs=pairs, evidence=evidence)
    large.write_report(tmp_path / "large.html")
    assert (tmp_path / "large.html").stat().st_size < 5e6
    assert "of the 1,000,000 variants" in (tmp_path / "large.html").read_text(encoding="utf-8")
