import gzip
import hashlib
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import snpgrove
from snpgrove import InputError

# Written when the format was new, with six samples and what it gave them. Never write these again.
FIXTURES = Path(__file__).with_name("fixtures")
FIRST_MODEL = FIXTURES / "version1.model"


def document(path):
    return json.loads(gzip.decompress(path.read_bytes().split(b"\n", 1)[1]))


def by_the_manual(model, inputs):
    """One sample's score, straight from docs/model-file.md."""
    score, ancestry = model["scores"][0], model["ancestry"]
    trees, products, waves = score["trees"], score["products"], score["waves"]

    means, rates = (np.array(model["variants"][key]) for key in ("mean", "call_rate"))
    stand_ins = np.append([np.nan] * 2, np.where(rates < 0.98, np.rint(means) - means, np.nan))
    seen = np.where(np.isnan(inputs), stand_ins, inputs)

    def walk(node):
        if trees["inputs"][node] == -1:
            return trees["values"][node]
        value, left = seen[trees["inputs"][node]], trees["lefts"][node]
        if np.isnan(value):
            return np.average(
                [walk(left), walk(left + 1)], weights=trees["shares"][left : left + 2]
            )
        return walk(left + int(value > trees["thresholds"][node]))

    variants = np.nan_to_num(inputs[-len(model["variants"]["id"]) :])
    coordinates = ancestry["loadings"] @ (ancestry["scales"] * variants[ancestry["variants"]])
    angles = waves["frequencies"] @ coordinates
    joint = inputs[products["inputs"]].prod(axis=1) - products["centres"]
    parts = [
        score["intercept"],
        np.nansum(score["slopes"] * inputs),
        sum(map(walk, trees["roots"])),
    ]
    parts += [np.nansum(products["weights"] * joint)]
    return sum(parts) + np.vdot(waves["weights"], [np.cos(angles), np.sin(angles)])


def test_the_first_format_still_gives_its_predictions_as_the_manual_defines_them():
    table = pd.read_table(FIXTURES / "version1.tsv", index_col="IID")
    calls, covar = table.filter(regex=r"^v\d"), table[["age", "site"]].reset_index()
    predicted = snpgrove.predict(snpgrove.load_model(FIRST_MODEL), bfile=calls, covar=covar)
    assert np.allclose(predicted["PREDICTION"], table["EXPECTED"], atol=1e-5)
    model = document(FIRST_MODEL)
    age, site = model["covariates"]
    columns = [table["age"], table["site"] == site["categories"][1], calls[model["variants"]["id"]]]
    inputs = np.column_stack(columns) - [*age["means"], *site["means"], *model["variants"]["mean"]]
    scores = [by_the_manual(model, row) for row in inputs]
    assert np.allclose(expit(scores), table["EXPECTED"], atol=1e-5)


def resealed(change):
    model = document(FIRST_MODEL)
    change(model)
    body = gzip.compress(json.dumps(model).encode())
    return b"snpgrove-model 1 %s\n" % hashlib.sha256(body).hexdigest().encode() + body


def set_first(name, value):
    return lambda model: model["scores"][0]["trees"][name].__setitem__(0, value)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data[:-1], "checksum"),
        (lambda data: data[:900] + bytes([data[900] ^ 1]) + data[901:], "checksum"),
        (lambda data: data.replace(b"model 1 ", b"model 2 ", 1), "version 2, newer"),
        (lambda data: b"", "not a snpgrove model"),
        (lambda data: resealed(lambda model: model.pop("variants")), "no valid model"),
        (lambda data: resealed(set_first("inputs", 10**6)), "out of range"),
        (lambda data: resealed(set_first("lefts", 0)), "do not form trees"),
    ],
)
def test_a_damaged_or_newer_file_is_refused(damage, message, tmp_path):
    (tmp_path / "bad.model").write_bytes(damage(FIRST_MODEL.read_bytes()))
    with pytest.raises(InputError, match=message):
        snpgrove.load_model(tmp_path / "bad.model")
