"""What CIFAR-10 and CIFAR-100 share: their layouts on disk, recipe and augmentation."""

import hashlib
import io
import pickle
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from benchmark import Data, Dataset, File, Files, Folder, Hierarchy, InputError, Recipe, all_of
from benchmark_plugins.datasets._augment import shift_flip_rotate, uniform
from benchmark_plugins.datasets._class_folders import Survey

SIDE = 32
PADDING = 4
MOST_DEGREES = 15
SPLITS = ("train", "test")

Part = tuple[NDArray[np.uint8], NDArray[np.int64]]


def parquet_name(split: str) -> str:
    return f"{split}-00000-of-00001.parquet"


class Cifar(Dataset):
    recipe = Recipe(
        epochs=200,
        batch_size=128,
        lr=0.1,
        momentum=0.9,
        weight_decay=5e-4,
        schedule="step",
        step_every=60 / 200,
        step_factor=0.2,
        image_size=SIDE,
    )
    mean, std = (0.5071, 0.4867, 0.4408), (0.2675, 0.2565, 0.2761)

    title: str
    hierarchy: Hierarchy
    pickles: Mapping[str, Sequence[str]]
    """Each split's files in the authors' archive."""
    label: str
    """The Parquet column. The pickles' key adds an s."""
    sources: Sequence[Mapping[str, str]]
    official: str
    """A hash of the official images and labels, in `_in_fixed_order`."""

    def load(self, files: Files) -> Data:
        wanted = ", ".join(name for split in SPLITS for name in self.pickles[split])
        folder = files.find(f"{self.title}'s files ({wanted})", self._holds, self.sources)
        survey, parts = Survey(), []
        for split in SPLITS:
            try:
                parts.append(_in_fixed_order(*self._read(folder, split, files, survey)))
            except InputError as error:
                survey.problems.append(str(error))
        if survey.problems:
            raise all_of(survey.problems)
        hasher = hashlib.sha256()
        for images, labels in parts:
            hasher.update(images.data)
            hasher.update(labels.astype(np.uint8).data)
        official = hasher.hexdigest().startswith(self.official)
        sizes = f"{len(parts[0][1]):,} training and {len(parts[1][1]):,} test images"
        notes = [] if official else [f"This is not the official {self.title}: {sizes}."]
        return Data(*parts[0], *parts[1], self.hierarchy, notes=notes + survey.notes())

    def augment(self, images: Tensor, generator: torch.Generator) -> Tensor:
        padding = round(PADDING * images.shape[2] / SIDE)
        draws = uniform(images, 4, generator)
        down, right = ((draws[:2] + 1) * (padding + 0.5)).floor().clamp(max=2 * padding) - padding
        return shift_flip_rotate(images, down, right, draws[2] < 0, draws[3] * MOST_DEGREES)

    def _holds(self, folder: Folder) -> bool:
        train = folder.folder("train")
        return bool(
            all(folder.file(self.pickles[split][0]) for split in SPLITS)
            or all(self._is_own_parquet(folder.file(parquet_name(split))) for split in SPLITS)
            or (train and folder.folder("test") and train.folder(self.hierarchy.class_names[0]))
        )

    def _is_own_parquet(self, file: File | None) -> bool:
        """Both sets' files have the same names. A damaged one is reported when it is read."""
        if file is None:
            return False
        import pyarrow.parquet

        with suppress(pyarrow.ArrowException, OSError):
            return self.label in pyarrow.parquet.read_schema(io.BytesIO(file.read())).names
        return True

    def _read(self, folder: Folder, split: str, files: Files, survey: Survey) -> Part:
        if folder.file(self.pickles[split][0]):
            return self._from_pickles(folder, self.pickles[split])
        if parquet := folder.file(parquet_name(split)):
            images, labels = self._from_parquet(parquet)
        else:
            images, labels = self._from_class_folders(folder.folder(split), survey)
        return files.decode(images, SIDE), np.array(labels, np.int64)

    def _from_pickles(self, folder: Folder, names: Sequence[str]) -> Part:
        images, labels, problems = [], [], []
        for name in names:
            if not (file := folder.file(name)):
                problems.append(f"{folder} lacks {name}")
                continue
            try:
                batch = _ArrayUnpickler(io.BytesIO(file.read()), encoding="latin1").load()
                keyed = {k.decode() if isinstance(k, bytes) else k: v for k, v in batch.items()}
                labels.append(np.array(keyed[f"{self.label}s"], np.int64))
                images.append(keyed["data"].pixels().reshape(len(labels[-1]), 3, SIDE, SIDE))
            except Exception as error:
                problems.append(f"{file} is cut short, or is no batch of {self.title}: {error}")
        if problems:
            raise InputError("\n  ".join(problems))
        return np.concatenate(images), np.concatenate(labels)

    def _from_parquet(self, file: File) -> tuple[list[File], list[int]]:
        import pyarrow
        from pyarrow import parquet  # Only this layout needs it.

        try:
            table = parquet.ParquetFile(io.BytesIO(file.read())).read().to_pydict()
            images = [image["bytes"] for image in table["img"]]
            labels = table[self.label]
        except (pyarrow.ArrowException, OSError, KeyError, TypeError) as error:
            raise InputError(f"{file} is cut short, or is not {self.title}: {error}") from None
        return [File.of_bytes(f"{file}, row {n}", image) for n, image in enumerate(images)], labels

    def _from_class_folders(
        self, top: Folder | None, survey: Survey
    ) -> tuple[list[File], list[int]]:
        assert top
        images, labels = [], []
        for path, found in survey.classes(top).items():
            if (name := "/".join(path).lower()) in self.hierarchy.class_names:
                images += found
                labels += [self.hierarchy.class_names.index(name)] * len(found)
            else:
                survey.problems.append(f"{top}/{'/'.join(path)} is no class of {self.title}")
        return images, labels


def _in_fixed_order(images: NDArray[np.uint8], labels: NDArray[np.int64]) -> Part:
    """Copies differ in their order. This one is the same for all, so their results are too."""
    images = np.ascontiguousarray(images)
    order = sorted(
        range(len(labels)), key=lambda n: (hashlib.sha256(images[n].data).digest(), labels[n])
    )
    return images[order], labels[order]


class _Pickled:
    """Stands in for NumPy's array and dtype, and only keeps what it is given."""

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    @classmethod
    def from_buffer(cls, content: Any, dtype: Any, shape: Any, order: str) -> "_Pickled":
        """How protocol 5 writes an array."""
        array = cls()
        array.state = (None, shape, dtype, order == "F", content)
        return array

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def pixels(self) -> NDArray[np.uint8]:
        _, shape, dtype, fortran_order, content = self.state
        if dtype.arguments[0] != "u1":
            raise ValueError("its pixels are not bytes")
        raw = content.encode("latin1") if isinstance(content, str) else content
        return np.frombuffer(raw, np.uint8).reshape(shape, order="F" if fortran_order else "C")


class _ArrayUnpickler(pickle.Unpickler):
    """Imports nothing that a file names, so a file can't make it run any code."""

    def find_class(self, module: str, name: str) -> Any:
        if module.partition(".")[0] == "numpy" and name in ("_reconstruct", "ndarray", "dtype"):
            return lambda *arguments: _Pickled(*arguments)
        if module.partition(".")[0] == "numpy" and name == "_frombuffer":
            return lambda *arguments: _Pickled.from_buffer(*arguments)
        if (module, name) == ("_codecs", "encode"):  # How Python 3 writes bytes in old protocols.
            return lambda text, encoding: text.encode("latin1")
        raise pickle.UnpicklingError(f"it asks to run {module}.{name}, which is refused")
