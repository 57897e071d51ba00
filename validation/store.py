"""Finished pieces of an experiment, kept on disk so that an interrupted run goes on."""

import numpy as np
import pandas as pd

from snpgrove.files.writers import atomic_path

# How an array, a dictionary of arrays and a table are written and read.
FORMS = {
    ".npy": (np.save, np.load),
    ".npz": (lambda path, arrays: np.savez(path, **arrays), lambda path: dict(np.load(path))),
    ".tsv": (lambda path, table: table.to_csv(path, sep="\t", index=False), pd.read_table),
}


def saved(path, compute):
    """What `compute` returns, computed only if the file is not there yet."""
    write, read = FORMS[path.suffix]
    if not path.exists():
        value = compute()
        with atomic_path(path) as temporary:
            write(temporary, value)
    return read(path)
