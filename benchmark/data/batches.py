"""Batches of prepared images, made ready on the device."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from functools import lru_cache
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from benchmark.api.dataset import Dataset, Domain
from benchmark.data import crops
from benchmark.data.cache import Prepared
from benchmark.data.image_files import aspects_path
from benchmark.data.loading import Loaded, Pixels
from benchmark.data.pixel_file import PixelFile
from benchmark.data.styles import middle
from benchmark.store.keys import digest

SHARE_OF_FREE_MEMORY = 0.25
LARGEST_RESIDENT_BYTES = 2 << 30
BATCHES_AHEAD = 4

Statistics = tuple[Sequence[float], Sequence[float]]


class ImageFeed:
    """Serves one domain at one size: from the device if it fits, else read ahead from disk."""

    def __init__(
        self,
        prepared: Prepared,
        domain: Domain,
        side: int,
        device: torch.device,
        statistics: Statistics | None = None,
        channels: int | None = None,
    ) -> None:
        self.channels = channels
        self.dataset, self.side, self.device = prepared.dataset, side, device
        self.path = prepared.path(domain, side)
        self.resident = _resident(self.path, device)
        plain = domain == "plain"
        self.backdrop = None if plain else prepared.backdrop(domain, side).to(device)
        self.crop = self.dataset.crop if plain else None
        if self.crop:
            self.aspects = torch.from_numpy(np.fromfile(aspects_path(self.path), np.float32))
        self.statistics = statistics or statistics_of(self.dataset, domain)
        # A whole row of pixels each: broadcast over three channels, they take six times as long.
        self.mean, self.std = (
            torch.tensor(values).float().repeat(1, side, 1).to(device).permute(2, 0, 1)
            for values in self.statistics
        )

    def batches(
        self, rows: Tensor, size: int, augment_with: torch.Generator | None = None
    ) -> Iterator[Tensor]:
        """Normalized float batches of the images at `rows`, in that order, channels last."""
        for images in self.pictures(rows, size, augment_with):
            if self.channels and self.channels != images.shape[1]:
                images = images.mean(1, keepdim=True).expand(-1, self.channels, -1, -1)
            yield (images - self.mean).div_(self.std)

    def pictures(
        self, rows: Tensor, size: int, augment_with: torch.Generator | None = None
    ) -> Iterator[Tensor]:
        """The same in [0, 1]."""
        aspects = iter(self.aspects[rows].to(self.device).split(size) if self.crop else ())
        for pixels in self._gathered(rows, size):
            if self.backdrop is not None:
                canvas = self.backdrop.expand(len(pixels), -1, -1, -1).clone()
                middle(canvas, pixels.shape[1]).copy_(pixels)
                pixels = canvas
            images = pixels.float().div_(255)
            if self.crop:
                shapes = next(aspects)
                if augment_with is None:
                    boxes = crops.central_boxes(shapes, self.crop)
                else:
                    boxes = crops.random_boxes(shapes, self.crop, augment_with)
                images = crops.cut(images, shapes, *boxes, self.side)
            images = images.permute(0, 3, 1, 2)
            yield images if augment_with is None else self.dataset.augment(images, augment_with)

    def _gathered(self, rows: Tensor, size: int) -> Iterator[Tensor]:
        if self.resident is not None:
            for part in rows.to(self.device).split(size):
                yield self.resident.index_select(0, part)
            return
        with ExitStack() as stack:
            files = cycle([stack.enter_context(PixelFile(self.path)) for _ in range(BATCHES_AHEAD)])
            readers = stack.enter_context(ThreadPoolExecutor(BATCHES_AHEAD))
            reads = (readers.submit(self._read, next(files), part) for part in rows.split(size))
            ahead = deque(islice(reads, BATCHES_AHEAD))
            while ahead:
                pixels = ahead.popleft().result()
                ahead.extend(islice(reads, 1))
                yield pixels.to(self.device, non_blocking=self.device.type == "cuda")

    def _read(self, file: PixelFile, rows: Tensor) -> Tensor:
        on_cuda = self.device.type == "cuda"
        with torch.cuda.device(self.device if on_cuda else -1):  # A new thread starts on GPU 0.
            pixels = torch.empty(len(rows), *file.shape[1:], dtype=torch.uint8, pin_memory=on_cuda)
        file.read(rows.tolist(), into=pixels.numpy())
        return pixels


def statistics_of(dataset: Dataset, domain: Domain) -> Statistics:
    """A backdrop voids the dataset's own, and left uncentered it can kill a LeNet."""
    return (dataset.mean, dataset.std) if domain == "plain" else ([0.5], [0.5])


def sample_feed(
    scratch: Path,
    data: Loaded,
    pixels: Pixels,
    rows: list[int],
    domain: Domain,
    side: int,
    statistics: Statistics | None = None,
) -> ImageFeed:
    """A feed on the CPU of only the images at `rows`, numbered from 0, so that no other is made."""
    sample = replace(data, pixels_key=digest([data.pixels_key, rows]))
    prepared = Prepared(scratch, sample, pixels[rows])
    return ImageFeed(prepared, domain, side, torch.device("cpu"), statistics)


@lru_cache(maxsize=3)
def _resident(path: Path, device: torch.device) -> Tensor | None:
    room: float = LARGEST_RESIDENT_BYTES
    if device.type == "cuda":
        room = SHARE_OF_FREE_MEMORY * torch.cuda.mem_get_info(device)[0]
    if path.stat().st_size > room:
        return None
    return torch.from_numpy(np.load(path, mmap_mode="c")).to(device)
