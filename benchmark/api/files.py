"""Where a dataset's files come from: the user's own copy, or a checked download."""

import gzip
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from benchmark.api.folders import File, Folder
from benchmark.data.decoding import Framing
from benchmark.data.digests import Digests
from benchmark.data.downloads import Source, download, file_name, verify
from benchmark.data.image_files import ImageFiles
from benchmark.data.stores import ARCHIVE_SUFFIXES, UNREADABLE, Disk
from benchmark.errors import InputError, MissingData, all_of
from benchmark.store.keys import CORE_VERSION

LEVELS_SEARCHED = 5


class Files:
    """A dataset's way to its files.

    `root` is the folder or archive that the user gave, `cache` the dataset's folder for downloads,
    and `scratch` a folder for what can be made again. A dry run downloads and writes nothing.
    """

    def __init__(
        self, root: Path | None, cache: Path, scratch: Path | None = None, dry_run: bool = False
    ) -> None:
        self.root, self.cache, self._scratch, self._dry_run = root, cache, scratch, dry_run
        self._digests = Digests(scratch and scratch / "digests", not dry_run)

    def read(self, name: str) -> bytes:
        """The file `name`, or `name.gz`, from `root` or a folder or archive in it."""
        if self.root is None:
            raise MissingData(f'give root="…", the folder or archive that holds {name}')
        return _read(self.root, name)

    def fetch(self, urls: Mapping[str, str]) -> list[bytes]:
        """The files at `urls`, which maps each to the MD5 or SHA-256 of its content.

        A .gz file is decompressed first. They are read from `root` if the user gave one, and are
        then not checked.
        """
        if self.root is None:
            verify([urls], self.cache)
            if not all((self.cache / file_name(url)).exists() for url in urls):
                download([urls], self.cache, allowed=not self._dry_run)
        top = self.root or self.cache
        return [_read(top, file_name(url).removesuffix(".gz")) for url in urls]

    def find(
        self,
        what: str,
        holds: Callable[[Folder], object],
        sources: Sequence[Source] = (),
        prefer: str | None = None,
    ) -> Folder:
        """The highest folder for which `holds` is true: `root`, or one in it or in its archives.

        With no `root`, that is the download folder, filled from the first of `sources` that works.
        `what` describes the folder in messages. Among several, one named `prefer` is taken.
        """
        if self.root is None:
            verify(sources, self.cache)
        top = self.root or self.cache
        found = _search(top, holds)
        if not found and self.root is None and sources:
            download(sources, self.cache, allowed=not self._dry_run)
            found = _search(top, holds)
        if not found and self.root is None:
            raise MissingData(f'it needs {what}. Give root="…", or put or link that at {top}')
        if not found:
            raise MissingData(f"{top} does not hold {what}")
        found = [folder for folder in found if folder.name == prefer] or found
        if len(found) > 1:
            raise InputError(f"give one of these as root=: {', '.join(map(str, found))}")
        return found[0]

    def digests(self, files: Sequence[File]) -> list[str]:
        """A hash of each file's content."""
        return self._digests.of(files)

    def faults(self, images: Sequence[File]) -> list[str]:
        """What is wrong with these image files, to report beside a dataset's other problems."""
        listed = ImageFiles(images, self.digests(images))
        return listed.decode(Framing("stretch", 8), range(len(images)), lambda *decoded: None)

    def decode(self, images: Sequence[File], side: int) -> NDArray[np.uint8]:
        """The central squares of image files, in memory: [n, 3, side, side]."""
        listed, framing = ImageFiles(images, self.digests(images)), Framing("crop", side)
        name = f"{listed.key}-{side}-v{CORE_VERSION}.npy"
        path = self._scratch and self._scratch / "decoded" / name
        if path and not self._dry_run:
            with FileLock(path.with_suffix(".lock")):
                if not path.exists():
                    listed.decode_to(path, framing)
        if path and path.exists():
            pixels: NDArray[np.uint8] = np.load(path)
        else:
            pixels = np.empty((len(images), side, side, 3), np.uint8)
            keep = lambda row, image, aspect: np.copyto(pixels[row], image)  # noqa: E731
            if problems := listed.decode(framing, range(len(images)), keep):
                raise all_of(problems)
        return pixels.transpose(0, 3, 1, 2)


def _search(path: Path, holds: Callable[[Folder], object]) -> list[Folder]:
    def within(top: Folder) -> list[Folder]:
        matches = (list(filter(holds, level)) for level in top.levels(LEVELS_SEARCHED))
        return next(filter(None, matches), [])

    if not path.exists():
        return []
    top = Folder.open(path)
    if (found := within(top)) or not isinstance(top.store, Disk):
        return found
    damaged = []
    for archive in (file for file in top.files if file.name.lower().endswith(ARCHIVE_SUFFIXES)):
        try:
            found += within(Folder.open(path / archive.name))
        except InputError as error:
            damaged.append(str(error))
    if damaged and not found:
        raise all_of(damaged)
    return found


def _read(top: Path, name: str) -> bytes:
    def copies_in(folder: Folder) -> list[File]:
        return [file for file in folder.files if _spelling(file.name) == _spelling(name)]

    copies = [file for folder in _search(top, copies_in) for file in copies_in(folder)]
    contents = set(map(_decompressed, copies))
    if len(contents) > 1:  # As MNIST's and Fashion-MNIST's are.
        raise InputError(f"{top} holds different files of one name: {', '.join(map(str, copies))}")
    if not contents:
        raise MissingData(f"{top} holds neither {name} nor {name}.gz")
    return contents.pop()


def _spelling(name: str) -> str:
    """Copies in the wild spell train-images-idx3-ubyte as train-images.idx3-ubyte, too."""
    return name.lower().removesuffix(".gz").replace(".", "-")


def _decompressed(file: File) -> bytes:
    try:
        return gzip.decompress(file.read()) if file.name.lower().endswith(".gz") else file.read()
    except UNREADABLE as error:
        raise InputError(f"can't read {file.name} from {file.store.path}: {error}") from None
