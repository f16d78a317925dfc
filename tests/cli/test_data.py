from pathlib import Path

import numpy as np
from PIL import Image

from pictures import fill, put

PHOTOS = """'folder(root="photos")' --set image_size=16"""


def prepared():
    return {path: path.stat().st_mtime_ns for path in Path("results/cache/data").rglob("*.npy")}


def test_a_run_uses_what_was_prepared(bench):
    fill("photos", dict.fromkeys("abcde", 5))
    result = bench(f"data prepare {PHOTOS} --domain plain --domain museum --domain market")
    assert "5 classes, 20 training and 5 test images" in result.stdout
    before = prepared()
    bench(f"run -l erm -p standard -p merged --seeds 1 --set epochs=1 -d {PHOTOS}")
    assert prepared() == before


def test_prepare_names_every_bad_image_and_works_once_they_are_mended(bench):
    fill("photos", {"a": 5, "b": 5})
    bad = [put(f"photos/{name}/bad.jpg", name.encode()) for name in "ab"]
    error = bench(f"data prepare {PHOTOS}", status=2).stderr
    assert not prepared()
    for path in bad:
        assert f"{path} is damaged" in error
        path.unlink()
    assert "Ready at 16 px: plain" in bench(f"data prepare {PHOTOS}").stdout


def test_preview_prints_the_tree_and_draws_six_different_rows(bench):
    fill("photos", {"pet/cat": 5, "pet/dog": 10, "wild/fox": 1})
    result = bench(f"data preview {PHOTOS}")
    assert "pet\n  cat (4 + 1)\n  dog (8 + 2)\nwild\n  fox (1 + 0)\n" in result.stdout
    tiles = np.array(Image.open("results/preview.png"))[20:, 84:].reshape(6, -1)
    assert len(np.unique(tiles, axis=0)) == 6
