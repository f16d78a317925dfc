import numpy as np
import pytest
import torch

from benchmark.data import batches
from benchmark_plugins.datasets.digits import Digits


@pytest.mark.parametrize("resident", [True, False])
def test_resident_and_streamed_batches_are_the_rows_asked_for(tmp_path, monkeypatch, resident):
    pixels = np.random.default_rng(0).integers(256, size=(20, 8, 8, 3), dtype=np.uint8)
    np.save(tmp_path / "pixels.npy", pixels)
    monkeypatch.setattr(batches, "LARGEST_RESIDENT_BYTES", pixels.size - (not resident))
    feed = batches.ImageFeed(tmp_path / "pixels.npy", Digits(), "plain", torch.device("cpu"))
    rows = torch.tensor([7, 3, 19, 0, 3, 11, 5])

    served = list(feed.batches(rows, 3))
    assert feed.resident == resident
    assert [len(batch) for batch in served] == [3, 3, 1]
    expected = (torch.tensor(pixels)[rows].permute(0, 3, 1, 2) / 255 - 0.5) / 0.25
    torch.testing.assert_close(torch.cat(served), expected)
