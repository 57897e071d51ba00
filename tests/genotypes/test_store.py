"""The packed scratch store is made once, and never trusted when stale or unfinished."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from snpgrove.execution.runner import Runner
from snpgrove.genotypes import source, store
from snpgrove.genotypes.formats.vcf import convert_vcf
from snpgrove.genotypes.source import as_dosages
from tests.genotypes.writing import random_values, write_vcf

VALUES = random_values(np.random.default_rng(0), 100, 9, dosages=True)


@pytest.fixture
def conversions():
    return []


@pytest.fixture
def open_store(tmp_path, conversions):
    fileset = store.Fileset("vcf", (write_vcf(tmp_path, VALUES)["vcf"],))

    def convert(*arguments):
        conversions.append(arguments)
        return convert_vcf(*arguments)

    def opened(_=None):
        genotypes, notes = store.stored(fileset, convert, tmp_path / "scratch", Runner())
        found = as_dosages(genotypes.source.read(np.arange(len(VALUES))))
        np.testing.assert_allclose(found, VALUES, atol=1e-4)
        return genotypes, notes

    return opened


def test_jobs_that_start_together_convert_once(open_store, conversions):
    with ThreadPoolExecutor(4) as pool:
        (first, notes), *others = pool.map(open_store, range(4))
    assert len(conversions) == 1
    for other, other_notes in others:
        pd.testing.assert_frame_equal(other.samples, first.samples)
        pd.testing.assert_frame_equal(other.variants, first.variants)
        assert other_notes == notes


@pytest.mark.parametrize("change", ["input", "version", "packed", "index"])
def test_a_stale_or_unfinished_store_is_made_again(
    tmp_path, monkeypatch, open_store, conversions, change
):
    open_store()
    if change == "input":
        os.utime(tmp_path / "g.vcf", (1, 1))
    elif change == "version":
        monkeypatch.setattr(store, "STORE_VERSION", store.STORE_VERSION + 1)
    else:
        os.truncate(next(tmp_path.rglob(f"*.{change}")), 10)
    open_store()
    assert len(conversions) == 2


@pytest.mark.parametrize("suffix", ["packed", "index"])
def test_damage_that_keeps_the_length_is_noticed(tmp_path, open_store, conversions, caplog, suffix):
    open_store()
    path = next(tmp_path.rglob(f"*.{suffix}"))
    content = path.read_bytes()
    zeroed = content[:200] + bytes(50) + content[250:]
    path.write_bytes(zeroed if suffix == "packed" else content.replace(b'"s1"', b'"s0"'))
    open_store()
    open_store()
    assert len(conversions) == 2
    assert "is damaged" in caplog.text


def test_calls_are_widened_in_place_when_dosages_arrive(monkeypatch, open_store):
    monkeypatch.setattr("snpgrove.files.spans.SPAN_BYTES", 500)
    monkeypatch.setattr(source, "BLOCK_CELLS", 1)
    assert open_store()[0].source.path.stat().st_size == 2 * VALUES.size
