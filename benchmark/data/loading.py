"""From what a dataset plugin returns to checked, fingerprinted arrays."""

import pickle
from dataclasses import asdict, dataclass
from typing import Any

import cloudpickle
import numpy as np
import torch
from numpy.typing import NDArray

from benchmark.api.dataset import Data, Dataset
from benchmark.api.files import Files
from benchmark.api.images import ImageSet, Splits
from benchmark.api.recipe import Recipe
from benchmark.errors import InputError
from benchmark.store.keys import array_digest, digest


@dataclass(frozen=True, eq=False)
class Loaded:
    """A dataset without its pixels, light enough to send to a worker."""

    splits: Splits
    channels: int
    fingerprint: str
    notes: tuple[str, ...]


def load(dataset: Dataset, files: Files, per_class: int | None) -> tuple[Loaded, NDArray[np.uint8]]:
    """The dataset, and its pixels as [training then test images, height, width, channels]."""
    data = dataset.load(files)
    if not isinstance(data, Data):
        raise InputError(f"load() must return a Data, not a {type(data).__name__}")
    if not isinstance(dataset.recipe, Recipe):
        raise InputError(f"`recipe` must be a Recipe, not a {type(dataset.recipe).__name__}")
    try:
        cloudpickle.dumps(dataset)
    except (TypeError, pickle.PicklingError) as error:
        raise InputError(f"what it keeps on `self` must be sent to workers: {error}") from None
    train_pixels, train = _split("training", data.train_images, data.train_labels, data, dataset)
    test_pixels, test = _split("test", data.test_images, data.test_labels, data, dataset)
    if train_pixels.shape[1:] != test_pixels.shape[1:]:
        raise InputError("the training and test images differ in size or channels")
    empty = [data.hierarchy.class_names[i] for i in (train.class_counts == 0).nonzero()[:, 0]]
    if empty:
        raise InputError(f"these classes have no training image: {', '.join(empty)}")

    notes = tuple(data.notes)
    if per_class is not None:
        train, test = _subsample(train, per_class), _subsample(test, per_class)
        train_pixels, test_pixels = train_pixels[train.rows.numpy()], test_pixels[test.rows.numpy()]
        notes += (f"A subsample: at most {per_class} training and test images a class.",)
    pixels = np.ascontiguousarray(np.concatenate([train_pixels, test_pixels]))
    train_rows, test_rows = torch.arange(len(pixels)).split([len(train), len(test)])
    splits = Splits(
        ImageSet(train_rows, train.labels, data.hierarchy, "plain").in_domain(dataset.domain),
        ImageSet(test_rows, test.labels, data.hierarchy, "plain").in_domain(dataset.domain),
        dataset,
        target_classes=_classes("target_classes", data),
        new_classes=_classes("new_classes", data),
    )
    selections = [selection_digest(splits.train), selection_digest(splits.test)]
    sides = [splits.target_classes, splits.new_classes]
    fingerprint = digest([array_digest(pixels), selections, sides, _settings(dataset)])
    return Loaded(splits, pixels.shape[3], fingerprint, notes), pixels


def selection_digest(images: ImageSet) -> str:
    arrays = [array_digest(part.contiguous().numpy()) for part in (images.rows, images.labels)]
    return digest([arrays, asdict(images.hierarchy), images.domain])


def _split(
    name: str, images: Any, labels: Any, data: Data, dataset: Dataset
) -> tuple[NDArray[np.uint8], ImageSet]:
    pixels, targets = np.asarray(images), np.asarray(labels)
    if pixels.ndim == 3:
        pixels = pixels[:, None]
    if pixels.dtype != np.uint8 or pixels.ndim != 4 or pixels.shape[1] not in (1, 3):
        raise InputError(
            f"the {name} images must be uint8, [n, height, width] or [n, 1 or 3, height, width], "
            f"not {pixels.dtype} {list(np.shape(images))}"
        )
    if not pixels.size or targets.shape != pixels.shape[:1]:
        raise InputError(f"there are {len(pixels)} {name} images and {targets.size} labels")
    classes = data.hierarchy.num_classes
    if targets.dtype.kind not in "iu" or targets.min() < 0 or targets.max() >= classes:
        raise InputError(f"the {name} labels must be whole numbers from 0 to {classes - 1}")
    if not {len(dataset.mean), len(dataset.std)} <= {1, pixels.shape[1]}:
        raise InputError("mean and std need one value, or one for each channel")
    numbered = torch.from_numpy(targets.astype(np.int64))
    selection = ImageSet(torch.arange(len(pixels)), numbered, data.hierarchy, "plain")
    return pixels.transpose(0, 2, 3, 1), selection


def _settings(dataset: Dataset) -> list[Any]:
    """These may come from the data's files, and not from the plugin's code."""
    numbers = [dataset.mean, dataset.std, dataset.background or (), [dataset.fill]]
    probes = {level: recipe.model_dump() for level, recipe in dataset.probes.items()}
    return [[list(map(float, values)) for values in numbers], probes]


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
