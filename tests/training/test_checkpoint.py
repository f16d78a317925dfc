from collections import deque
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from benchmark.training import checkpoint

CPU = torch.device("cpu")
PLAIN = st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["tensor", "é"])
NESTED = st.recursive(
    PLAIN,
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(PLAIN, inner),
    max_leaves=12,
)


@given(NESTED)
def test_plain_values_come_back_with_their_types(value):
    with TemporaryDirectory() as folder:
        checkpoint.write(Path(folder, "a"), value)
        assert repr(checkpoint.read(Path(folder, "a"), CPU)) == repr(value)


def test_tensors_and_arrays_come_back_and_a_changed_byte_is_noticed(tmp_path):
    grid = torch.arange(6).view(2, 3)
    state = [grid, grid.T, torch.tensor(True), grid.bfloat16(), torch.empty(0), np.float32(2)]
    state += [np.arange(3, dtype=np.uint32), deque([1], 2)]
    checkpoint.write(path := tmp_path / "a", state)
    assert repr(checkpoint.read(path, CPU)) == repr(state)

    path.write_bytes(path.read_bytes()[:-1] + b"\x07")
    with pytest.raises(checkpoint.Damaged, match="hash"):
        checkpoint.read(path, CPU)
