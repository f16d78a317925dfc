"""Image files and small datasets for tests, and the way from them to batches."""

import io
import zlib
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from benchmark import Data, Dataset, Files, Hierarchy
from benchmark.data.batches import ImageFeed
from benchmark.data.cache import Prepared
from benchmark.data.loading import load


def noise(name, size=(12, 12)):
    """A picture that differs for each name."""
    generator = np.random.default_rng(zlib.crc32(str(name).encode()))
    return Image.fromarray(generator.integers(256, size=(size[1], size[0], 3), dtype=np.uint8))


def encoded(image, kind="PNG", **options):
    image.save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


def put(path, content):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def fill(root, counts):
    """Makes folders below `root`, each with that many different images."""
    for folder, count in counts.items():
        Path(root, folder).mkdir(parents=True, exist_ok=True)
        for number in range(count):
            name = f"{folder}/{number}.png"
            put(Path(root, name), encoded(noise(name)))
    return Path(root)


def loaded(dataset, root=None, **options):
    """What a run learns of a dataset, and its pixels."""
    return load(dataset, Files(root and Path(root), Path("downloads")), **options)


def given(images, **attributes):
    """A dataset of one class, whose training set and test set are both `images`."""

    class Given(Dataset):
        def load(self, files):
            labels = [0] * len(images)
            return Data(images, labels, images, labels, Hierarchy.from_paths([["only"]]))

    dataset = Given()
    vars(dataset).update(attributes)
    return dataset


def feed(dataset, cache, domain, side, root=None, device="cpu", **options):
    prepared = Prepared(Path(cache), *loaded(dataset, root, **options))
    return ImageFeed(prepared, domain, side, torch.device(device))


def served(feed, count=1, generator=None):
    """The first images as bytes, [count, height, width, channels]."""
    (batch,) = feed.pictures(torch.arange(count), count, generator)
    return (batch * 255).round().permute(0, 2, 3, 1).int().numpy()
