import numpy as np
import pandas as pd

import snpgrove
from snpgrove.execution.runner import Runner
from tests.small_cohorts import genotypes, strangers


def test_only_enough_jobs_that_fit_in_memory_are_shared_out():
    assert Runner(2).can_share_out(6, 1 << 30)
    assert not Runner(2).can_share_out(5, 1 << 30)
    assert not Runner(1).can_share_out(100, 1)
    assert not Runner(2, memory=1 << 30).can_share_out(100, 1 << 30)


def test_traits_on_threads_of_their_own_give_the_same_tables_and_log(tmp_path):
    rng = np.random.default_rng(0)
    calls = strangers(rng, 120, 400)
    values = calls[:12].T + rng.normal(size=(120, 12))
    values[range(6), range(6)] = np.nan  # six designs of one trait, and one of six traits
    inputs = {"bfile": genotypes(calls), "pheno": pd.DataFrame(values).add_prefix("y")}

    def files(threads):
        result = snpgrove.run(**inputs, pheno_name="all", out=tmp_path / "scan", threads=threads)
        assert list(result) == list(inputs["pheno"])
        return {p.name: p.read_bytes() for p in result.files if p.suffix in (".tsv", ".log")}

    assert files(2) == files(1)
