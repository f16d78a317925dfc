"""Where a dataset's files come from: the user's own copy, or a checked download."""

import gzip
import hashlib
import io
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import pooch

from benchmark.errors import InputError, MissingData
from benchmark.store.atomic import replacing

_UNREADABLE = (OSError, EOFError, zlib.error, tarfile.TarError, zipfile.BadZipFile)
_FOLDER_PATTERNS = ("*", "*/*", "*/*/*")


@dataclass(frozen=True)
class Files:
    """Reads a dataset's files by name. A file may be stored as it is or as `<name>.gz`."""

    root: Path | None
    """The folder or archive that the user gave as `root=`."""
    cache: Path
    """This dataset's folder for downloads."""
    may_download: bool = True

    def read(self, name: str) -> bytes:
        """The file `name`, from `root` or up to two folders below it."""
        if self.root is None:
            raise MissingData(f'give root="…", the folder or archive that holds {name}')
        content = _find(self.root, name)
        if content is None:
            raise MissingData(f"{self.root} holds neither {name} nor {name}.gz")
        return content

    def fetch(self, urls: Mapping[str, str]) -> list[bytes]:
        """The files at `urls`, which maps each to the md5 of its content once decompressed.

        They are read from `root` if the user gave one, and are then not checked.
        """
        if self.root is not None:
            return [self.read(_name(url)) for url in urls]
        try:
            return [self._cached(url, md5) for url, md5 in urls.items()]
        except MissingData as error:
            listing = "".join(f"\n  {url}" for url in urls)
            raise MissingData(
                f'{error}. Put these files in {self.cache}, or give your own copy as root="…":'
                f"{listing}"
            ) from None

    def _cached(self, url: str, md5: str) -> bytes:
        content = _find(self.cache, _name(url)) if self.cache.is_dir() else None
        if content is None:
            return self._download(url, md5)
        if _md5(content) != md5:
            raise InputError(
                f"{_name(url)} in {self.cache} fails its checksum. Delete it to download it again"
            )
        return content

    def _download(self, url: str, md5: str) -> bytes:
        if not self.may_download:
            raise MissingData("not downloaded yet, which a real run will do")
        print(f"Downloading {url}", file=sys.stderr)
        name, received = PurePosixPath(url).name, io.BytesIO()
        try:
            pooch.HTTPDownloader(chunk_size=1 << 16)(url, received, None)
            content = _decompressed(name, received.getvalue())
        except _UNREADABLE as error:
            raise MissingData(f"could not download {name} ({type(error).__name__})") from None
        if _md5(content) != md5:
            raise MissingData(f"the download of {name} fails its checksum")
        with replacing(self.cache / name) as path:
            path.write_bytes(received.getvalue())
        return content


def _find(root: Path, name: str) -> bytes | None:
    def wanted(path: str) -> bool:
        return _spelling(PurePosixPath(path).name) == _spelling(name)

    try:
        if root.is_dir():
            for pattern in _FOLDER_PATTERNS:
                paths = [p for p in sorted(root.glob(pattern)) if wanted(p.name) and p.is_file()]
                if paths:
                    return _only(root, {str(p): p.read_bytes() for p in paths})
            return None
        if zipfile.is_zipfile(root):
            with zipfile.ZipFile(root) as zipped:
                return _only(root, {p: zipped.read(p) for p in zipped.namelist() if wanted(p)})
        if not tarfile.is_tarfile(root):
            raise InputError(f"{root} is neither a folder nor a zip or tar archive")
        with tarfile.open(root) as tar:
            members = ((m.name, tar.extractfile(m)) for m in tar if m.isfile() and wanted(m.name))
            return _only(root, {path: file.read() for path, file in members if file})
    except _UNREADABLE as error:
        raise InputError(f"can't read {name} from {root}: {error}") from None


def _only(root: Path, copies: dict[str, bytes]) -> bytes | None:
    """Copies that differ, as MNIST's and Fashion-MNIST's do under one name, are ambiguous."""
    contents = {_decompressed(path, raw) for path, raw in copies.items()}
    if len(contents) > 1:
        raise InputError(f"{root} holds different files of one name: {', '.join(copies)}")
    return contents.pop() if contents else None


def _spelling(name: str) -> str:
    """Copies in the wild spell train-images-idx3-ubyte as train-images.idx3-ubyte, too."""
    return name.lower().removesuffix(".gz").replace(".", "-")


def _name(url: str) -> str:
    return PurePosixPath(url).name.removesuffix(".gz")


def _decompressed(name: str, raw: bytes) -> bytes:
    return gzip.decompress(raw) if name.lower().endswith(".gz") else raw


def _md5(content: bytes) -> str:
    return hashlib.md5(content, usedforsecurity=False).hexdigest()
