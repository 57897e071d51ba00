"""Which samples a model of Europeans marks as outside its ancestry."""

import pandas as pd

import snpgrove


def marked_shares(setting):
    """Half of the Europeans train it, on the whole genome and then on a part."""
    folder = setting.data / "cohorts" / "kg2504"
    table = pd.read_table(folder / "pheno.tsv")
    panel = list(table["IID"][table["superpop"] == "EUR"][::2])
    inputs = {"bfile": folder / folder.name, "threads": setting.threads}
    traits = {"pheno": table, "pheno_name": "SIM_null_superpop"}
    shares = {}
    for chromosomes in ("1-22", "1-6"):
        (fit,) = snpgrove.train(**inputs, **traits, keep=panel, chr=chromosomes).values()
        scored = snpgrove.predict(fit.model, **inputs, remove=panel).merge(table, on="IID")
        shares[chromosomes] = (scored["OUTSIDE_ANCESTRY"] == "Y").groupby(scored["superpop"]).mean()
    return pd.DataFrame(shares).T.reset_index(names="Chromosomes")
