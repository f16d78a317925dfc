"""From what a dataset plugin returns to checked, fingerprinted splits."""

import copy
import pickle
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from benchmark.api.dataset import Data, Dataset
from benchmark.api.files import Files
from benchmark.api.folders import File
from benchmark.api.images import ImageSet, Splits
from benchmark.api.recipe import Recipe
from benchmark.data.digests import digest_of
from benchmark.data.image_files import ImageFiles
from benchmark.errors import InputError
from benchmark.pickling import pickled
from benchmark.store.keys import array_digest, digest

MOST_CLASSES = 30_000
CLASS_LISTS = ("target_classes", "new_classes", "standard_classes")

Pixels = NDArray[np.uint8] | ImageFiles
"""The training images, then the test images. An array is [n, height, width, channels]."""


@dataclass(frozen=True, eq=False)
class Loaded:
    """A dataset without its pixels, light enough to send to a worker."""

    splits: Splits
    channels: int
    pixels_key: str
    fingerprint: str
    notes: tuple[str, ...]
    backdrops: Mapping[str, bytes]
    """The user's own image files, by domain."""
    copies: int
    """The test images that are training images too."""
    resampling: str
    is_validation: bool = False

    def seen_as(self, other: "Loaded") -> "Loaded":
        """Framed, resized and styled as `other` is. Else that alone could tell the two apart."""
        dataset = copy.copy(self.splits.dataset)
        for name in ("fit", "crop", "fill", "background"):
            setattr(dataset, name, getattr(other.splits.dataset, name))
        splits = replace(self.splits, dataset=dataset)
        return replace(self, splits=splits, backdrops=other.backdrops, resampling=other.resampling)

    @property
    def summary(self) -> str:
        train, test = self.splits.train, self.splits.test
        sizes = f"{len(train):,} training and {len(test):,} test images"
        return f"{train.hierarchy.num_classes:,} classes, {sizes}."


def load(
    dataset: Dataset,
    files: Files,
    per_class: int | None = None,
    backdrops: Mapping[str, bytes] | None = None,
) -> tuple[Loaded, Pixels]:
    data = dataset.load(files)
    _check(dataset, data)
    train = _split("training", data.train_images, data.train_labels, data.train_groups, data)
    test = _split("test", data.test_images, data.test_labels, data.test_groups, data)
    empty = [data.hierarchy.class_names[i] for i in (train.class_counts == 0).nonzero()[:, 0]]
    if empty:
        raise InputError(f"these classes have no training image: {', '.join(empty)}")
    if (train.groups is None) != (test.groups is None):
        raise InputError("give both train_groups and test_groups, or neither")

    notes = list(data.notes)
    if per_class is not None:
        train, test = _subsample(train, per_class), _subsample(test, per_class)
        notes.append(f"A subsample: at most {per_class} training and test images a class.")
    pixels = _pixels([(data.train_images, train), (data.test_images, test)], files)
    if isinstance(pixels, ImageFiles):
        channels, pixels_key, contents = 3, pixels.key, pixels.digests
    else:
        channels, pixels_key = pixels.shape[3], array_digest(pixels)
        contents = [digest_of(image.tobytes()) for image in pixels]
    trained_on = set(contents[: len(train)])
    if copies := sum(each in trained_on for each in contents[len(train) :]):
        notes.append(f"Test images that are copies of training images: {copies:,}.")
    labelled = set(zip(contents, [*train.labels.tolist(), *test.labels.tolist()], strict=True))
    if conflicts := len(labelled) - len(set(contents)):
        notes.append(f"Images that are also in another class: {conflicts:,}.")
    if not {len(dataset.mean), len(dataset.std)} <= {1, channels}:
        raise InputError("mean and std need one value, or one for each channel")

    train_rows, test_rows = torch.arange(len(pixels)).split([len(train), len(test)])
    train = replace(train, rows=train_rows).in_domain(dataset.domain)
    test = replace(test, rows=test_rows).in_domain(dataset.domain)
    classes = {field: _classes(field, data) for field in CLASS_LISTS}
    backdrops = backdrops or {}
    determinants = [
        pixels_key,
        [selection_digest(part) for part in (train, test)],
        [array_digest(part.groups.numpy()) for part in (train, test) if part.groups is not None],
        classes,
        _settings(dataset),
        {domain: digest_of(content) for domain, content in backdrops.items()},
    ]
    splits = Splits(train, test, dataset, **classes)
    fingerprint = digest(determinants)
    resampling = "bicubic" if isinstance(pixels, ImageFiles) else "bilinear"
    facts = (channels, pixels_key, fingerprint, (*notes,), backdrops, copies, resampling)
    return Loaded(splits, *facts), pixels


