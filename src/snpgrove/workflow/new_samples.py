"""`predict` and `read_genotypes`: genotypes taken as they are, with nothing inferred from them."""

import logging
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from snpgrove.cohort.assemble import load_genotypes
from snpgrove.cohort.genome import listed_names, some_of
from snpgrove.cohort.join import sample_names
from snpgrove.files.writers import write_table
from snpgrove.genotypes.source import as_dosages, blocks
from snpgrove.numerics.arrays import Mask
from snpgrove.option_checks import PREDICT_FLAGS, READ_FLAGS, check_options_among
from snpgrove.prediction.applying import (
    LEAST_AVAILABLE,
    OUTSIDE,
    Inputs,
    apply_model,
    predictions_table,
)
from snpgrove.prediction.contributions import contributions_table
from snpgrove.prediction.covariate_columns import read_columns
from snpgrove.prediction.matching import match_variants
from snpgrove.prediction.model_file import load_model
from snpgrove.prediction.predictor import Predictor
from snpgrove.prediction.variant_sums import Aligned
from snpgrove.workflow.session import open_session

logger = logging.getLogger(__name__)


def predict(
    model: Predictor | str | Path, *, explain: bool = False, by_id: bool = False, **keywords: Any
) -> pd.DataFrame:
    """Score samples with a model or its file. With `explain`, the contributions are returned.

    Every flag of `snpgrove predict` is a keyword. Files are written only if `out` is given. The
    table's `attrs` hold the share of the model that was `available`, and counts of its `variants`.
    """
    options = check_options_among(PREDICT_FLAGS, "predict", keywords)
    model = model if isinstance(model, Predictor) else load_model(model)
    with open_session(options) as session:
        genotypes = load_genotypes(options, session.scratch, session.runner)
        ids = genotypes.samples[["FID", "IID"]]
        matches = match_variants(model, genotypes.variants, by_id=by_id)
        aligned = Aligned(
            genotypes.source, matches.rows, matches.is_swapped, model.means, model.call_rates
        )
        inputs = Inputs(read_columns(model.covariates, options.covar, genotypes.samples), aligned)
        applied = apply_model(model, inputs, session.runner)
        is_scored = applied.available >= LEAST_AVAILABLE
        _warn(
            ids, ~is_scored, f"have calls for under {LEAST_AVAILABLE:.0%} of the model, and get NA"
        )
        is_outside = is_scored & (applied.remoteness > OUTSIDE)
        _warn(ids, is_outside, "lie far outside the training ancestry, where accuracy is lower")
        tables = {"predictions": predictions_table(model, applied)}
        if explain:
            tables["contributions"] = contributions_table(model, inputs, applied)
        tables = {kind: _identified(ids, table) for kind, table in tables.items()}
        if options.out is not None:
            with session.publishing() as prefix:
                for kind, table in tables.items():
                    write_table(table, f"{prefix}.{model.file_stem}.{kind}.tsv")
                    logger.info("Wrote %s.%s.%s.tsv.", options.out, model.file_stem, kind)
    table = tables["contributions" if explain else "predictions"]
    table.attrs = {"available": matches.available, "variants": matches.counts}
    return table


def read_genotypes(**keywords: Any) -> pd.DataFrame:
    """Samples by variants, as float32 ALT counts with NaN for a missing call.

    It takes the genotype flags, `keep`, `remove`, `extract`, `exclude` and `chr`. The index is the
    IID, with the FID before it if IIDs repeat.
    """
    options = check_options_among(READ_FLAGS, "read_genotypes", keywords)
    with open_session(options) as session:
        genotypes = load_genotypes(options, session.scratch, session.runner)
        source, samples = genotypes.source, genotypes.samples
        values = np.empty((source.n_variants, source.n_samples), np.float32)
        for run in blocks(np.arange(source.n_variants), source.n_samples):
            values[run] = as_dosages(source.read(run))
    index = samples.set_index("IID" if samples["IID"].is_unique else ["FID", "IID"]).index
    return pd.DataFrame(values.T, index, listed_names(genotypes.variants), copy=False)


def _identified(ids: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    """The table's index holds the samples' numbers."""
    sides = ids.iloc[table.index], table
    return pd.concat([side.reset_index(drop=True) for side in sides], axis=1)


def _warn(ids: pd.DataFrame, marked: Mask, what: str) -> None:
    if marked.any():
        logger.warning("%d samples %s: %s.", marked.sum(), what, some_of(sample_names(ids[marked])))
