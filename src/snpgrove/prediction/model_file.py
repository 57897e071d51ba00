"""The model file: a line with its version and checksum, then compressed JSON.

docs/model-file.md defines it. Every later release must read what this one writes.
"""

import gzip
import hashlib
import json
import re
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from snpgrove.cohort.traits import file_stems
from snpgrove.errors import InputError
from snpgrove.files.reading import existing
from snpgrove.files.writers import atomic_path
from snpgrove.genotypes.labels import variant_frame
from snpgrove.numerics.arrays import Array
from snpgrove.prediction.covariate_columns import Covariate
from snpgrove.prediction.parts import LEAF, Placement, Products, Score, SplitTrees, Waves
from snpgrove.prediction.predictor import NO_LOCUS, Predictor
from snpgrove.prediction.tree_walks import DEEPEST
from snpgrove.version import __version__

FORMAT_VERSION = 1
FIRST_LINE = re.compile(rb"snpgrove-model (\d{1,9}) (.*)\n")
VARIANT_KEYS = {"chromosome": "CHROM", "position": "POS", "id": "ID", "ref": "REF", "alt": "ALT"}


def save_model(model: Predictor, path: str | Path) -> None:
    text = json.dumps(_document(model), default=_listed, separators=(",", ":"), allow_nan=False)
    body = gzip.compress(text.encode(), compresslevel=1, mtime=0)
    first_line = f"snpgrove-model {FORMAT_VERSION} {hashlib.sha256(body).hexdigest()}\n"
    with atomic_path(path) as temporary:
        temporary.write_bytes(first_line.encode() + body)


def load_model(path: str | Path) -> Predictor:
    """The model that `snpgrove train` saved. A damaged or newer file raises `InputError`."""
    with existing(str(path)).open("rb") as file:
        header = FIRST_LINE.fullmatch(file.readline(200))
        if header is None:
            raise InputError(
                f"{path} is not a snpgrove model, or is damaged: it does not start with "
                "'snpgrove-model' and a version. Give the .model file that `snpgrove train` wrote."
            )
        if int(header[1]) > FORMAT_VERSION:
            raise InputError(
                f"{path} is a model of format version {int(header[1])}, newer than the version "
                f"{FORMAT_VERSION} that snpgrove {__version__} reads. Upgrade snpgrove."
            )
        body = file.read()
    damaged = f"{path} is damaged: {{}}. Copy it again, or train the model again."
    if hashlib.sha256(body).hexdigest().encode() != header[2]:
        raise InputError(damaged.replace("{}", "its checksum does not match its contents"))
    try:
        return _model(json.loads(gzip.decompress(body)))
    except (
        ValueError,
        LookupError,
        TypeError,
        OverflowError,
        OSError,
        EOFError,
        zlib.error,
    ) as error:
        raise InputError(
            damaged.replace("{}", f"it holds no valid model ({error!r:.100})")
        ) from None


def _listed(values: Array | pd.Series) -> list[Any]:
    return values.tolist()


def _document(model: Predictor) -> dict[str, Any]:
    return {
        "written_by": __version__,
        "trait": model.trait,
        "classes": model.classes,
        "n_samples": model.n_samples,
        "n_variants_read": model.n_variants_read,
        "covariates": [vars(covariate) for covariate in model.covariates],
        "variants": {key: model.variants[column] for key, column in VARIANT_KEYS.items()}
        | {"mean": model.means, "call_rate": model.call_rates}
        | {"importance": model.importance, "locus": model.loci},
        "ancestry": vars(model.placement),
        "scores": [
            {"intercept": score.intercept, "slopes": score.slopes}
            | {name: vars(getattr(score, name)) for name in ("products", "trees", "waves")}
            for score in model.scores
        ],
    }


def _model(document: dict[str, Any]) -> Predictor:
    """Compiled code trusts these arrays, so every size and index is checked here."""
    variants, ancestry, trait = document["variants"], document["ancestry"], str(document["trait"])
    labels = [variants[key] for key in ("id", "ref", "alt", "chromosome", "position")]
    count, used = len(labels[0]), len(ancestry["variants"])
    covariates = list(map(_covariate, document["covariates"]))
    n_inputs = count + sum(len(covariate.means) for covariate in covariates)
    placement = Placement(
        _indices(ancestry["variants"], 0, count, used),
        _numbers(ancestry["scales"], used),
        _numbers(ancestry["loadings"], len(ancestry["loadings"]), used),
        float(ancestry["usual"]),
        float(ancestry["spread"]),
    )
    scores = [_score(score, n_inputs, len(placement.loadings)) for score in document["scores"]]
    _require(used > 0 and len(scores) == max(len(document["classes"]), 1), "a part is missing")
    return Predictor(
        trait=trait,
        file_stem=file_stems([trait])[trait],
        classes=list(map(str, document["classes"])),
        n_samples=int(document["n_samples"]),
        n_variants_read=int(document["n_variants_read"]),
        covariates=covariates,
        variants=variant_frame("The model", *labels),
        means=_numbers(variants["mean"], count),
        call_rates=_numbers(variants["call_rate"], count),
        importance=_numbers(variants["importance"], count),
        loci=_indices(variants["locus"], NO_LOCUS, count, count),
        placement=placement,
        scores=scores,
    )


def _covariate(entry: dict[str, Any]) -> Covariate:
    categories, means = list(map(str, entry["categories"])), list(map(float, entry["means"]))
    _require(len(means) == max(len(categories) - 1, 1), "a covariate lacks its means")
    return Covariate(str(entry["name"]), categories, means)


def _score(entry: dict[str, Any], n_inputs: int, n_axes: int) -> Score:
    products, waves = entry["products"], entry["waves"]
    n_products, n_waves = len(products["weights"]), len(waves["frequencies"])
    return Score(
        float(entry["intercept"]),
        _numbers(entry["slopes"], n_inputs),
        Products(
            _indices(products["inputs"], 0, n_inputs, n_products, 2),
            *(_numbers(products[key], n_products) for key in ("centres", "weights")),
        ),
        _trees(entry["trees"], n_inputs),
        Waves(
            _numbers(waves["frequencies"], n_waves, n_axes), _numbers(waves["weights"], 2, n_waves)
        ),
    )


def _trees(entry: dict[str, Any], n_inputs: int) -> SplitTrees:
    size = len(entry["inputs"])
    trees = SplitTrees(
        _indices(entry["roots"], 0, size, len(entry["roots"])),
        _indices(entry["inputs"], LEAF, n_inputs, size),
        _numbers(entry["thresholds"], size),
        _indices(entry["lefts"], 0, size + 1, size),
        *(_numbers(entry[key], size) for key in ("shares", "values")),
    )
    visits, level = np.zeros(size, np.int64), trees.roots
    for _ in range(DEEPEST + 1):
        np.add.at(visits, level, 1)
        lefts = np.unique(trees.lefts[level[trees.inputs[level] != LEAF]])
        level = np.concatenate([lefts, lefts + 1])
    _require(not len(level) and bool((visits == 1).all()), "its nodes do not form trees")
    return trees


def _numbers(values: Any, *shape: int) -> Array:
    numbers = np.array(values, np.float32).reshape(shape)
    _require(bool(np.isfinite(numbers).all()), "a number is not finite")
    return numbers


def _indices(values: Any, low: int, end: int, *shape: int) -> Array:
    indices = np.array(values, np.int32).reshape(shape)
    _require(bool(((low <= indices) & (indices < end)).all()), "an index is out of range")
    return indices


def _require(condition: bool, fault: str) -> None:
    if not condition:
        raise ValueError(fault)
