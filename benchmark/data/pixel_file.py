"""A .npy file of images, read and written a row at a time so that its size doesn't matter."""

import errno
import math
import shutil
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray


class PixelFile:
    """uint8 [images, height, width, channels]. Threads may share one."""

    def __init__(self, path: Path, writable: bool = False) -> None:
        mapped = np.load(path, mmap_mode="r")
        self.shape: tuple[int, ...] = mapped.shape
        self._start, self._row_bytes = mapped.offset, math.prod(self.shape[1:])
        self._file = path.open("r+b" if writable else "rb")
        self._lock = threading.Lock()

    @classmethod
    def create(cls, path: Path, shape: tuple[int, ...]) -> Self:
        path.unlink(missing_ok=True)
        needed, free = math.prod(shape), shutil.disk_usage(path.parent).free
        if needed > free:
            sizes = f"the images need {needed / 1e9:.1f} GB, and {free / 1e9:.1f} GB are free"
            raise OSError(errno.ENOSPC, sizes)
        np.lib.format.open_memmap(path, "w+", np.uint8, shape)
        return cls(path, writable=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._file.close()

    def read(self, rows: Iterable[int], into: NDArray[np.uint8] | None = None) -> NDArray[np.uint8]:
        wanted = list(rows)
        pixels = np.empty((len(wanted), *self.shape[1:]), np.uint8) if into is None else into
        with self._lock:
            for row, image in zip(wanted, pixels, strict=True):
                self._file.seek(self._start + row * self._row_bytes)
                if self._file.readinto(image.data) != self._row_bytes:  # type: ignore[attr-defined]
                    raise EOFError(f"{self._file.name} is cut short")
        return pixels

    def write(self, first_row: int, pixels: NDArray[np.uint8]) -> None:
        with self._lock:
            self._file.seek(self._start + first_row * self._row_bytes)
            self._file.write(np.ascontiguousarray(pixels).data)
            self._file.flush()
