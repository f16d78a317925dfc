import numpy as np
import pytest
from PIL import Image, ImageFilter, ImageOps

from benchmark.data.backdrops import backdrop
from pictures import encoded, feed, given, loaded, noise, served


@pytest.mark.parametrize("domain", ["museum", "market"])
def test_at_the_studys_size_the_styles_are_pillows(domain, tmp_path):
    fruit = np.array(noise("fruit", (64, 64)))
    fruit[:20, :30] = 252
    padded = ImageOps.expand(Image.fromarray(fruit), 50, "white")
    mask = padded.convert("L").point(lambda luma: 255 * (luma < 250))
    if domain == "museum":
        padded = ImageOps.solarize(padded, 90).filter(ImageFilter.BLUR)
    behind = Image.fromarray(backdrop(domain, 164).numpy())
    expected = np.array(Image.composite(padded, behind, mask), int)

    dataset = given(fruit.transpose(2, 0, 1)[None], background=(250, 255), fill=64 / 164)
    (drawn,) = served(feed(dataset, tmp_path, domain, 164))
    assert np.abs(drawn - expected).max() <= 1


def test_with_no_plain_background_the_whole_picture_is_kept(tmp_path):
    picture = np.arange(144, dtype=np.uint8).reshape(1, 12, 12)
    drawn = served(feed(given(picture), tmp_path, "market", 16))
    assert np.array_equal(drawn[:, 2:14, 2:14], picture[..., None].repeat(3, 3))


def test_a_users_backdrop_replaces_the_drawn_one_and_is_in_the_fingerprint(tmp_path):
    dataset = given(np.zeros((1, 12, 12), np.uint8), background=(0, 0))
    fingerprints = set()
    for colour in ((10, 20, 30), (200, 100, 0)):
        own = {"market": encoded(Image.new("RGB", (40, 30), colour))}
        assert (served(feed(dataset, tmp_path, "market", 16, backdrops=own)) == colour).all()
        fingerprints.add(loaded(dataset, backdrops=own)[0].fingerprint)
    assert len(fingerprints) == 2
