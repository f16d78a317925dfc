"""What a plugin is tried on: a dataset, a backbone and the baseline loss."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import torch
from torch import Tensor

from benchmark.api.images import ImageSet
from benchmark.api.recipe import Recipe
from benchmark.data.batches import sample_feed
from benchmark.data.loading import Loaded, Pixels
from benchmark.data.styles import channels_in
from benchmark.planning.catalog import Catalog
from benchmark.planning.components import Component
from benchmark.planning.datasets import Shelf
from benchmark.planning.stages import StagePlanner, blaming
from benchmark.training.network import Shape, measure, new_encoder
from benchmark.training.seeding import generator

BATCHES = 4
SECONDS_OF_TIMING, MOST_TIMINGS = 0.2, 30


@dataclass(frozen=True)
class Ground:
    catalog: Catalog
    dataset: Component
    backbone: Component
    baseline: tuple[Component, ...]
    overrides: dict[str, object]
    data_dir: Path | None
    scratch: Path

    @cached_property
    def shelf(self) -> Shelf:
        return Shelf(self.catalog, self.data_dir, self.scratch)

    @cached_property
    def loaded(self) -> tuple[Loaded, Pixels]:
        data = self.shelf.load(self.dataset)
        return data, self.shelf.pixels[data]

    @property
    def data(self) -> Loaded:
        return self.loaded[0]

    @property
    def recipe(self) -> Recipe:
        return self.data.splits.dataset.recipe.model_copy(update=self.overrides)

    @property
    def batch_size(self) -> int:
        return min(self.recipe.batch_size, len(self.data.splits.train))

    @cached_property
    def shape(self) -> Shape:
        StagePlanner(self.catalog, may_download=True).pretrained(self.backbone)
        channels = channels_in(self.sample.domain, self.data.channels)
        with blaming(self.backbone, self.catalog):
            return measure(self.backbone.build(), channels, self.recipe.image_size)

    @cached_property
    def sample(self) -> ImageSet:
        """A few batches of training images."""
        train = self.data.splits.train
        order = torch.randperm(len(train), generator=generator("check"))
        return train[order[: BATCHES * self.batch_size]]

    @cached_property
    def images(self) -> Tensor:
        """`sample` as the backbone sees it."""
        look = (self.sample.domain, self.recipe.image_size, self.shape.normalization)
        feed = sample_feed(
            self.scratch, self.data, self.loaded[1], self.sample.rows.tolist(), *look
        )
        (images,) = feed.batches(torch.arange(len(self.sample)), len(self.sample))
        return images

    @cached_property
    def step_seconds(self) -> float:
        """The backbone's forward and backward pass."""
        encoder = new_encoder(self.backbone.build(), self.shape.channels, self.recipe.image_size)
        images = self.images[: self.batch_size].contiguous()
        return seconds_of(lambda: encoder.train()(images).sum().backward())

    def __str__(self) -> str:
        return f"{self.backbone.spec} on {self.dataset.spec}, batch {self.batch_size}"


def seconds_of(work: Callable[[], object]) -> float:
    times: list[float] = []
    deadline = time.perf_counter() + SECONDS_OF_TIMING
    while len(times) < 2 or (len(times) < MOST_TIMINGS and time.perf_counter() < deadline):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median_low(times)
