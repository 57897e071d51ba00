"""Every format gives back what was written, and damage gives a clean error."""

from contextlib import suppress

import numpy as np
import pytest

from snpgrove import InputError
from snpgrove.files import spans
from snpgrove.genotypes import spool
from snpgrove.genotypes.formats import bgen
from snpgrove.genotypes.opening import genotype_paths
from snpgrove.option_checks import check_options
from tests.genotypes.writing import DOSAGE_WRITERS, WRITERS, mutated, random_values, read

SHAPES = ((1, 1), (2, 4), (7, 13), (40, 67))
OWN_PARSERS = sorted(set(WRITERS) - {"pgen"})


@pytest.mark.parametrize(
    ("name", "dosages"), [(name, False) for name in WRITERS] + [(n, True) for n in DOSAGE_WRITERS]
)
def test_values_and_labels_survive(tmp_path, name, dosages):
    for seed, shape in enumerate(SHAPES):
        values = random_values(np.random.default_rng(seed), *shape, dosages)
        cohort, found = read(tmp_path, **WRITERS[name](tmp_path, values))
        np.testing.assert_allclose(found, values, atol=1e-4 * dosages)
        assert cohort.source.has_dosages == np.any(values % 1 > 0)
        assert cohort.samples["IID"].tolist() == [f"s{at}" for at in range(shape[1])]
        labels = cohort.variants[["POS", "ID", "REF", "ALT"]].to_numpy().tolist()
        assert labels == [[at + 1, f"v{at}", "A", "G"] for at in range(shape[0])]


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("span", [23, 257])
def test_the_split_into_pieces_changes_nothing(tmp_path, monkeypatch, name, span):
    values = random_values(np.random.default_rng(span), 12, 21, name in DOSAGE_WRITERS)
    keywords = WRITERS[name](tmp_path, values)
    whole, expected = read(tmp_path, **keywords)
    monkeypatch.setattr(spans, "SPAN_BYTES", span)
    monkeypatch.setattr(spool, "SLAB_BYTES", span)
    monkeypatch.setattr(bgen, "CELLS_AT_ONCE", span)
    pieces, found = read(tmp_path, threads=3, **keywords)
    np.testing.assert_array_equal(found, expected)
    assert pieces.variants.equals(whole.variants)
    assert pieces.samples.equals(whole.samples)


@pytest.mark.parametrize("name", ["vcf", "hapmap", "eigenstrat", "raw", "mach", "bed"])
@pytest.mark.parametrize("ending", [b"\r\n", b"\r\n\r\n", b""])
def test_windows_line_ends_and_the_last_one(tmp_path, name, ending):
    values = random_values(np.random.default_rng(0), 5, 6, name in DOSAGE_WRITERS)
    keywords = WRITERS[name](tmp_path, values)
    for path in set(tmp_path.iterdir()) - {tmp_path / "g.bed"}:
        path.write_bytes(path.read_bytes()[:-1].replace(b"\n", b"\r\n") + ending)
    np.testing.assert_allclose(read(tmp_path, **keywords)[1], values, atol=1e-4)


@pytest.mark.parametrize("name", OWN_PARSERS)
def test_mutations_give_valid_genotypes_or_an_input_error(tmp_path, name, rounds=40):
    rng = np.random.default_rng(1)
    keywords = WRITERS[name](tmp_path, random_values(rng, 8, 11, name in DOSAGE_WRITERS))
    originals = {path: path.read_bytes() for path in sorted(tmp_path.iterdir())}
    accepted = 0
    for path in rng.choice(list(originals), rounds):
        path.write_bytes(mutated(originals[path], rng))
        with suppress(InputError):
            cohort, found = read(tmp_path, **keywords)
            assert found.shape == (len(cohort.variants), len(cohort.samples))
            assert not np.any(found > 2)
            accepted += 1
        path.write_bytes(originals[path])
    assert accepted < rounds


@pytest.mark.parametrize("name", WRITERS)
def test_a_truncated_file_is_refused_by_name_and_leaves_no_store(tmp_path, name):
    keywords = WRITERS[name](tmp_path, random_values(np.random.default_rng(2), 30, 41))
    read(tmp_path, **keywords)
    path = genotype_paths(check_options(**keywords))[0]
    stores = set(tmp_path.rglob("*.packed"))
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match=f"(?s){path.name}.*truncated"):
        read(tmp_path, **keywords)
    assert set(tmp_path.rglob("*.packed")) == stores
