"""Finished pieces of an experiment, kept on disk so that an interrupted run goes on."""

import numpy as np

from snpgrove.io.writers import atomic_path

FORMAT_VERSION = 1


def saved(folder, labels, compute):
    """The array that `compute` returns, computed only if no file has these labels."""
    path = folder / f"version{FORMAT_VERSION}" / ("-".join(map(str, labels)) + ".npy")
    if not path.exists():
        values = compute()
        with atomic_path(path) as temporary:
            np.save(temporary, values)
    return np.load(path)
