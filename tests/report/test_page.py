"""The report in headless Chromium."""

import shutil
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from snpgrove.report.evidence import MOST_REGIONS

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
    return analyse(values, TRAIT, replace(genotypes, variants=names), genes=genes)


@pytest.fixture
def page(browser, odd, tmp_path):
    """Fails the test on any console message, error or request."""
    path, events = tmp_path / "report.html", []
    odd.write_report(path)
    page = browser.new_page()
    page.on("console", lambda message: events.append(message.text))
    page.on("pageerror", lambda error: events.append(error))
    page.on("request", lambda request: events.append(request.url))
    page.goto(path.as_uri())
    yield page
    page.close()
    assert events == [path.as_uri()]


def test_sections_come_in_the_order_that_a_reader_asks(page):
    headings = ["The genome", "Loci", "Interactions", "Checks", "Filters", "Methods"]
    assert page.locator("h2").all_inner_texts() == headings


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


def test_a_lead_variant_is_readable_on_hover(page, odd):
    row = odd.loci["ID"].tolist().index(VARIANT)
    page.locator("#genome g[fill='#d55e00'] circle").nth(row).hover()
    assert page.locator("#tip").inner_text().startswith(f"{VARIANT}\n1:2,020,000\nRANK ")
    page.locator("h1").hover()
    assert page.locator("#tip").is_hidden()


def test_a_plot_can_be_saved_from_the_page(page):
    saved = {}
    for kind in ("SVG", "PNG"):
        with page.expect_download() as download:
            page.locator("#genome").get_by_text(f"Save {kind}").click()
        saved[kind] = download.value.path().read_bytes()
    assert ElementTree.fromstring(saved["SVG"]).tag == "{http://www.w3.org/2000/svg}svg"
    assert saved["PNG"].startswith(b"\x89PNG")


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
        RANK=rows + 1,
    )
    leads = np.arange(5000) * 200
    r_squared = np.where(np.arange(20_000) < 500, random.random(20_000), np.nan)
    regions = [
        replace(trait.evidence.regions[0], rows=slice(lead, lead + 20_000), r_squared=r_squared)
        for lead in leads[:MOST_REGIONS]
    ]
    hits = trait.evidence.filtered_hits.iloc[[0] * 5000]
    evidence = replace(
        trait.evidence, leads=leads, regions=regions, ld_scores=rows / size, filtered_hits=hits
    )
    loci, pairs = trait.loci.iloc[[0] * 5000], trait.pairs.iloc[[0] * 5000]
    large = replace(trait, variants=variants, loci=loci, pairs=pairs, evidence=evidence)
    large.write_report(tmp_path / "large.html")
    assert (tmp_path / "large.html").stat().st_size < 5e6
