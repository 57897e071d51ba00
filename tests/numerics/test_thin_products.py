"""The thin products against NumPy's, at every kind of edge and at every width of vector."""

import os
import subprocess
import sys
from itertools import product
from pathlib import Path

import numpy as np
import pytest

from snpgrove.numerics.thin_products import add_combinations, row_products


def test_products_and_combinations_match_numpy():
    rng = np.random.default_rng(1)
    for n_left, n_right, length in product((0, 1, 4, 9), (0, 1, 3, 7), (1, 15, 64, 4133, 9000)):
        left, right = (rng.normal(size=(count, length)) for count in (n_left, n_right))
        np.testing.assert_allclose(row_products(left, right), left @ right.T, atol=1e-3)
        weights, target = rng.normal(size=(n_right, n_left)).T, left.astype(np.float32)
        add_combinations(target, weights, right)
        np.testing.assert_allclose(target, left + weights @ right, atol=1e-5)


def test_a_strided_target_is_refused():
    with pytest.raises(TypeError, match="C-ordered"):
        add_combinations(np.ones((3, 80), np.float32)[:, ::2], np.ones((3, 1)), np.ones((1, 40)))


def test_a_generic_processor_matches_numpy_too():
    script = "import tests.numerics.test_thin_products as t\n"
    script += "t.test_products_and_combinations_match_numpy()"
    environment = os.environ | {"NUMBA_CPU_NAME": "generic"}
    subprocess.run(
        [sys.executable, "-c", script], env=environment, cwd=Path(__file__).parents[2], check=True
    )
