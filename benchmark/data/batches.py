"""Batches of prepared images, made ready on the device."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from benchmark.api.dataset import Dataset, Domain

SHARE_OF_FREE_MEMORY = 0.25
LARGEST_RESIDENT_BYTES = 2 << 30


class ImageFeed:
    """Serves one prepared file: from the device if it fits there, else mapped and prefetched."""

    def __init__(self, path: Path, dataset: Dataset, domain: Domain, device: torch.device) -> None:
        self.pixels, self.resident = _open(path, device)
        self.dataset, self.device = dataset, device
        # A backdrop voids the dataset's own statistics, and left uncentered it can kill a LeNet.
        statistics = (dataset.mean, dataset.std) if domain == "plain" else ([0.5], [0.5])
        self.mean, self.std = (
            torch.tensor(s).float().view(-1, 1, 1).to(device) for s in statistics
        )

    def batches(
        self, rows: Tensor, size: int, augment_with: torch.Generator | None = None
    ) -> Iterator[Tensor]:
        """Normalized float batches of the images at `rows`, in that order, channels last."""
        if self.resident:
            parts = rows.to(self.device).split(size)
            gathered: Iterable[Tensor] = (self.pixels.index_select(0, part) for part in parts)
        else:
            gathered = self._prefetched(rows.split(size))
        for pixels in gathered:
            images = pixels.to(self.device, non_blocking=self.device.type == "cuda")
            images = images.permute(0, 3, 1, 2).float().div_(255)
            if augment_with is not None:
                images = self.dataset.augment(images, augment_with)
            yield (images - self.mean).div_(self.std)

    def _prefetched(self, parts: tuple[Tensor, ...]) -> Iterator[Tensor]:
        with ThreadPoolExecutor(1) as reader:
            ahead = reader.submit(self._read, parts[0])
            for part in parts[1:]:
                ready, ahead = ahead, reader.submit(self._read, part)
                yield ready.result()
            yield ahead.result()

    def _read(self, rows: Tensor) -> Tensor:
        pixels = self.pixels.index_select(0, rows)
        if self.device.type != "cuda":
            return pixels
        with torch.cuda.device(self.device):  # A new thread would start on GPU 0.
            return pixels.pin_memory()


@lru_cache(maxsize=3)
def _open(path: Path, device: torch.device) -> tuple[Tensor, bool]:
    mapped = torch.from_numpy(np.load(path, mmap_mode="c"))
    room: float = LARGEST_RESIDENT_BYTES
    if device.type == "cuda":
        room = SHARE_OF_FREE_MEMORY * torch.cuda.mem_get_info(device)[0]
    fits = mapped.numel() <= room
    return (mapped.to(device) if fits else mapped), fits
