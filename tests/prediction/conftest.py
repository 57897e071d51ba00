from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import snpgrove
from tests.small_cohorts import genotypes, strangers


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    """400 samples with a trait and 400 without, and the files of a model trained on them."""
    rng = np.random.default_rng(1)
    calls = strangers(rng, 800, 240, least=0.25)
    x = calls - calls.mean(axis=1, keepdims=True)
    age, site = rng.uniform(20, 70, 800), rng.choice(["north", "south", "east"], 800)
    genetic = x[10] + 0.8 * x[70] + 1.2 * x[10] * x[70] + 1.5 * (calls[130] == 2)
    genetic += 0.1 * rng.standard_normal(60) @ x[180:]
    truth = 50 + genetic + 0.03 * age + 0.7 * (site == "east") + rng.standard_normal(800)
    calls[rng.random(calls.shape) < 0.01] = -1
    data = genotypes(calls)
    data.samples["IID"] = "person" + data.samples["IID"]
    data.variants["ALT"] = np.where(np.arange(240) % 10 == 4, "T", "C")
    covar = pd.DataFrame({"IID": data.samples["IID"], "age": age, "site": site})
    pheno = covar[["IID"]].assign(height=truth)[:400]
    prefix = tmp_path_factory.mktemp("study") / "fit"
    fit = snpgrove.train(bfile=data, pheno=pheno, covar=covar, out=prefix, threads=1)["height"]
    path = prefix.with_name("fit.height.model")
    return SimpleNamespace(
        calls=calls, data=data, covar=covar, pheno=pheno, truth=truth, fit=fit, path=path
    )
