"""Where files lie: on disk, or in a zip or tar archive. Archives are never unpacked."""

import lzma
import os
import tarfile
import time
import zipfile
import zlib
from abc import ABC, abstractmethod
from collections import defaultdict
from pathlib import Path

from benchmark.errors import InputError
from benchmark.store.results import RESULTS_MARK

ARCHIVE_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
UNREADABLE = (
    *(OSError, EOFError, zlib.error, lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile),
    RuntimeError,  # A zip with a password, or with a compression that Python lacks.
)
MOST_TAR_BYTES_HELD = 256 << 20
COARSEST_CLOCK_SECONDS = 2


class Store(ABC):
    """Names have "/" between their parts, and the top folder is ""."""

    sequential = False
    """Whether files must be read by one thread, in order of `position`."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @abstractmethod
    def entries(self, folder: str) -> dict[str, bool]:
        """Whether each thing in `folder` is a folder."""

    @abstractmethod
    def size(self, name: str) -> int: ...

    @abstractmethod
    def read(self, name: str) -> bytes: ...

    def stamp(self, name: str) -> str | None:
        """Something that changes whenever the file does, if there is such a thing."""
        return None

    def position(self, name: str) -> int:
        return 0


def open_store(path: Path) -> Store:
    try:
        if path.is_dir():
            return Disk(path)
        if path.suffix.lower() != ".zip" and tarfile.is_tarfile(path):
            return Tar(path)
        if zipfile.is_zipfile(path):
            return Zip(path)
    except UNREADABLE as error:
        raise InputError(f"{path} is damaged or half downloaded: {error}") from None
    if path.name.lower().endswith(ARCHIVE_SUFFIXES):
        raise InputError(f"{path} is damaged or half downloaded: it does not open as an archive")
    raise InputError(f"{path} is neither a folder nor a zip or tar archive")


class Disk(Store):
    def entries(self, folder: str) -> dict[str, bool]:
        here, found = self.path / folder, {}
        try:
            with os.scandir(here) as listing:
                for entry in listing:
                    if entry.is_dir() and os.access(Path(entry.path, RESULTS_MARK), os.F_OK):
                        continue
                    found[entry.name] = entry.is_dir()
                    linked = found[entry.name] and entry.is_symlink()
                    if linked and _leads_back(Path(entry.path), self.path):
                        raise InputError(f"{entry.path} is a link to a folder that holds it")
        except OSError as error:
            raise InputError(f"can't list {here}: {error.strerror}") from None
        return found

    # pathlib would take longer than these calls themselves.
    def size(self, name: str) -> int:
        return os.stat(f"{self.path}/{name}").st_size  # noqa: PTH116

    def read(self, name: str) -> bytes:
        with open(f"{self.path}/{name}", "rb", buffering=0) as file:  # noqa: PTH123
            return file.readall()

    def stamp(self, name: str) -> str | None:
        return _stamp(os.stat(f"{self.path}/{name}"))  # noqa: PTH116


class Memory(Store):
    def __init__(self, path: Path, contents: dict[str, bytes]) -> None:
        super().__init__(path)
        self.contents = contents

    def entries(self, folder: str) -> dict[str, bool]:
        return dict.fromkeys(self.contents, False)

    def size(self, name: str) -> int:
        return len(self.contents[name])

    def read(self, name: str) -> bytes:
        return self.contents[name]


class Archive(Store):
    sequential = True

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._stamp = _stamp(path.stat())
        self._folders: dict[str, dict[str, bool]] = defaultdict(dict)

    def entries(self, folder: str) -> dict[str, bool]:
        return self._folders[folder]

    def stamp(self, name: str) -> str | None:
        return self._stamp

    def _add(self, member: str, is_folder: bool) -> str:
        parts = [part for part in member.replace("\\", "/").split("/") if part not in ("", ".")]
        if ".." in parts:
            raise InputError(f"{self.path} holds {member}, which leads out of the archive")
        for depth, part in enumerate(parts):
            self._folders["/".join(parts[:depth])][part] = is_folder or depth < len(parts) - 1
        return "/".join(parts)


class Zip(Archive):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        try:  # macOS writes class names in UTF-8 without saying so.
            self._zip = zipfile.ZipFile(path, metadata_encoding="utf-8")
        except UnicodeDecodeError:
            self._zip = zipfile.ZipFile(path)
        self._members = {
            self._add(member.filename, member.filename.endswith(("/", "\\"))): member
            for member in self._zip.infolist()
        }

    def size(self, name: str) -> int:
        return self._members[name].file_size

    def read(self, name: str) -> bytes:
        return self._zip.read(self._members[name])

    def position(self, name: str) -> int:
        return self._members[name].header_offset


class Tar(Archive):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._tar = tarfile.open(path)  # noqa: SIM115
        self._members: dict[str, tarfile.TarInfo] = {}
        self._held: dict[str, bytes] = {}
        for member in self._tar:
            name = self._add(member.name, member.isdir())
            self._members[name] = member
            self._held.pop(name, None)
            # To step back in a compressed archive is to read it again from its start.
            if member.isfile() and member.offset_data + member.size <= MOST_TAR_BYTES_HELD:
                self._held[name] = self.read(name)
        # tarfile takes a cut in a header for the archive's end.
        stream = self._tar.fileobj
        stream.seek(self._tar.offset)
        if stream.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise EOFError("it has no end mark")
        stream.read(1 << 20)  # A compressed stream is checked at its end.

    def size(self, name: str) -> int:
        return self._members[name].size

    def read(self, name: str) -> bytes:
        if name in self._held:
            return self._held[name]
        try:
            file = self._tar.extractfile(self._members[name])
        except KeyError:
            file = None
        if file is None:
            raise OSError("it is not a file, nor a link to one in the archive")
        return file.read()

    def position(self, name: str) -> int:
        return self._members[name].offset


def _leads_back(link: Path, top: Path) -> bool:
    above = (folder for folder in link.parents if folder.is_relative_to(top))
    return any(folder.resolve().is_relative_to(link.resolve()) for folder in above)


def _stamp(stat: os.stat_result) -> str | None:
    """A file changed just now could change again within the same tick of the clock."""
    if time.time() - stat.st_ctime < COARSEST_CLOCK_SECONDS:
        return None
    return f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns} {stat.st_ino}"
