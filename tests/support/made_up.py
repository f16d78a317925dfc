"""Made-up images in each dataset's own file format, so that timings need no download."""

import csv
import pickle
from importlib import resources

import numpy as np
from PIL import Image

from benchmark_plugins.datasets._fruit_tree import PATHS_OF_2020
from pictures import encoded, put

GRAIN = 8


def _coarse_pixels(labels, channels, seed):
    """Each class is a pattern, and each image that pattern with noise."""
    shape = GRAIN, GRAIN, channels
    patterns = np.random.default_rng(0).integers(160, size=(labels.max() + 1, *shape))
    noise = np.random.default_rng(seed).integers(90, size=(len(labels), *shape))
    return (patterns[labels] + noise).astype(np.uint8)


def _arrays(count, classes, channels, side):
    labels = np.arange(count) % classes
    enlarged = _coarse_pixels(labels, channels, count).repeat(4, 1).repeat(4, 2)
    return enlarged[:, :side, :side].transpose(0, 3, 1, 2), labels


def _mnist(root, train, test):
    for prefix, count in (("train", train), ("t10k", test)):
        images, labels = _arrays(count, 10, 1, 28)
        for name, array in (("images-idx3", images[:, 0]), ("labels-idx1", labels)):
            header = bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes()
            content = header + array.astype(np.uint8).tobytes()
            put(root / "MNIST" / "raw" / f"{prefix}-{name}-ubyte", content)


def _pickles(root, key, classes, names, count):
    images, labels = _arrays(count, classes, 3, 32)
    for name, rows in zip(names, np.array_split(np.arange(count), len(names)), strict=True):
        batch = {"data": images[rows].reshape(len(rows), -1), key: labels[rows].tolist()}
        put(root / name, pickle.dumps(batch))


def _cifar10(root, train, test):
    _pickles(root, "labels", 10, [f"data_batch_{n}" for n in range(1, 6)], train)
    _pickles(root, "labels", 10, ["test_batch"], test)


def _cifar100(root, train, test):
    _pickles(root, "fine_labels", 100, ["train"], train)
    _pickles(root, "fine_labels", 100, ["test"], test)


def _jpegs(folder, classes, count, size):
    labels = np.arange(count) % len(classes)
    grain = np.random.default_rng(0).integers(6, size=(size[1], size[0], 3), dtype=np.uint8)
    for number, pixels in enumerate(_coarse_pixels(labels, 3, count)):
        smooth = np.asarray(Image.fromarray(pixels).resize(size, Image.Resampling.BILINEAR))
        content = encoded(Image.fromarray(smooth + grain), "JPEG", quality=90)
        put(folder / classes[labels[number]] / f"{count + number}_100.jpg", content)


def _fruits360(root, train, test):
    varieties = sorted(path[-1] for path in PATHS_OF_2020.values())[: min(train // 4, test)]
    _jpegs(root / "Training", varieties, train, (100, 100))
    _jpegs(root / "Test", varieties, test, (100, 100))


def _folder(root, train, test):
    classes = [f"class{number}" for number in range(10)]
    _jpegs(root / "train", classes, train, (500, 375))
    _jpegs(root / "test", classes, test, (500, 375))


def _breeds(root, train, test):
    """living17. Its target side, which `standard` leaves out, gets one image a class."""
    table = resources.files("benchmark_plugins.datasets").joinpath("breeds_classes.csv")
    lines = (line for line in table.read_text("utf-8").splitlines() if line[0] != "#")
    rows = [row for row in csv.DictReader(lines) if row["setting"] == "living17"]
    for side in ("source", "target"):
        wnids = [row["wnid"] for row in rows if row["side"] == side]
        for split, count in (("train", train), ("val", test)):
            _jpegs(root / split, wnids, count if side == "source" else len(wnids), (500, 375))


WRITERS = {
    "digits": lambda *_: None,
    **{f.__name__[1:]: f for f in (_mnist, _cifar10, _cifar100, _fruits360, _folder, _breeds)},
}
