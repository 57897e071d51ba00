from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import snpgrove
from snpgrove import InputError
from snpgrove.commands.cli import main
from snpgrove.genotypes.source import ArraySource

OTHER_STRAND = {"A": "T", "C": "G", "G": "C", "T": "A"}


def predict(study, calls=None, variants=None, **keywords):
    calls = study.calls if calls is None else calls
    variants = study.data.variants if variants is None else variants.reset_index(drop=True)
    data = replace(study.data, source=ArraySource(calls), variants=variants)
    return snpgrove.predict(study.path, **{"bfile": data, "covar": study.covar} | keywords)


def assert_as_trained(study, table):
    assert np.array_equal(table["PREDICTION"], study.fit.predictions["PREDICTION"])


def flipped(variants, rows):
    variants = variants.copy()
    variants.loc[rows, ["REF", "ALT"]] = variants.loc[rows, ["REF", "ALT"]].map(OTHER_STRAND.get)
    return variants


def test_order_swapped_alleles_and_spellings_change_nothing(study):
    order = np.random.default_rng(0).permutation(240)
    calls, variants = study.calls[order], study.data.variants.iloc[order].copy()
    calls[:100] = np.where(calls[:100] < 0, -1, 2 - calls[:100])
    variants.iloc[:100, [3, 4]] = variants.iloc[:100, [4, 3]].to_numpy()
    table = predict(study, calls, variants.assign(CHROM="chr" + variants["CHROM"], ID="."))
    assert_as_trained(study, table)
    assert table.attrs["variants"]["swapped"] == 100


def test_ambiguous_variants_follow_the_strand_of_the_others(study):
    assert_as_trained(study, predict(study, variants=flipped(study.data.variants, slice(None))))
    mixed = predict(study, variants=flipped(study.data.variants, np.arange(240) % 2 == 1))
    assert mixed.attrs["variants"]["ambiguous_dropped"] == 24
    kept = np.arange(240) % 10 != 4
    without = predict(study, study.calls[kept], study.data.variants[kept])
    assert np.array_equal(mixed["PREDICTION"], without["PREDICTION"])


def test_ids_match_without_a_map_but_another_assembly_stops(study):
    variants = study.data.variants
    assert_as_trained(study, predict(study, variants=variants.assign(CHROM="0", POS=0)))
    moved = variants.assign(POS=variants["POS"] + 137)
    renumbered = variants.assign(POS=variants["POS"] + 10**6)  # each onto its neighbour's place
    for labels in (moved, moved.assign(ID="."), renumbered):
        with pytest.raises(InputError, match="assembly"):
            predict(study, variants=labels)
    assert_as_trained(study, predict(study, variants=moved, by_id=True))


def test_a_sample_alone_gets_the_same_prediction_though_its_file_lacks_alleles(study):
    calls, variants = study.calls[:, [795]], study.data.variants.copy()
    variants.loc[calls[:, 0] == 0, "ALT"] = "0"
    is_alt = calls[:, 0] == 2
    variants.loc[is_alt, "REF"], calls[is_alt] = variants["ALT"][is_alt], 0
    variants.loc[is_alt, "ALT"] = "."
    data = replace(study.data, source=ArraySource(calls), samples=study.data.samples.iloc[[795]])
    table = snpgrove.predict(study.path, bfile=replace(data, variants=variants), covar=study.covar)
    assert table["PREDICTION"][0] == study.fit.predictions["PREDICTION"][795]


def test_absent_variants_act_as_missing_calls_and_too_few_stop(study):
    kept = (np.arange(240) % 3 > 0) | (np.arange(240) % 10 == 0)
    kept |= study.fit.model.call_rates < 0.98  # trees have a stand-in for their missing calls
    absent = predict(study, study.calls[kept], study.data.variants[kept])
    missing = predict(study, np.where(kept[:, None], study.calls, np.int8(-1)))
    assert np.allclose(absent["PREDICTION"], missing["PREDICTION"], atol=1e-5)
    assert 0.7 < absent.attrs["available"] < 1
    assert np.corrcoef(absent["PREDICTION"], study.fit.predictions["PREDICTION"])[0, 1] > 0.95
    with pytest.raises(InputError, match="At least 25% is needed"):
        predict(study, study.calls[140:], study.data.variants[140:])
    table = predict(study, np.where(np.arange(800) == 3, np.int8(-1), study.calls))
    assert list(table.index[table["PREDICTION"].isna()]) == [3]


def test_other_alleles_at_a_position_are_not_taken(study):
    variants = study.data.variants
    rivals = pd.concat([variants.assign(ID=".", ALT="AGG"), variants.assign(ID=".")])
    assert_as_trained(study, predict(study, np.vstack([study.calls[::-1], study.calls]), rivals))


def test_covariates_are_needed_and_read_by_name(study):
    covar = study.covar
    respelled = covar[["IID", "site", "age"]].assign(site=covar["site"].str.title())[::-1]
    assert_as_trained(study, predict(study, covar=respelled))
    assert predict(study, covar=covar.assign(age=np.nan))["PREDICTION"].notna().all()
    faults = [(None, "needs the covariates age, site"), (covar[["IID", "age"]], "no such column")]
    for table, message in [*faults, (covar.assign(site="west"), "holds west")]:
        with pytest.raises(InputError, match=message):
            predict(study, covar=table)


def test_contributions_add_up_and_name_the_loci(study):
    table = predict(study, explain=True)
    assert_as_trained(study, table)
    assert np.allclose(table.loc[:, "BASELINE":].sum(axis=1), table["PREDICTION"], atol=1e-4)
    assert set(table.columns[6:9]) == {"v10", "v70", "v130"}
    assert np.polyfit(study.covar["age"], table["age"], 1)[0] == pytest.approx(0.03, abs=0.012)
    assert (table["v10"][study.calls[10] < 0] == 0).all()


def test_the_command_scores_a_vcf(study, tmp_path):
    texts = np.array(["0/0", "0/1", "1/1", "./."])[study.calls[:, :5]]
    labels = study.data.variants.assign(QUAL=".", FILTER=".", INFO=".", FORMAT="GT")
    body = labels.join(pd.DataFrame(texts, columns=study.data.samples["IID"][:5]))
    (tmp_path / "new.vcf").write_text(
        "##fileformat=VCFv4.2\n#" + body.to_csv(sep="\t", index=False)
    )
    study.covar.to_csv(tmp_path / "covar.csv", index=False)
    inputs = ["--vcf", tmp_path / "new.vcf", "--covar", tmp_path / "covar.csv"]
    words = ["predict", study.path, *inputs, "--explain", "--out", tmp_path / "new"]
    assert CliRunner().invoke(main, list(map(str, words))).exit_code == 0
    for kind in ("predictions", "contributions"):
        table = pd.read_table(tmp_path / f"new.height.{kind}.tsv")
        assert np.allclose(table["PREDICTION"], study.fit.predictions["PREDICTION"][:5], atol=1e-4)
    frame = snpgrove.read_genotypes(vcf=tmp_path / "new.vcf", chr=1)
    assert np.array_equal(frame.fillna(-1), study.calls[:60, :5].T)
    assert (frame.index[1], frame.columns[2]) == ("person1", "v2")
