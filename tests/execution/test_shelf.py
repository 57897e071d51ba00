import pickle

import numpy as np
import pandas as pd

import snpgrove
from snpgrove.execution.shelf import Shelf
from snpgrove.workflow import estimates
from tests.small_cohorts import genotypes, strangers


def test_entries_come_back_in_order_with_the_objects_that_they_share(tmp_path):
    shared = {"changed": False}
    shelf = Shelf(["a", "b", "c", "absent"], 1, tmp_path, [shared])
    for name in "cab":
        shelf.put(name, (name, shared))
    shared["changed"] = True
    assert list(shelf.items()) == [(name, (name, shared)) for name in "abc"]
    assert shelf["b"][1] is shared
    assert "absent" not in shelf
    assert pickle.loads(pickle.dumps(shelf)) == dict(shelf)
    assert not list(tmp_path.iterdir())


def test_results_that_wait_on_disk_give_the_same_files(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    calls = strangers(rng, 150, 300)
    traits = pd.DataFrame(calls[[5, 90, 200]].T + rng.normal(size=(150, 3))).add_prefix("y")

    def files():
        inputs = {"bfile": genotypes(calls), "pheno": traits, "pheno_name": "all"}
        result = snpgrove.run(**inputs, out=tmp_path / "scan", threads=1)
        written = {path.name: path.read_bytes() for path in result.files if path.suffix != ".log"}
        return written, result["y2"].loci["ID"].tolist()

    held = files()
    monkeypatch.setattr(estimates, "HELD_RESULT_BYTES", 0)
    assert files() == held
    assert held[1] == ["v200"]
