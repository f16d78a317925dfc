import hashlib
import math

import numpy as np
from numpy.typing import NDArray

from benchmark import Data, Dataset, Files, InputError, Recipe, hookimpl
from benchmark_plugins.datasets._numerals import Numerals

UNSIGNED_BYTES = b"\x00\x00\x08"


class Mnist(Numerals):
    """MNIST's 70,000 handwritten digits of 28 px (LeCun, Cortes and Burges).

    Downloaded on first use, unless `root` holds the four idx files. `coarse` groups the digits
    by parity or by size (below 5, or not).
    """

    recipe = Recipe(
        epochs=70,
        batch_size=128,
        lr=0.05,
        momentum=0.9,
        weight_decay=5e-4,
        schedule="step",
        step_every=25 / 70,
        step_factor=0.2,
        image_size=28,
    )
    mirror = "https://ossci-datasets.s3.amazonaws.com/mnist"
    checksums: tuple[tuple[str, str], ...] = (
        ("train-images-idx3-ubyte", "6bbc9ace898e44ae57da46a324031adb"),
        ("train-labels-idx1-ubyte", "a25bea736e30d166cdddb491f175f624"),
        ("t10k-images-idx3-ubyte", "2646ac647ad5339dbf082846283269ea"),
        ("t10k-labels-idx1-ubyte", "27ae3e4e09519cfbb04c329615203637"),
    )

    def load(self, files: Files) -> Data:
        contents = files.fetch({f"{self.mirror}/{name}.gz": md5 for name, md5 in self.checksums})
        arrays, official = [], True
        for (name, md5), content in zip(self.checksums, contents, strict=True):
            arrays.append(_parse_idx(name, content))
            official &= hashlib.md5(content, usedforsecurity=False).hexdigest() == md5
        train_images, train_labels, test_images, test_labels = arrays
        notes = [] if official else ["These files are not the official MNIST."]
        return Data(
            train_images, train_labels, test_images, test_labels, self.hierarchy, notes=notes
        )


def _parse_idx(name: str, content: bytes) -> NDArray[np.uint8]:
    if len(content) < 4 or not content.startswith(UNSIGNED_BYTES):
        raise InputError(f"{name} is not an idx file of bytes")
    start = 4 + 4 * content[3]
    shape = [int.from_bytes(content[at : at + 4], "big") for at in range(4, start, 4)]
    expected = start + math.prod(shape)
    if len(content) != expected:
        raise InputError(f"{name} has {len(content):,} bytes, but its header says {expected:,}")
    return np.frombuffer(content, np.uint8, offset=start).reshape(shape)


@hookimpl
def bench_datasets() -> dict[str, type[Dataset]]:
    return {"mnist": Mnist}
