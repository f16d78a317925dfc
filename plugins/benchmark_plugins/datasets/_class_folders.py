"""Finds the images in folders of classes, and all that is wrong with their layout."""

import logging
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from benchmark import File, Folder, InputError

# Any other file counts as an image and must decode, so that none is lost for its name.
NOT_IMAGES = (
    *(".txt", ".md", ".rst", ".csv", ".tsv", ".json", ".jsonl", ".xml", ".yaml", ".yml", ".toml"),
    *(".html", ".pdf", ".docx", ".xlsx", ".py", ".ipynb", ".sh", ".log", ".ini", ".db", ".xmp"),
    *(".aae", ".mat", ".npy", ".pkl", ".pt", ".cache", ".mp4", ".mov", ".zip", ".tar", ".gz"),
    *(":zone.identifier", "license", "readme"),
)
DEEPEST = 100

Path = tuple[str, ...]

log = logging.getLogger(__name__)


def loose(name: str) -> str:
    """A name without what varies as people retype it. A spreadsheet turns 007 into 7."""
    words = unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split()
    return re.sub(r"^0+(?=\d+$)", "", " ".join(words))


class Spellings:
    """Finds a name as it is written, or else the only one that is loosely the same."""

    def __init__(self, names: Iterable[str]) -> None:
        self._exact = set(names)
        self._loose: dict[str, list[str]] = defaultdict(list)
        for name in self._exact:
            self._loose[loose(name)].append(name)

    def find(self, name: str) -> str | None:
        name = unicodedata.normalize("NFC", name)
        alike = [name] if name in self._exact else self._loose.get(loose(name), [])
        return alike[0] if len(alike) == 1 else None


@dataclass
class Survey:
    """Gathers what it meets while it reads folders."""

    problems: list[str] = field(default_factory=list)
    left_out: list[File] = field(default_factory=list)

    def images(self, folder: Folder) -> list[File]:
        self.left_out += (file for file in folder.files if not is_image(file))
        return list(filter(is_image, folder.files))

    def classes(self, top: Folder, may_be_empty: bool = False) -> dict[Path, list[File]]:
        """The images of each innermost folder, by its path from `top`."""
        found: dict[Path, list[File]] = {}

        def visit(folder: Folder, path: Path) -> None:
            if len(path) > DEEPEST:
                raise InputError(f"{folder} is over the limit of {DEEPEST} folders deep")
            images = self.images(folder)
            if path and images and not any(map(holds_images, folder.folders)):
                self.left_out += (file for inner in folder.folders for file in all_files(inner))
                if path in found:
                    self.problems.append(f"{folder} has a twin whose accents are stored otherwise")
                found[path] = images
                return
            if images:
                names = ", ".join(image.name for image in images)
                self.problems.append(f"{folder} has images outside its class folders: {names}")
            elif not folder.folders and not may_be_empty:
                self.problems.append(f"{folder} has no images")
            for inner in folder.folders:
                visit(inner, (*path, unicodedata.normalize("NFC", inner.name)))

        visit(top, ())
        return found

    def notes(self) -> list[str]:
        if not self.left_out:
            return []
        log.warning("Left out, as no images: %s", _some(self.left_out))
        return [f"Files left out because they are not images: {len(self.left_out):,}."]


def labelled(classes: Iterable[Iterable[File]]) -> tuple[list[File], list[int]]:
    """All the images, and the number of each one's class."""
    pairs = [(image, label) for label, images in enumerate(classes) for image in images]
    return [image for image, _ in pairs], [label for _, label in pairs]


def is_image(file: File) -> bool:
    return not file.name.lower().endswith(NOT_IMAGES)


def all_files(top: Folder) -> Iterable[File]:
    waiting = [top]
    while waiting:
        folder = waiting.pop()
        yield from folder.files
        waiting += folder.folders


def holds_images(folder: Folder) -> bool:
    return any(map(is_image, all_files(folder)))


def _some(files: list[File], most: int = 10) -> str:
    more = f" and {len(files) - most:,} more" if len(files) > most else ""
    return ", ".join(map(str, files[:most])) + more
