"""The content hashes of files, remembered so that an unchanged file is read only once."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from benchmark.api.folders import File
from benchmark.data.reading import for_each_content
from benchmark.data.stores import Store
from benchmark.store.atomic import write_text
from benchmark.store.keys import digest

UNREAD = ""


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:24]


class Digests:
    def __init__(self, folder: Path | None, may_write: bool) -> None:
        self._folder, self._may_write = folder, may_write
        self._of_file: dict[File, str] = {}

    def of(self, files: Sequence[File]) -> list[str]:
        """A file that can't be read gets `UNREAD`. Decoding reports it, with the damaged ones."""
        new = [file for file in files if file not in self._of_file]
        stamps = list(map(_stamp, new))
        stores = {file.store for file, stamp in zip(new, stamps, strict=True) if stamp}
        indexes = {store: self._read_index(store) for store in stores}
        found = []
        for file, stamp in zip(new, stamps, strict=True):
            before, _, known = indexes.get(file.store, {}).get(file.path, "").rpartition(":")
            found.append(known if before == stamp else UNREAD)

        unknown = [row for row, known in enumerate(found) if known == UNREAD]

        def hash_content(row: int, content: bytes) -> None:
            found[row] = digest_of(content)

        for_each_content(new, unknown, hash_content, f"Reading {len(unknown):,} files")
        stamped = [row for row in unknown if stamps[row]]
        for row in stamped:
            indexes[new[row].store][new[row].path] = f"{stamps[row]}:{found[row]}"
        for store in {new[row].store for row in stamped}:
            self._write_index(store, indexes[store])
        self._of_file.update(zip(new, found, strict=True))
        return [self._of_file[file] for file in files]

    def _read_index(self, store: Store) -> dict[str, str]:
        if self._folder:
            with suppress(OSError, ValueError):
                return dict(json.loads((self._folder / _index_name(store)).read_bytes()))
        return {}

    def _write_index(self, store: Store, index: dict[str, str]) -> None:
        if self._folder and self._may_write:
            with suppress(OSError):  # The run says so itself if it can't write there.
                write_text(self._folder / _index_name(store), json.dumps(index))


def _index_name(store: Store) -> str:
    return f"{digest(str(store.path.resolve()))}.json"


def _stamp(file: File) -> str | None:
    try:
        return file.store.stamp(file.path)
    except OSError:
        return None
