import errno
import pickle
import resource
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from snpgrove.execution.checkpoints import Checkpoints
from snpgrove.execution.packing import pack, unpack
from snpgrove.genotypes.source import ArraySource

DTYPES = st.sampled_from(["?", "i1", "u8", "f4", "f8", "U3", "i4,f8"]).map(np.dtype)
LEAVES = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(),
    st.text(),
    arrays.from_dtype(np.dtype("f4")),
    arrays.arrays(DTYPES, arrays.array_shapes(min_dims=0, min_side=0)),
    st.lists(st.text()).map(lambda words: np.array(words, object)),
)
VALUES = st.recursive(
    LEAVES,
    lambda inner: st.one_of(
        st.lists(inner),
        st.tuples(inner, inner),
        st.dictionaries(st.text() | st.integers(), inner),
        inner.map(ArraySource),
    ),
    max_leaves=6,
)


@dataclass
class Foreign:
    value: int


@settings(max_examples=100, derandomize=True, deadline=None)
@given(VALUES)
def test_values_come_back_with_their_types(tmp_path_factory, value):
    checkpoints = Checkpoints(tmp_path_factory.getbasetemp())
    returned = checkpoints.save("value", value)
    with np.printoptions(floatmode="unique"):
        assert repr(checkpoints.load("value")) == repr(returned) == repr(value)


def test_a_fresh_array_has_the_layout_of_a_restored_one(tmp_path):
    matrix = np.arange(24.0).reshape(4, 6)
    checkpoints = Checkpoints(tmp_path)
    fresh = checkpoints.save("views", [matrix.T, matrix[:, ::-2]])
    assert [a.strides for a in fresh] == [a.strides for a in checkpoints.load("views")]


def test_every_truncation_and_changed_byte_is_noticed(tmp_path):
    checkpoints = Checkpoints(tmp_path)
    checkpoints.save("part", [ArraySource(np.eye(3)), np.arange(2)])
    [path] = tmp_path.iterdir()
    whole = path.read_bytes()
    for end in range(len(whole)):
        for damaged in (whole[:end], whole[:end] + bytes([whole[end] ^ 1]) + whole[end + 1 :]):
            path.write_bytes(damaged)
            with pytest.raises(KeyError):
                checkpoints.load("part")


def test_names_cannot_leave_the_folder(tmp_path):
    (tmp_path / "inner").mkdir()
    Checkpoints(tmp_path / "inner").save("../" + "x" * 500, 1)
    assert [path.parent.name for path in tmp_path.rglob("*.saved")] == ["inner"]


@pytest.mark.parametrize("value", [Foreign(1), {1, 2}, pickle])
def test_other_objects_are_not_saved(value):
    with pytest.raises(TypeError, match="cannot be saved"):
        pack(value, [])


@pytest.mark.parametrize(
    ("module", "name"), [("pstats", "FunctionProfile"), ("snpgrove.workflow.session", "Path")]
)
def test_only_our_own_dataclasses_are_restored(module, name):
    with pytest.raises(ValueError, match="not one of snpgrove's"):
        unpack(["dataclass", module, name, {}], [])


def test_a_failed_write_names_its_cause_and_leaves_no_file(tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, limits[1]))
    try:
        with pytest.raises(OSError) as failure:
            Checkpoints(tmp_path).save("large", np.zeros(1 << 20))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert failure.value.errno == errno.EFBIG
    assert not list(tmp_path.iterdir())
