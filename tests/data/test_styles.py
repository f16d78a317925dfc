import numpy as np
import pytest
import torch
from PIL import Image, ImageFilter, ImageOps

from benchmark.data import backdrops
from benchmark.data.styles import draw


def as_image(tensor):
    return Image.fromarray(tensor.byte().permute(1, 2, 0).numpy())


@pytest.mark.parametrize("domain", ["museum", "market"])
def test_at_the_studys_size_the_styles_are_pillows(domain):
    fruit = torch.randint(256, (3, 64, 64), generator=torch.Generator().manual_seed(0)).byte()
    fruit[:, :20, :30] = 252
    padded = ImageOps.expand(as_image(fruit), 50, "white")
    mask = padded.convert("L").point(lambda luma: 255 * (luma < 250))
    if domain == "museum":
        padded = ImageOps.solarize(padded, 90).filter(ImageFilter.BLUR)
    backdrop = (backdrops.frame if domain == "museum" else backdrops.hand)(164)
    expected = np.array(Image.composite(padded, as_image(backdrop), mask), int)

    (drawn,) = draw(fruit[None], domain, 164, (250, 255), 64 / 164)
    assert np.abs(np.array(as_image(drawn), int) - expected).max() <= 1


def test_with_no_plain_background_the_whole_picture_is_kept():
    picture = torch.arange(144).byte().view(1, 1, 12, 12)
    drawn = draw(picture, "market", 16, None, 0.75)
    assert torch.equal(drawn[..., 2:14, 2:14], picture.expand(1, 3, 12, 12))
