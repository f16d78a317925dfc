"""Checked downloads, from the first source that works."""

import gzip
import hashlib
import logging
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import pooch

from benchmark.api.folders import Folder
from benchmark.data.meter import Meter
from benchmark.data.stores import ARCHIVE_SUFFIXES, UNREADABLE
from benchmark.errors import InputError, MissingData, all_of
from benchmark.store.atomic import replacing

Check = str | Callable[[Folder], bool]
"""An MD5 or SHA-256 in hex, or a test of an archive whose bytes may vary."""
Source = Mapping[str, Check]
"""By URL."""

log = logging.getLogger(__name__)


def file_name(url: str) -> str:
    return url.rpartition("/")[2]


def download(sources: Sequence[Source], folder: Path, allowed: bool) -> None:
    """Complete one of the `sources` in `folder`, or say how to do that by hand."""
    failures = []
    for source in sources if allowed else ():
        try:
            for url, check in source.items():
                if not (folder / file_name(url)).exists():
                    _download(url, check, folder / file_name(url))
        except MissingData as error:
            log.info("Failed: %s", error)
            failures.append(str(error))
        else:
            return
    cause = "; ".join(failures) or "not downloaded yet, which a real run will do"
    listings = ("".join(f"\n  {url}" for url in source) for source in sources)
    listing = "\nor:".join(listings)
    raise MissingData(
        f'{cause}. Put these files in {folder}, or give your own copy as root="…":{listing}'
    )


def verify(sources: Sequence[Source], folder: Path) -> None:
    """Check the files that were downloaded earlier, or put there by hand."""
    problems = [
        f"{path} fails its checksum. Delete it to download it again"
        for source in sources
        for url, check in source.items()
        if (path := folder / file_name(url)).exists()
        and isinstance(check, str)
        and not _passes(path, path.name, check)
    ]
    if problems:
        raise all_of(problems)


def _download(url: str, check: Check, path: Path) -> None:
    log.info("Downloading %s", url)
    try:
        with replacing(path) as temporary, Meter(path.name) as meter:
            pooch.HTTPDownloader(meter, chunk_size=1 << 16)(url, temporary, None)
            if not _passes(temporary, path.name, check):
                kind = "checksum" if isinstance(check, str) else "check"
                raise MissingData(f"the download of {path.name} fails its {kind}")
    except OSError as error:
        cause = error.strerror or type(error).__name__
        raise MissingData(f"could not download {path.name} ({cause})") from None


def _passes(path: Path, name: str, check: Check) -> bool:
    """A lone .gz file is hashed decompressed, since mirrors compress it in different ways."""
    try:
        if not isinstance(check, str):
            return check(Folder.open(path))
        lone = name.endswith(".gz") and not name.endswith(ARCHIVE_SUFFIXES)
        hasher = hashlib.new("md5" if len(check) == 32 else "sha256", usedforsecurity=False)
        with gzip.open(path) if lone else path.open("rb") as file:
            return hashlib.file_digest(file, lambda: hasher).hexdigest() == check
    except (InputError, *UNREADABLE):
        return False
