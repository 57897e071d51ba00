"""Do the engine's errors and importances lie within the range of ranger's and gbm's?

Each program is fitted with 20 seeds. Our mean must lie between the peer's least and greatest
value, for the error and for every feature's importance. Needs R with ranger and gbm.
"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.special import expit

from snpgrove.trees.binning import MAX_BINS, bin_columns, encode
from snpgrove.trees.boosting import BoostingSettings, fit_boosting
from snpgrove.trees.descent import summed_predictions
from snpgrove.trees.forest import ForestSettings, fit_forest
from validation.markdown import markdown

SEEDS = 20
SAMPLES = 500  # fitted, and as many held out
TREES = 200
DESIGNS = ("calls", 16, 4), ("calls", 48, 16), ("dosages", 16, 4)  # features and mtry


def simulate(coding, features):
    """Dosages have two decimals, so that binning loses nothing and the programs can agree."""
    random = np.random.default_rng(1)
    calls = random.binomial(2, np.linspace(0.5, 0.05, features), (2 * SAMPLES, features))
    trait = 0.7 * calls[:, 0] + 1.0 * (calls[:, 1] == 2) + 0.6 * calls[:, 2] * calls[:, 3]
    trait += random.normal(size=2 * SAMPLES)
    values = (
        np.clip(calls + random.normal(0, 0.2, calls.shape), 0, 2).round(2)
        if coding == "dosages"
        else calls
    )
    return pd.DataFrame(values).assign(trait=trait, case=1 * (trait > np.median(trait)))


def peers_fits(data, mtry):
    with TemporaryDirectory() as folder:
        given, result = Path(folder, "given.csv"), Path(folder, "result.csv")
        data.to_csv(given, index=False)
        script = Path(__file__).with_suffix(".R")
        subprocess.run(["Rscript", script, given, str(SEEDS), str(mtry), result], check=True)
        return pd.read_csv(result, header=None, index_col=0)


def our_fit(data, model, mtry, seed):
    """The error, then the importances."""
    kind, variant = model.split()
    values = data.drop(columns=["trait", "case"]).to_numpy(np.float32).T
    binned = bin_columns(values[:, :SAMPLES], MAX_BINS)
    binary = kind == "classification" or variant == "bernoulli"
    outcome, held_out = np.split(data["case" if binary else "trait"].to_numpy(), 2)
    if kind != "boosting":
        settings = ForestSettings(TREES, mtry=mtry, importance=variant)
        forest = fit_forest(binned, outcome, settings, seed, classes=2 * binary)
        return forest.oob_error, *forest.importance
    settings = BoostingSettings(TREES, shrinkage=0.02, loss=variant, keep_trees=True)
    fit = fit_boosting(binned, outcome, settings, seed)
    scores = fit.baseline + summed_predictions(fit.trees, encode(values[:, SAMPLES:], binned.edges))
    predictions = expit(scores[:, 0]) if binary else scores[:, 0]
    return np.mean((predictions - held_out) ** 2), *fit.importance


def compare(coding, features, mtry):
    data = simulate(coding, features)
    for model, theirs in peers_fits(data, mtry).groupby(level=0, sort=False):
        ours = np.mean([our_fit(data, model, mtry, seed) for seed in range(SEEDS)], axis=0)
        low, high = theirs.min().to_numpy(), theirs.max().to_numpy()
        inside = (low <= ours) & (ours <= high)
        yield {
            "Features": f"{features} {coding}",
            "Model": model,
            "Our error": f"{ours[0]:.4f}",
            "Peer's range": f"{low[0]:.4f}–{high[0]:.4f}",
            "Importances in range": f"{inside[1:].sum()} of {features}",
            "Summed importance, ours / peer's": ours[1:].sum() / theirs.mean().iloc[1:].sum(),
            "Passed": inside.all(),
        }


def main():
    table = pd.DataFrame([row for design in DESIGNS for row in compare(*design)])
    print(markdown(table))
    sys.exit(0 if table["Passed"].all() else 1)


if __name__ == "__main__":
    main()
