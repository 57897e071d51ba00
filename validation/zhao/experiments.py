"""Which analyses each table compares, and on how many data sets and trees."""

from itertools import product

import pandas as pd

from validation.zhao import rates
from validation.zhao.figures import save_histograms
from validation.zhao.methods import METHODS
from validation.zhao.simulations import RAW, SCALED, simulate_ranks

MAIN_METHODS = ("none", "eigenstrat", "mds")
HEADLINE = (1, "moderate")
PAPER = {"none": (0.446, 0.827), "eigenstrat": (0.808, 0.048), "mds": (0.830, 0.092)}
PAPER_TREES = 1000
HEADLINE_DATA_SETS, DATA_SETS = 1000, 200
R_DATA_SETS, R_TREES = 80, 100

MODERATE = [(scenario, "moderate") for scenario in (1, 2, 3)]
EXTREME = [(scenario, "extreme") for scenario in (1, 2, 3)]
ADMIXED = [(4, "moderate"), (4, "extreme")]
# A variant of the analysis, the analysis that it is set against, and the settings.
SIDE_EXPERIMENTS = [
    ("ordinal", "eigenstrat", [HEADLINE]),
    ("multinomial", "eigenstrat", [HEADLINE]),
    ("imse", "none", MODERATE),
    ("predictors", "none", [HEADLINE]),
    ("trait", "eigenstrat", [HEADLINE, (1, "extreme")]),
    ("twenty", "eigenstrat", [HEADLINE]),
    # In scenario 3, only the moderate level confounds the differentiated SNPs.
    ("phylo", "mds", [(3, "moderate"), (3, "extreme")]),
    ("dosage", "guess", [HEADLINE]),
]


def headline(folder, data_sets):
    """Scenario 1, moderate, beside the only simulated figures in the paper's text."""
    found = simulate_ranks(folder, HEADLINE, MAIN_METHODS, data_sets, PAPER_TREES)
    rows = []
    for name, ranks in found.items():
        paper = dict(zip(rates.headline(ranks[SCALED]), PAPER[name], strict=True))
        for source, row in [
            ("paper", {column: f"{value:.3f}"[1:] for column, value in paper.items()}),
            ("snpgrove, scaled", rates.headline(ranks[SCALED])),
            ("snpgrove, raw", rates.headline(ranks[RAW])),
        ]:
            rows.append({"Method": METHODS[name].label, "Source": source, **row})
    return pd.DataFrame(rows)


def paper_table(folder, settings, trees):
    """One of Tables 1 to 3; each setting's histograms go into the folder."""
    rows = []
    for setting in settings:
        data_sets = HEADLINE_DATA_SETS if setting == HEADLINE else DATA_SETS
        found = simulate_ranks(folder, setting, MAIN_METHODS, data_sets, trees)
        # Raw importance settles with fewer trees than scaled, so it leads where trees are few.
        raw = {name: ranks[RAW] for name, ranks in found.items()}
        path = folder / "ranks-{}-{}.png".format(*setting)
        save_histograms(raw, f"Scenario {_describe(setting)}", path)
        for name, ranks in found.items():
            row = {"Scenario": _describe(setting), "Method": METHODS[name].label}
            rows.append(row | rates.every_rate(ranks[RAW]) | {"Scaled": rates.brief(ranks[SCALED])})
    return pd.DataFrame(rows)


def side_experiments(folder, trees):
    rows = []
    for name, baseline, settings in SIDE_EXPERIMENTS:
        for setting in settings:
            found = simulate_ranks(folder, setting, (name, baseline), DATA_SETS, trees)
            ranks, against = found[name][RAW], found[baseline][RAW]
            row = {"Analysis": METHODS[name].label, "Scenario": _describe(setting)}
            row |= rates.headline(ranks) | {"Against": METHODS[baseline].label}
            row |= rates.paired_differences(ranks, against)
            rows.append(row | {"Scaled": rates.brief(found[name][SCALED])})
    return pd.DataFrame(rows)


def against_r(folder):
    """R's randomForest beside our forest, on the same data sets."""
    rows = []
    for name, measure in product(MAIN_METHODS, (SCALED, RAW)):
        ours, theirs = (
            simulate_ranks(folder, HEADLINE, [name], R_DATA_SETS, R_TREES, engine)[name][measure]
            for engine in ("snpgrove", "randomForest")
        )
        row = {"Method": METHODS[name].label, "Importance": "raw" if measure == RAW else "scaled"}
        row |= {"snpgrove": rates.brief(ours), "randomForest": rates.brief(theirs)}
        rows.append(row | rates.paired_differences(theirs, ours))
    return pd.DataFrame(rows)


def _describe(setting):
    return "{}, {}".format(*setting)
