import numpy as np
import pytest
import torch

from benchmark import File, Folder
from benchmark.data import batches
from pictures import encoded, feed, given, noise, put, served


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda:0", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("resident", [True, False])
def test_resident_and_streamed_batches_are_the_rows_asked_for(
    tmp_path, monkeypatch, resident, device
):
    pixels = np.random.default_rng(0).integers(256, size=(20, 3, 8, 8), dtype=np.uint8)
    monkeypatch.setattr(batches, "LARGEST_RESIDENT_BYTES", pixels.size * (3 if resident else 1))
    monkeypatch.setattr(batches, "SHARE_OF_FREE_MEMORY", 0.25 * resident)
    mean = torch.tensor([0.5, 0.4, 0.1])
    source = feed(
        given(pixels, mean=mean.tolist(), std=[0.25]), tmp_path, "plain", 8, device=device
    )
    rows = torch.tensor([7, 3, 19, 0, 3, 11, 5, *range(18)])

    parts = list(source.batches(rows, 3))
    assert (source.resident is not None) == resident
    assert [len(batch) for batch in parts] == [3] * 8 + [1]
    expected = (torch.tensor(pixels)[rows] / 255 - mean[:, None, None]) / 0.25
    torch.testing.assert_close(torch.cat(parts), expected.to(device))


@pytest.mark.parametrize("as_files", [True, False])
def test_a_wide_picture_is_cropped_or_padded_to_a_square(tmp_path, as_files):
    picture = noise("wide", (12, 8))
    wide = np.array(picture)
    images = wide.transpose(2, 0, 1)[None]
    if as_files:
        images = [File(Folder.open(tmp_path).store, put(tmp_path / "a", encoded(picture)).name)]

    (cropped,) = served(feed(given(images), tmp_path, "plain", 8))
    assert np.array_equal(cropped, wide[:, 2:10])
    (padded,) = served(feed(given(images, fit="pad"), tmp_path, "plain", 12))
    assert np.array_equal(padded, np.pad(wide, ((2, 2), (0, 0), (0, 0)), constant_values=255))
