import io
from importlib.metadata import distribution

import numpy as np

from benchmark import Data, Dataset, Files, Recipe, hookimpl
from benchmark_plugins.datasets._numerals import Numerals

FULL_INK = 16


class Digits(Numerals):
    """scikit-learn's 1,797 handwritten digits of 8 px (Alpaydin and Kaynak). No download.

    Every fourth image of a class is a test image. `coarse` groups the digits by parity or by
    size (below 5, or not). `root` may hold a copy of scikit-learn's digits.csv.
    """

    recipe = Recipe(epochs=20, batch_size=32, lr=0.05, warmup=0.1, grad_clip=2, image_size=16)
    mean = (0.5,)
    std = (0.25,)

    def load(self, files: Files) -> Data:
        if files.root is None:
            # Importing scikit-learn, to ask it for its own file, would take a second.
            bundled = "sklearn/datasets/data/digits.csv.gz"
            table = np.loadtxt(
                str(distribution("scikit-learn").locate_file(bundled)), delimiter=","
            )
        else:
            table = np.loadtxt(io.BytesIO(files.read("digits.csv")), delimiter=",", ndmin=2)
        pixels, labels = table[:, :-1], table[:, -1].astype(int)
        images = (pixels * 255 / FULL_INK).round().astype(np.uint8).reshape(len(labels), 8, 8)
        test = np.zeros(len(labels), dtype=bool)
        for digit in range(10):
            test[np.flatnonzero(labels == digit)[3::4]] = True
        return Data(images[~test], labels[~test], images[test], labels[test], self.hierarchy)


@hookimpl
def bench_datasets() -> dict[str, type[Dataset]]:
    return {"digits": Digits}
