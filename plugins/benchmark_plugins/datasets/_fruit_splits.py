"""Three ways to split one class of Fruits-360, whose images are frames of a turning fruit."""

import hashlib
import math
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from benchmark import File

BLOCKS_A_FILM = 8
TEST_BLOCKS = (2, 6)
GAP = 1 / 5
"""The share of each block that is left out, at its end. A film is a full turn, so it wraps."""

ByFolder = Mapping[str, list[File]]


@dataclass
class Split:
    train: list[File] = field(default_factory=list)
    test: list[File] = field(default_factory=list)
    blocks: dict[File, int] = field(default_factory=dict)


def official(folders: ByFolder) -> Split:
    return Split(_in_order(folders["training"]), _in_order(folders["test"]))


def study(folders: ByFolder) -> Split:
    """A tenth of the class, drawn from Test."""
    pooled = _pooled(folders)
    drawn = sorted(
        folders["test"], key=lambda image: hashlib.sha256(ascii(image.name).encode()).digest()
    )
    test = set(drawn[: math.ceil(len(pooled) / 10)])
    return Split([i for i in pooled if i not in test], [i for i in pooled if i in test])


def blocks(folders: ByFolder) -> Split:
    """An image whose name gives no frame could be anyone's neighbour, so it is left out too."""
    pooled, split = _pooled(folders), Split()
    suffix = "_100" if all("_100." in image.name for image in pooled) else ""
    films: dict[str, list[tuple[int, File]]] = defaultdict(list)
    for image in pooled:
        if match := re.fullmatch(rf"(r\d*_|)(\d+){suffix}\.\w+", image.name.lower()):
            films[match[1]].append((int(match[2]), image))
    for film, frames in enumerate(films.values()):
        first, last = min(n for n, _ in frames), max(n for n, _ in frames)
        for frame, image in frames:
            block, within = divmod(BLOCKS_A_FILM * (frame - first), last + 1 - first)
            if within / (last + 1 - first) < 1 - GAP:
                (split.test if block in TEST_BLOCKS else split.train).append(image)
                split.blocks[image] = film * BLOCKS_A_FILM + block
    return split


def _pooled(folders: ByFolder) -> list[File]:
    return _in_order([image for images in folders.values() for image in images])


def _in_order(images: list[File]) -> list[File]:
    """By film, then frame."""

    def key(image: File) -> list[str]:
        return [part.zfill(9) if part.isdigit() else part for part in image.name.lower().split("_")]

    return sorted(images, key=key)
