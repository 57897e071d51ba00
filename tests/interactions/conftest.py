import numpy as np
import pandas as pd
import pytest

import snpgrove
from snpgrove.genotypes.labels import sample_frame, variant_frame
from snpgrove.genotypes.source import ArraySource, Genotypes
from tests.execution.conftest import cluster, dask_processes  # noqa: F401

N_CHROMOSOMES = 10


@pytest.fixture
def stream():
    return np.random.default_rng(6)


@pytest.fixture
def calls(stream):
    """600 unlinked variants of 1,500 samples."""
    return stream.binomial(2, stream.uniform(0.3, 0.5, (600, 1)), (600, 1500)).astype(np.int8)


@pytest.fixture
def run():
    """A run on calls that lie 100 kb apart on ten chromosomes, with IDs v0, v1 and so on."""

    def run(calls, values, covariates=None, **options):
        numbers, length = np.arange(len(calls)), len(calls) // N_CHROMOSOMES
        samples = sample_frame([f"s{number}" for number in range(calls.shape[1])])
        variants = variant_frame(
            "test",
            [f"v{number}" for number in numbers],
            "A",
            "C",
            (1 + numbers // length).astype(str),
            100_000 * (1 + numbers % length),
        )
        ids = samples[["FID", "IID"]]
        return snpgrove.run(
            bfile=Genotypes(ArraySource(calls), samples, variants),
            pheno=ids.assign(trait=values),
            covar=None if covariates is None else ids.join(pd.DataFrame(covariates)),
            **{"threads": 1, "structure": "pca", "maf_correction": "none", "trees": 5} | options,
        )["trait"]

    return run
