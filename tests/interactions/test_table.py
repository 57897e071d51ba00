import numpy as np
import pytest

from snpgrove.cohort.covariates import Term
from snpgrove.interactions.table import covariate_groups


@pytest.mark.parametrize(
    ("values", "labels", "groups", "names"),
    [
        ([2.0, 1, 2], None, [1, 0, 1], ["1", "2"]),
        ([6.5, 1, 2, 3, 4, 5], None, [2, 0, 0, 1, 1, 2], ["1 to 2", "3 to 4", "5 to 6.5"]),
        ([0.0] * 7 + [1, 2, 3], None, [0] * 7 + [1] * 3, ["0", "1 to 3"]),
        ([2, 0, 2], list("abc"), [1, 0, 1], ["a", "c"]),
        ([0, 1, 1, 2, 3, 3, 3], list("abcd"), [2, 1, 1, 2, 0, 0, 0], ["d", "b", "a, c"]),
    ],
)
def test_covariate_groups(values, labels, groups, names):
    found = covariate_groups(Term("x", np.array(values), labels), np.arange(len(values)))
    assert (found[0].tolist(), found[1]) == (groups, names)
