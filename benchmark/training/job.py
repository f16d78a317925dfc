"""All that determines one training."""

from __future__ import annotations

from dataclasses import dataclass

from benchmark.api.images import ImageSet
from benchmark.api.loss import Objective, Task
from benchmark.api.recipe import Recipe
from benchmark.data.loading import Loaded
from benchmark.planning.components import Component
from benchmark.store.records import TrainingRecord
from benchmark.store.results import Results
from benchmark.training.network import Shape

# Below this many multiplications a step, threads and bfloat16 cost more than they give.
HEAVY_STEP = 5e8


def task_of(images: ImageSet, feature_dim: int) -> Task:
    return Task(images.hierarchy, feature_dim, images.class_counts)


@dataclass(frozen=True, eq=False)
class Training:
    key: str
    dataset: Component
    data: Loaded
    images: ImageSet
    backbone: Component
    shape: Shape
    loss: tuple[Component, ...]
    recipe: Recipe
    seed: int
    after: Training | None
    eager: bool = False
    """True forbids CUDA graphs. They do the same work, so it is no part of the key."""

    @property
    def components(self) -> list[Component]:
        return [self.dataset, self.backbone, *self.loss]

    @property
    def classifier_from(self) -> Component | None:
        """The objective, if it may bring its own head."""
        brings = getattr(self.loss[0].plugin.cls, "new_classifier", None)
        return None if brings is Objective.new_classifier else self.loss[0]

    @property
    def stage_number(self) -> int:
        return self.after.stage_number + 1 if self.after else 0

    @property
    def batch_size(self) -> int:
        return min(self.recipe.batch_size, len(self.images))

    @property
    def steps(self) -> int:
        return self.recipe.epochs * self.recipe.steps_per_epoch(len(self.images))

    @property
    def step_cost(self) -> int:
        return self.batch_size * self.shape.multiplications

    @property
    def heavy(self) -> bool:
        return self.step_cost >= HEAVY_STEP

    def stored(self, results: Results) -> TrainingRecord | None:
        """Its record, unless the head that it was trained through has since been replaced."""
        record = results.training(self.key)
        if record and self.after:
            earlier = self.after.stored(results)
            return record if earlier and earlier.weights == record.after else None
        return record
