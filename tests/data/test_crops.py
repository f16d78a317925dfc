import numpy as np
import pytest
import torch
from hypothesis import given as for_all
from hypothesis import strategies as st
from scipy.stats import ks_2samp
from torchvision.transforms import RandomResizedCrop
from torchvision.transforms.v2 import functional as torchvision

from benchmark import Crop, File, Folder
from benchmark.data import crops
from pictures import encoded, feed, given, noise, put, served

STORED = torch.rand(1, 30, 40, 3, generator=torch.Generator().manual_seed(0))


@st.composite
def spans(draw, size):
    start = draw(st.integers(0, size - 1))
    return start, draw(st.integers(1, size - start))


@for_all(spans(30), spans(40), st.sampled_from([8, 24, 50]), st.booleans())
def test_a_crop_is_torchvisions(down, across, side, tall):
    starts, lengths = (torch.tensor([down, across]).T / torch.tensor([30, 40]))[:, None]
    (ours,) = crops.cut(STORED, torch.tensor([0.75 if tall else 4 / 3]), starts, lengths, side)

    upright = STORED[0].permute(2, 1, 0) if tall else STORED[0].permute(2, 0, 1)
    (top, height), (left, width) = (across, down) if tall else (down, across)
    theirs = torchvision.resized_crop(upright, top, left, height, width, [side, side])
    torch.testing.assert_close(ours.permute(2, 0, 1), theirs, atol=1e-5, rtol=0)


@pytest.mark.parametrize(("height", "width"), [(600, 600), (600, 900), (900, 600), (300, 3000)])
def test_boxes_are_distributed_as_torchvisions(height, width):
    torch.manual_seed(0)
    picture, count = torch.empty(1, height, width), 1500
    theirs = [
        RandomResizedCrop.get_params(picture, (0.08, 1), (3 / 4, 4 / 3)) for _ in range(count)
    ]
    aspects = torch.full([count], width / height)
    boxes = crops.random_boxes(aspects, Crop(), torch.Generator().manual_seed(1))
    upright = torch.cat([part.flip(1) if height > width else part for part in boxes], 1)
    ours = (upright * torch.tensor([height, width] * 2)).round()
    for one, other in zip(ours.T, torch.tensor(theirs).T, strict=True):
        assert ks_2samp(one, other).pvalue > 0.001


@pytest.mark.parametrize("size", [(64, 64), (160, 64), (64, 112)])
def test_from_a_file_the_test_crop_is_torchvisions_and_training_crops_differ(tmp_path, size):
    smooth = noise("photo", (size[0] // 16, size[1] // 16)).resize(size)
    file = File(Folder.open(tmp_path).store, put(tmp_path / "a", encoded(smooth)).name)
    source = feed(given([file] * 8, crop=Crop()), tmp_path, "plain", 56)

    theirs = np.array(torchvision.center_crop(torchvision.resize(smooth, [64]), [56]))
    assert np.abs(served(source)[0] - theirs).mean() < 2  # Of 255: the cache resamples too.
    assert len(np.unique(served(source, 8, torch.Generator().manual_seed(0)), axis=0)) == 8
