"""The prepared cache: each dataset decoded once, and drawn once for each domain and size."""

from pathlib import Path

import numpy as np
import torch
from filelock import FileLock
from numpy.typing import NDArray

from benchmark.api.dataset import Domain
from benchmark.data.loading import Loaded
from benchmark.data.styles import channels_in, draw
from benchmark.store.atomic import replacing
from benchmark.store.keys import CORE_VERSION

PIXELS_AT_ONCE = 1 << 20


def save_source(cache: Path, data: Loaded, pixels: NDArray[np.uint8]) -> None:
    path = _source_path(cache, data)
    if not path.exists():
        with replacing(path) as temporary, temporary.open("wb") as file:
            np.save(file, pixels)


def drawn_path(cache: Path, data: Loaded, domain: Domain, side: int) -> Path:
    """The .npy file of all of the data's images in `domain`, which is drawn if need be."""
    source_path, dataset = _source_path(cache, data), data.splits.dataset
    source = np.load(source_path, mmap_mode="c")
    if domain == "plain" and source.shape[1:3] == (side, side):
        return source_path
    path = source_path.with_name(f"{domain}-{side}-v{CORE_VERSION}.npy")
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            shape = (len(source), side, side, channels_in(domain, data.channels))
            chunk = max(1, PIXELS_AT_ONCE // max(side, *source.shape[1:3]) ** 2)
            with replacing(path) as temporary, temporary.open("wb") as file:
                header = {"descr": "|u1", "fortran_order": False, "shape": shape}
                np.lib.format.write_array_header_1_0(file, header)
                for images in torch.from_numpy(source).permute(0, 3, 1, 2).split(chunk):
                    drawn = draw(images, domain, side, dataset.background, dataset.fill)
                    file.write(drawn.permute(0, 2, 3, 1).numpy().tobytes())
    return path


def _source_path(cache: Path, data: Loaded) -> Path:
    return cache / "data" / data.fingerprint / "source.npy"
