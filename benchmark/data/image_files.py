"""A list of image files, known by their content, and its decoding into one array."""

import json
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from benchmark.api.folders import File
from benchmark.data.decoding import Framing, decode
from benchmark.data.digests import digest_of
from benchmark.data.pixel_file import PixelFile
from benchmark.data.reading import for_each_content
from benchmark.data.stores import Memory, open_store
from benchmark.errors import InputError, all_of
from benchmark.store.atomic import write_text
from benchmark.store.keys import digest

Keep = Callable[[int, NDArray[np.uint8], float], None]


@dataclass(frozen=True, eq=False)
class ImageFiles:
    files: Sequence[File]
    digests: Sequence[str]

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, rows: Sequence[int]) -> "ImageFiles":
        return ImageFiles([self.files[row] for row in rows], [self.digests[row] for row in rows])

    @property
    def key(self) -> str:
        return digest(self.digests)

    def save(self, path: Path) -> None:
        """Where the files lie, for a worker that needs them at a size that nobody foresaw."""
        if any(isinstance(file.store, Memory) for file in self.files):
            raise InputError("images that are held in memory must go through files.decode()")
        places = [[str(file.store.path.absolute()), file.path] for file in self.files]
        write_text(path, json.dumps([places, self.digests]))

    @classmethod
    def load(cls, path: Path) -> Self:
        places, digests = json.loads(path.read_bytes())
        store = cache(lambda place: open_store(Path(place)))
        return cls([File(store(place), name) for place, name in places], digests)

    def decode(self, framing: Framing, rows: Iterable[int], keep: Keep) -> list[str]:
        """Call `keep(row, pixels, aspect)` for each good image. Returns the faults of the rest."""

        def handle(row: int, content: bytes) -> None:
            decoded = decode(content, framing, self.files[row])
            if digest_of(content) != self.digests[row]:
                raise InputError(f"{self.files[row]} has changed since the run began")
            keep(row, *decoded)

        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module=r"PIL\.")  # Odd EXIF data, large sizes.
            description = f"Decoding {len(self):,} images at {framing.side} px"
            return for_each_content(self.files, rows, handle, description)

    def decode_to(self, path: Path, framing: Framing) -> None:
        """Write the pixels, and their aspects beside them. It goes on from an interrupted call."""
        partial = path.with_suffix(".part")
        if not (partial.exists() and aspects_path(path).exists()):
            aspects_path(path).unlink(missing_ok=True)
            with PixelFile.create(partial, (len(self), *framing.shape, 3)):
                np.zeros(len(self), np.float32).tofile(fresh := path.with_suffix(".new"))
                fresh.replace(aspects_path(path))
        # An aspect is written after its pixels, so zero marks what is left to do.
        aspects = np.memmap(aspects_path(path), np.float32, "r+")
        with PixelFile(partial, writable=True) as pixels:

            def keep(row: int, image: NDArray[np.uint8], aspect: float) -> None:
                pixels.write(row, image)
                aspects[row] = aspect

            problems = self.decode(framing, np.flatnonzero(aspects == 0).tolist(), keep)
        aspects.flush()
        if problems:
            partial.unlink()
            raise all_of(problems)
        partial.replace(path)


def aspects_path(pixels: Path) -> Path:
    """Raw float32: each picture's width over its height."""
    return pixels.with_suffix(".aspects")
