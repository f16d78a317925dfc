"""Images, read and transformed one at a time."""

import pickle
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageFilter, ImageOps
from torchvision import datasets
from torchvision import transforms as T

COLOUR_AXES = torch.tensor([[-0.57, 0.72, 0.4], [-0.58, 0, -0.81], [-0.58, -0.69, 0.42]])
COLOUR_VARIANCES = torch.tensor([0.2175, 0.0188, 0.0045])


@dataclass(frozen=True)
class Pictures(torch.utils.data.Dataset):
    sources: list
    """Arrays or paths."""
    labels: np.ndarray
    plain: object
    augmented: object
    augments: bool = False
    style: object = None

    def __len__(self):
        return len(self.labels)

    def __getitem__(self, index):
        source = self.sources[index]
        image = (
            Image.open(source).convert("RGB")
            if isinstance(source, str)
            else Image.fromarray(source)
        )
        transform = self.style or (self.augmented if self.augments else self.plain)
        return transform(image), self.labels[index]

    def at(self, rows):
        rows = np.arange(len(self))[rows]
        return replace(self, sources=[self.sources[row] for row in rows], labels=self.labels[rows])

    def of_classes(self, classes):
        kept = self.at(np.isin(self.labels, classes))
        return replace(kept, labels=np.searchsorted(classes, kept.labels))

    def halves(self):
        order = self.labels.argsort(stable=True)
        return self.at(order[::2]), self.at(order[1::2])

    def __add__(self, other):
        labels = np.concatenate([self.labels, other.labels])
        return replace(self, sources=[*self.sources, *other.sources], labels=labels)


def styled(domain, side, fill):
    return T.Compose([partial(_draw, domain, side, fill), T.ToTensor(), T.Normalize(0.5, 0.5)])


def _draw(domain, side, fill, image):
    inner = round(side * fill)
    image = image.convert("RGB").resize((inner, inner))
    foreground = image.convert("L").point(lambda luma: 255 * (luma < 250))
    if domain == "museum":
        image = ImageOps.solarize(image, 90).filter(ImageFilter.BLUR)
    canvas = Image.new("RGB", (side, side), "brown" if domain == "museum" else "pink")
    canvas.paste(image, ((side - inner) // 2,) * 2, foreground)
    return canvas


def _lighting(image):
    return image + (COLOUR_AXES @ (0.05 * torch.randn(3) * COLOUR_VARIANCES))[:, None, None]


def _digits(root):
    from sklearn.datasets import load_digits

    data = load_digits()
    images, test = (data.images * 255 / 16).astype(np.uint8), np.arange(len(data.target)) % 4 == 3
    return [(images[rows], data.target[rows]) for rows in (~test, test)]


def _mnist(root):
    sets = (datasets.MNIST(root, train) for train in (True, False))
    return [(each.data.numpy(), each.targets.numpy()) for each in sets]


def _cifar(key, splits, root):
    for names in splits:
        batches = [pickle.loads(Path(root, name).read_bytes()) for name in names]
        images = np.concatenate([batch["data"] for batch in batches]).reshape(-1, 3, 32, 32)
        yield images.transpose(0, 2, 3, 1), np.concatenate([batch[key] for batch in batches])


def _folders(splits, root):
    sets = (datasets.ImageFolder(Path(root, split)) for split in splits)
    return [([path for path, _ in each.samples], np.array(each.targets)) for each in sets]


READERS = {
    "digits": _digits,
    "mnist": _mnist,
    "cifar10": partial(
        _cifar, "labels", [[f"data_batch_{n}" for n in range(1, 6)], ["test_batch"]]
    ),
    "cifar100": partial(_cifar, "fine_labels", [["train"], ["test"]]),
    "fruits360": partial(_folders, ["Training", "Test"]),
    "folder": partial(_folders, ["train", "test"]),
    "breeds": partial(_folders, ["train", "val"]),
}


def _transforms(name, side):
    if name == "fruits360":
        return (styled("market", side, 64 / 164),) * 2
    flip, finish = T.RandomHorizontalFlip(), [T.ToTensor(), T.Normalize(0.5, 0.25)]
    fitted, central = [T.Resize(side)], [T.Resize(round(side * 8 / 7)), T.CenterCrop(side)]
    cifar = [*fitted, T.RandomCrop(side, side // 8), flip, T.RandomRotation(15), *finish]
    jitter = T.ColorJitter(0.1, 0.1, 0.1)
    plain, augmented = {
        "digits": ([*fitted, *finish],) * 2,
        "mnist": ([*fitted[: side != 28], T.ToTensor()],) * 2,
        "cifar10": ([*fitted, *finish], cifar),
        "cifar100": ([*fitted, *finish], cifar),
        "folder": ([*central, *finish], [T.RandomResizedCrop(side, (0.35, 1)), flip, *finish]),
        "breeds": (
            [*central, T.ToTensor()],
            [T.RandomResizedCrop(side), flip, jitter, T.ToTensor(), _lighting],
        ),
    }[name]
    return T.Compose(plain), T.Compose(augmented)


def load(name, root, side):
    """The training set and the test set."""
    return [Pictures(*part, *_transforms(name, side)) for part in READERS[name](root)]
