"""Files and folders that read alike on disk and in an archive."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from benchmark.data.stores import UNREADABLE, Memory, Store, open_store
from benchmark.errors import InputError

MOST_FILE_BYTES = 1 << 30
CLUTTER = ("__macosx", "thumbs.db", "ehthumbs.db", "desktop.ini", "@eadir", "icon\r")


@dataclass(frozen=True, slots=True)
class File:
    store: Store
    path: str

    @classmethod
    def of_bytes(cls, name: str, content: bytes) -> File:
        """A file that is held in memory. `name` stands for it in messages."""
        return cls(Memory(Path(), {name: content}), name)

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    def __str__(self) -> str:
        return str(self.store.path / self.path)

    def read(self) -> bytes:
        try:
            if self.store.size(self.path) > MOST_FILE_BYTES:
                raise InputError(f"{self} is over the limit of {MOST_FILE_BYTES >> 30} GiB")
            return self.store.read(self.path)
        except UNREADABLE as error:
            cause = getattr(error, "strerror", None) or error
            raise InputError(f"can't read {self}: {cause}") from None


@dataclass(frozen=True)
class Folder:
    """Lists are sorted by name. They leave out hidden names and a system's clutter."""

    store: Store
    path: str = ""

    @classmethod
    def open(cls, path: Path) -> Folder:
        """A folder on disk, or the top of an archive."""
        return cls(open_store(path))

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2] or self.store.path.name

    def __str__(self) -> str:
        return str(self.store.path / self.path)

    @property
    def parent(self) -> Folder | None:
        """On disk, that may lie above the user's root. An archive's top has none."""
        if self.path:
            return Folder(self.store, self.path.rpartition("/")[0])
        on_disk = self.store.path.is_dir()
        return Folder.open(self.store.path.resolve().parent) if on_disk else None

    @cached_property
    def folders(self) -> list[Folder]:
        return [Folder(self.store, path) for path, is_folder in self._entries if is_folder]

    @cached_property
    def files(self) -> list[File]:
        return [File(self.store, path) for path, is_folder in self._entries if not is_folder]

    def folder(self, *names: str) -> Folder | None:
        """The first of the subfolders `names` that there is, in any letter case."""
        found = (f for name in names for f in self.folders if f.name.lower() == name.lower())
        return next(found, None)

    def file(self, name: str) -> File | None:
        """The file `name`, in any letter case."""
        return next((file for file in self.files if file.name.lower() == name.lower()), None)

    def levels(self, count: int) -> Iterator[list[Folder]]:
        """This folder, then its subfolders, then theirs: `count` lists, made as needed."""
        level = [self]
        yield level
        for _ in range(count - 1):
            level = [inner for folder in level for inner in folder.folders]
            yield level

    @cached_property
    def _entries(self) -> list[tuple[str, bool]]:
        prefix = f"{self.path}/" if self.path else ""
        return [
            (prefix + name, is_folder)
            for name, is_folder in sorted(self.store.entries(self.path).items())
            if not name.startswith(".") and name.lower() not in CLUTTER
        ]
