"""python -m validation.trials [--only NAME ...]: false hits and power in unbalanced trials.

The maize lines grow at three sites. Polygenic effects, which partly differ by site, lie on the odd
chromosomes, and only the even ones are scanned.
"""

import numpy as np
import pandas as pd

import snpgrove
from snpgrove.genotypes.centring import centred
from snpgrove.numerics.arrays import random_stream, standardised
from snpgrove.numerics.chi_square import chi_square_from_log_p
from validation.defaults.command import run_experiments
from validation.defaults.panels import Panel, effect_code

BATCH, NULL_TRAITS = 10, 400
# Each site's effect, its blocks, and the deviation of its plots' noise.
SITES = {"north": (0.0, 1, 1.0), "south": (3.0, 2, 1.0), "west": (-2.0, 3, 1.3)}
# Deviations of a line's polygenic value, of its polygenic response to a site, and of the rest.
POLYGENIC, RESPONSE, OWN = 0.7, 0.4, 0.3


def polygenic(panel, stream):
    calls = centred(panel.calls[panel.spread(10**9, panel.is_odd)])
    return standardised(stream.standard_normal(len(calls)) @ calls)


def trial(panel, stream, planted):
    """A table of plots. Whether a line grows at the third site follows its genotype."""
    names = panel.genotypes.samples["IID"].to_numpy()
    values = POLYGENIC * polygenic(panel, stream) + stream.normal(0, OWN, len(names))
    chances = 0.7, 0.7, np.where(polygenic(panel, stream) > 0, 0.9, 0.3)
    tables = []
    for (site, (shift, blocks, noise)), chance, extra in zip(
        SITES.items(), chances, planted, strict=True
    ):
        local = values + shift + extra + RESPONSE * polygenic(panel, stream)
        is_grown = stream.random(len(names)) < chance
        for block in range(blocks):
            plots = local + stream.normal(0, 0.3) + stream.normal(0, noise, len(names))
            table = pd.DataFrame({"line": names, "site": site, "block": block, "y": plots})
            tables.append(table[is_grown & (stream.random(len(names)) < 0.85)])
    return pd.concat(tables, ignore_index=True)


def scan(panel, table, **options):
    options |= {"chr": "2,4,6,8,10", "pairs": False, "threads": panel.setting.threads}
    return snpgrove.run(bfile=panel.prefix, pheno=table, **options)["y"]


def line_means(table):
    """Each line's mean of its plots' deviations from their block's mean."""
    deviations = table["y"] - table.groupby(["site", "block"])["y"].transform("mean")
    return deviations.groupby(table["line"]).mean()


def plant(panel, stream):
    """A common, well called variant of the even chromosomes, and its code of variance 1."""
    is_called = (panel.calls >= 0).mean(axis=1) > 0.9
    variant = stream.choice(
        np.flatnonzero(~panel.is_odd & is_called & (panel.minor_frequency > 0.2))
    )
    return variant, effect_code(panel.calls[variant], "additive")


def replicates(setting, name, count, one, saved_as=None):
    panel = Panel(setting, "maize_mdp")

    def batch(number):
        streams = (random_stream(1, name, number, at) for at in range(BATCH))
        return pd.DataFrame([one(panel, stream) for stream in streams])

    table = setting.batches(saved_as or name, count // BATCH, batch)
    return table.mean().to_frame().T.assign(traits=len(table)).astype({"traits": str})


def false_hits(setting):
    def one(panel, stream):
        result = scan(panel, trial(panel, stream, np.zeros(3)), environment="site")
        return {"with a locus": len(result.loci) > 0, "with a site effect": len(result.pairs) > 0}

    return replicates(setting, "null", NULL_TRAITS, one)


def false_hits_of_means(setting):
    """The same trials, without any of the code for trials."""

    def one(panel, stream):
        means = line_means(trial(panel, stream, np.zeros(3)))
        return {"with a locus": len(scan(panel, means).loci) > 0}

    return replicates(setting, "null", NULL_TRAITS, one, "null-means")


def power(setting):
    def one(panel, stream):
        variant, code = plant(panel, stream)
        table = trial(panel, stream, [0.3 * code] * 3)
        row = {}
        for name, pheno in (("trial", table), ("means", line_means(table))):
            result = scan(panel, pheno)
            p_value = result.variants.set_index("ID").loc[panel.ids([variant]), "P"].to_numpy()
            row[f"found, {name}"] = p_value[0] < result.record["threshold"]
            row[f"chi-square, {name}"] = chi_square_from_log_p(np.log(p_value))[0]
        return row

    return replicates(setting, "power", 60, one)


def site_effects(setting):
    def one(panel, stream):
        variant, code = plant(panel, stream)
        pairs = scan(panel, trial(panel, stream, [0, 0.7 * code, 0]), environment="site").pairs
        return {"found": (pairs["ID1"] == panel.ids([variant])[0]).any()}

    return replicates(setting, "sites", 20, one)


if __name__ == "__main__":
    experiments = false_hits, false_hits_of_means, power, site_effects
    run_experiments({each.__name__: each for each in experiments}, "trials", __doc__)
