"""The prepared cache: each dataset's pictures, made once for each size and domain."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from filelock import FileLock
from torch import Tensor
from torch.nn import functional

from benchmark.api.dataset import Domain
from benchmark.data.backdrops import backdrop
from benchmark.data.decoding import Framing
from benchmark.data.image_files import ImageFiles, aspects_path
from benchmark.data.loading import Loaded, Pixels
from benchmark.data.meter import Meter
from benchmark.data.pixel_file import PixelFile
from benchmark.data.styles import middle, picture_side, styled
from benchmark.store.atomic import replacing
from benchmark.store.keys import CORE_VERSION, array_digest, digest

PIXELS_AT_ONCE = 1 << 19


class Prepared:
    """One dataset's part of the cache. `pixels` is what it was loaded from, where that is known."""

    def __init__(self, cache: Path, data: Loaded, pixels: Pixels | None = None) -> None:
        self.data, self.dataset = data, data.splits.dataset
        self._folder = cache / "data" / f"{data.pixels_key}-v{CORE_VERSION}"
        self._array, self._file_list = self._folder / "source.npy", self._folder / "files.json"
        self._files = pixels if isinstance(pixels, ImageFiles) else None
        if isinstance(pixels, ImageFiles):
            pixels.save(self._file_list)
        elif pixels is not None and not self._array.exists():
            with replacing(self._array) as temporary, temporary.open("wb") as file:
                np.save(file, pixels)

    def backdrop(self, domain: Domain, side: int) -> Tensor:
        return backdrop(domain, side, self.data.backdrops.get(domain))

    def path(self, domain: Domain, side: int) -> Path:
        """The .npy file that batches of that domain and side come from. It is made if need be."""
        dataset, resampling = self.dataset, self.data.resampling
        if domain == "plain" and dataset.crop:
            return self._framed(Framing("whole", round(side / dataset.crop.test), resampling))
        fit = dataset.fit
        if domain == "plain":
            return self._framed(Framing(fit, side, resampling))
        framing = Framing(fit, picture_side(side, dataset.fill), resampling)
        behind = self.backdrop(domain, side)
        style = digest([asdict(framing), dataset.background, array_digest(behind.numpy())])

        def draw(path: Path) -> None:
            paint = lambda pictures: styled(pictures, domain, behind, dataset.background)  # noqa: E731
            _convert(self._framed(framing), path, (*framing.shape, 3), paint, f"Drawing {domain}")

        return self._made(f"{domain}-{style}", draw)

    def _framed(self, framing: Framing) -> Path:
        name = f"{framing.fit}-{framing.side}-{framing.resampling}"
        if not self._array.exists():
            return self._made(
                name,
                lambda path: (self._files or ImageFiles.load(self._file_list)).decode_to(
                    path, framing
                ),
            )
        count, height, width, channels = np.load(self._array, mmap_mode="r").shape
        if framing.fit != "whole" and (height, width) == framing.shape:
            return self._array

        def resize(path: Path) -> None:
            np.full(count, width / height, np.float32).tofile(aspects_path(path))
            shape = (*framing.shape, channels)
            _convert(self._array, path, shape, lambda part: _resized(part, framing), "Resizing")

        return self._made(name, resize)

    def _made(self, name: str, make: Callable[[Path], None]) -> Path:
        path = self._folder / f"{name}.npy"
        if not path.exists():
            with FileLock(path.with_suffix(".lock")):
                if not path.exists():
                    make(path)
        return path


def _convert(
    source: Path, path: Path, shape: tuple[int, ...], change: Callable[[Tensor], Tensor], verb: str
) -> None:
    partial = path.with_suffix(".part")
    with PixelFile(source) as old, PixelFile.create(partial, (old.shape[0], *shape)) as new:
        rows = range(old.shape[0])
        chunk = max(1, PIXELS_AT_ONCE // max(*shape, *old.shape[1:]) ** 2)
        with Meter(f"{verb}: {len(rows):,} images", len(rows)) as meter:
            for first in rows[::chunk]:
                part = torch.from_numpy(old.read(rows[first : first + chunk]))
                new.write(first, change(part).numpy())
                meter.update(len(part))
    partial.replace(path)


def _resized(pictures: Tensor, framing: Framing) -> Tensor:
    height, width = pictures.shape[1:3]
    if framing.fit == "crop":
        pictures = middle(pictures, min(height, width))
    elif framing.fit == "pad":
        square = max(height, width)
        top, left = (square - height) // 2, (square - width) // 2
        margins = (0, 0, left, square - width - left, top, square - height - top)
        pictures = functional.pad(pictures, margins, value=255)
    elif height > width:
        pictures = pictures.transpose(1, 2)
    images = pictures.permute(0, 3, 1, 2).float()
    resized = functional.interpolate(images, framing.shape, mode=framing.resampling, antialias=True)
    return resized.round().clamp(0, 255).byte().permute(0, 2, 3, 1)
