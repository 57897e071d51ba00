"""Power on the simulated architectures, beside BOLT-LMM and release 0.1.0."""

from functools import partial

import numpy as np
import pandas as pd

from snpgrove.numerics.chi_square import chi_square_from_log_p, log_p_from_chi_square
from validation.background.architectures import FOUR, SimulatedPanel, draw_trait
from validation.background.peers import bolt, released
from validation.defaults.stages import p_values, study_of
from validation.store import saved

SHAPE = "5000x12000"
TRAITS = 3
LOG_THRESHOLD = np.log(0.05 / 12_000)
NAMES = {"none": "Mixed model", "linear": "Slopes", "auto": "Default"}


def _inputs(panel, traits):
    covariates = panel.genotypes.samples[["FID", "IID"]].join(panel.table)
    return {"bfile": panel.prefix, "covar": covariates, **panel.phenotypes(traits)}


def _ours(panel, traits, causal, background):
    """A row for each causal variant of each trait."""
    scanned = panel.ids(np.unique(np.concatenate(causal)))
    study = study_of(
        **_inputs(panel, traits), extract=scanned, background=background, subsets="off"
    )
    return pd.concat(
        table.loc[own] for table, own in zip(p_values(study).values(), causal, strict=True)
    )


def _measured(panel, name, traits, causal, backgrounds=tuple(NAMES)):
    compute, folder = partial(_ours, panel, traits, causal), panel.setting.output
    return {
        NAMES[kind]: saved(folder / f"{name}-{kind}.tsv", partial(compute, kind))
        for kind in backgrounds
    }


def _drawn(panel, architecture, count=TRAITS):
    return zip(*(draw_trait(panel, architecture, number) for number in range(count)), strict=True)


def _bolt(panel, architecture, traits, causal):
    tables = [
        saved(panel.setting.output / f"bolt-{architecture}-{n}.tsv", partial(bolt, panel, values))
        for n, values in enumerate(traits)
    ]
    rows = pd.concat(table.loc[own] for table, own in zip(tables, causal, strict=True))
    names = {"mixed": "BOLT-LMM's mixed model", "bolt": "BOLT-LMM"}
    log_p = {name: log_p_from_chi_square(rows[column]) for column, name in names.items()}
    return {name: pd.DataFrame({"log_p": x, "log_p_trend": x}) for name, x in log_p.items()}


def _cell(table):
    found = np.count_nonzero(table["log_p"] < LOG_THRESHOLD)
    return f"{chi_square_from_log_p(table['log_p_trend']).mean():.1f} / {found}"


def architectures(setting):
    """Each cell is the mean trend chi-square at the causal variants / the loci found."""
    panel, rows = SimulatedPanel(setting, SHAPE), []
    for architecture in FOUR:
        traits, causal = _drawn(panel, architecture)
        tables = _bolt(panel, architecture, traits, causal)
        tables |= _measured(panel, architecture, traits, causal)
        rows.append({"Trait": architecture} | {name: _cell(t) for name, t in tables.items()})
    return pd.DataFrame(rows)


def nothing_to_gain(setting):
    """The mean chi-square at the causal variants, over the mixed model's."""
    panel, rows = SimulatedPanel(setting, SHAPE), []
    for architecture, count in (("polygenic", 2), ("one locus", 6)):
        tables = _measured(panel, architecture, *_drawn(panel, architecture, count))
        means = pd.Series(
            {n: chi_square_from_log_p(t["log_p_trend"]).mean() for n, t in tables.items()}
        )
        rows.append({"Trait": architecture, **(means / means[NAMES["none"]]).iloc[1:]})
    return pd.DataFrame(rows)


def binary(setting):
    """The loci found, over two traits of each architecture."""
    panel, rows = SimulatedPanel(setting, SHAPE), []
    drawn = [draw_trait(panel, architecture, n) for architecture in FOUR for n in range(2)]
    causal = [variants for _, variants in drawn]
    for share in (0.3, 0.05):
        traits = [1 * (values > np.quantile(values, 1 - share)) for values, _ in drawn]
        earlier = partial(released, _inputs(panel, traits))
        p_earlier = saved(setting.output / f"released-{share}.npy", earlier)
        found = {"0.1.0": np.log(np.take_along_axis(p_earlier, np.array(causal), axis=1))}
        tables = _measured(panel, f"cases-{share}", traits, causal, ("linear", "auto"))
        found |= {name: table["log_p"] for name, table in tables.items()}
        counts = {name: np.count_nonzero(log_p < LOG_THRESHOLD) for name, log_p in found.items()}
        rows.append({"Cases": f"{share:.0%}", "Planted": np.size(causal), **counts})
    return pd.DataFrame(rows)