def selection_digest(images: ImageSet) -> str:
    arrays = [array_digest(part.contiguous().numpy()) for part in (images.rows, images.labels)]
    return digest([arrays, asdict(images.hierarchy), images.domain])


def _check(dataset: Dataset, data: object) -> None:
    if not isinstance(data, Data):
        raise InputError(f"load() must return a Data, not a {type(data).__name__}")
    if not isinstance(dataset.recipe, Recipe):
        raise InputError(f"`recipe` must be a Recipe, not a {type(dataset.recipe).__name__}")
    if dataset.fit not in ("crop", "pad"):
        raise InputError(f"`fit` must be 'crop' or 'pad', not {dataset.fit!r}")
    if (count := data.hierarchy.num_classes) > MOST_CLASSES:
        raise InputError(f"it has {count:,} classes; the limit is {MOST_CLASSES:,}")
    try:
        pickled(dataset)
    except (TypeError, pickle.PicklingError) as error:
        raise InputError(f"what it keeps on `self` must be sent to workers: {error}") from None


def _split(name: str, images: Any, labels: Any, groups: Any, data: Data) -> ImageSet:
    targets = np.asarray(labels)
    if not len(images) or targets.shape != (len(images),):
        raise InputError(f"there are {len(images)} {name} images and {targets.size} labels")
    classes = data.hierarchy.num_classes
    if targets.dtype.kind not in "iu" or targets.min() < 0 or targets.max() >= classes:
        raise InputError(f"the {name} labels must be whole numbers from 0 to {classes - 1}")
    if groups is not None:
        groups = np.asarray(groups)
        if groups.dtype.kind not in "iu" or groups.shape != targets.shape:
            raise InputError(f"the {name} groups must be one whole number for each image")
        groups = torch.from_numpy(groups.astype(np.int64))
    numbered = torch.from_numpy(targets.astype(np.int64))
    return ImageSet(torch.arange(len(images)), numbered, data.hierarchy, "plain", groups)


def _pixels(parts: Sequence[tuple[Any, ImageSet]], files: Files) -> Pixels:
    if all(isinstance(images[0], File) for images, _ in parts):
        chosen = [images[row] for images, part in parts for row in part.rows.tolist()]
        return ImageFiles(chosen, files.digests(chosen))
    train, test = (_with_channels(images) for images, _ in parts)
    if train.shape[1:] != test.shape[1:]:
        raise InputError("the training and test images differ in size or channels")
    train_rows, test_rows = (part.rows.numpy() for _, part in parts)
    pixels = np.empty(
        (len(train_rows) + len(test_rows), *train.shape[2:], train.shape[1]), np.uint8
    )
    for channel in range(train.shape[1]):  # Several times faster than a transposed copy.
        planes = train[train_rows, channel], test[test_rows, channel]
        np.concatenate(planes, out=pixels[..., channel])
    return pixels


def _with_channels(images: Any) -> NDArray[np.uint8]:
    given = np.asarray(images)
    pixels = given[:, None] if given.ndim == 3 else given
    if pixels.dtype != np.uint8 or pixels.ndim != 4 or pixels.shape[1] not in (1, 3):
        raise InputError(
            "images must be uint8, [n, height, width] or [n, 1 or 3, height, width], or lists of "
            f"File, not {given.dtype} {list(given.shape)}"
        )
    return pixels


def _settings(dataset: Dataset) -> list[Any]:
    """These may come from the data's files, and not from the plugin's code."""
    numbers = [dataset.mean, dataset.std, dataset.background or (), [dataset.fill]]
    probes = {level: recipe.model_dump() for level, recipe in dataset.probes.items()}
    crop = dataset.crop and dataset.crop.model_dump()
    return [[list(map(float, values)) for values in numbers], probes, dataset.fit, crop]


def _classes(field: str, data: Data) -> tuple[int, ...] | None:
    given = getattr(data, field)
    if given is None:
        return None
    classes = set(map(int, given))
    if not set() < classes < set(range(data.hierarchy.num_classes)):
        raise InputError(f"{field} must number some of the classes, but not all")
    return tuple(sorted(classes))


def _subsample(images: ImageSet, per_class: int) -> ImageSet:
    # NumPy keeps RandomState's stream the same in every release.
    shuffled = images[torch.from_numpy(np.random.RandomState(0).permutation(len(images)))]
    return images[shuffled.rows[shuffled.rank_in_class() < per_class].sort().values]
