import os
import subprocess
import sys

import pytest

KERNEL = """
import logging, sys
import numpy as np
from snpgrove.numerics.jit import kernel

@kernel
def double(value):
    return value + value

logging.basicConfig(level=logging.INFO)
print(*(repr(double(np.dtype(name).type(1.5))) for name in sys.argv[1:]))
"""


@pytest.fixture
def start(tmp_path):
    (tmp_path / "job.py").write_text(KERNEL)

    def start(*types, cache="cache"):
        return subprocess.Popen(
            [sys.executable, tmp_path / "job.py", *types],
            env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / cache)},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    return start


def test_simultaneous_jobs_fill_one_cache_and_a_damaged_one_is_replaced(start, tmp_path):
    for job in [start("int64"), start("float64")]:
        assert job.communicate()[1].count("Compiling") == 1
    assert start("int64", "float64").communicate() == ("2 3.0\n", "")
    for path in tmp_path.rglob("*.nb?"):
        content = path.read_bytes()
        path.write_bytes(content[:400] + bytes(len(content) - 800) + content[-400:])
    output, notice = start("int64").communicate()
    assert output == "2\n" and "Compiling" in notice
    assert start("int64").communicate() == ("2\n", "")


@pytest.mark.skipif(sys.platform == "win32", reason="needs permission bits")
@pytest.mark.parametrize("opened", ["folder", "file"])
def test_a_cache_that_others_can_write_to_is_not_loaded(start, tmp_path, opened):
    start("int64").communicate()
    (path,) = tmp_path.rglob("*.nbc")
    (path if opened == "file" else path.parent).chmod(0o770)
    output, notice = start("int64").communicate()
    assert output == "2\n" and "Compiling" in notice


def test_with_nowhere_to_write_kernels_still_run(start, tmp_path):
    output, notice = start("float64", cache="job.py/not-a-folder").communicate()
    assert output == "3.0\n"
    assert "set NUMBA_CACHE_DIR" in notice
    assert [path.name for path in tmp_path.iterdir()] == ["job.py"]
