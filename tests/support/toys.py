"""Small plugins for tests, loaded with `--plugin`."""

from dataclasses import replace

import torch
from torch import nn

from benchmark import Backbone, Data, Dataset, Hierarchy, Recipe, hookimpl


class Patterns(Dataset):
    """Each class is a random pattern, plus noise."""

    recipe = Recipe(epochs=2, batch_size=16, image_size=8, lr=0.05)
    mean, std = (0.5,), (0.25,)

    def __init__(
        self, classes: int = 8, groups: int = 2, untested: int = 0, own_sides: bool = False
    ):
        self.classes, self.groups, self.untested = classes, groups, untested
        self.own_sides = own_sides

    def load(self, files):
        generator = torch.Generator().manual_seed(0)
        patterns = torch.randint(200, (self.classes, 8, 8), generator=generator)
        parts = []
        for classes, each in ((self.classes, 11), (self.classes - self.untested, 4)):
            labels = torch.arange(classes).repeat(each)
            noise = torch.randint(56, (len(labels), 8, 8), generator=generator)
            parts += [(patterns[labels] + noise).byte(), labels]
        paths = [[f"g{i % self.groups}", i] if self.groups else [i] for i in range(self.classes)]
        data = Data(*parts, Hierarchy.from_paths(paths))
        return (
            replace(data, target_classes=[5, 6, 7], new_classes=[0, 1]) if self.own_sides else data
        )

    def augment(self, images, generator):
        return images + 0.02 * torch.randn(images.shape, generator=generator, device=images.device)


class Flattener(nn.Module):
    def forward(self, maps):
        return maps.view(len(maps), -1)


class Viewing(Backbone):
    """Flattens with `view`, as much research code does, and has dropout."""

    def __init__(self, dropout: float = 0.1):
        self.dropout = dropout

    def encoder(self, channels, side):
        conv = nn.Conv2d(channels, 4, 3, padding=1)
        return nn.Sequential(
            conv, Flattener(), nn.Dropout(self.dropout), nn.Linear(4 * side * side, 12)
        )


@hookimpl
def bench_datasets():
    return {"patterns": Patterns}


@hookimpl
def bench_backbones():
    return {"viewing": Viewing}
