"""Rows and cells: one combination of the four axes, checked, and keyed for each seed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from benchmark.api.images import ImageSet
from benchmark.api.recipe import Recipe
from benchmark.data.loading import Loaded
from benchmark.planning.components import Component
from benchmark.store.keys import CORE_VERSION, cell_key, digest
from benchmark.store.records import RowName
from benchmark.training.job import Training
from benchmark.training.network import Shape


@dataclass(frozen=True, eq=False)
class PlannedStage:
    images: ImageSet
    selection: str
    """The digest of `images`."""
    after: int | None
    """The position of an earlier stage in the row."""
    shape: Shape
    loss: tuple[Component, ...]
    recipe: Recipe


@dataclass(frozen=True, eq=False)
class Row:
    """The cells that differ in their seed alone."""

    name: RowName
    dataset: Component
    data: Loaded
    backbone: Component
    loss: tuple[Component, ...]
    protocol: Component
    recipe: Recipe
    stages: Sequence[PlannedStage]
    pretrained: str | None
    """The hash of the weights that the backbone starts from."""
    other: Loaded | None
    """The protocol's second dataset."""

    @cached_property
    def versions(self) -> dict[str, str]:
        """All that can change under a cell while the user asks for the same thing."""
        code = {
            f"{part.plugin.kind.name} {part.plugin.name}": part.code for part in self.components
        }
        weights = {"pretrained weights": self.pretrained} if self.pretrained else {}
        other = {"the other dataset": self.other.fingerprint} if self.other else {}
        return {
            "data": self.data.fingerprint,
            "core": str(CORE_VERSION),
            **code,
            **weights,
            **other,
        }

    def config(self, seed: int) -> dict[str, Any]:
        return {
            "dataset": self.dataset.config,
            "backbone": self.backbone.config,
            "loss": [term.config for term in self.loss],
            "protocol": self.protocol.config,
            "recipe": self.recipe.model_dump(),
            "seed": seed,
        }

    def cell(self, seed: int) -> "Cell":
        trainings: list[Training] = []
        for stage, determinants in zip(self.stages, self._stage_digests, strict=True):
            after = None if stage.after is None else trainings[stage.after]
            trainings.append(
                Training(
                    key=digest([determinants, seed, after and after.key]),
                    dataset=self.dataset,
                    data=self.data,
                    images=stage.images,
                    backbone=self.backbone,
                    shape=stage.shape,
                    loss=stage.loss,
                    recipe=stage.recipe,
                    seed=seed,
                    after=after,
                )
            )
        return Cell(cell_key(digest([self._asked, seed]), self._version), self, seed, trainings)

    @property
    def components(self) -> list[Component]:
        return [self.dataset, self.backbone, *self.loss, self.protocol]

    @property
    def overrides(self) -> dict[str, Any]:
        """Where its recipe departs from the dataset's."""
        default = self.data.splits.dataset.recipe
        return {key: value for key, value in self.recipe if value != getattr(default, key)}

    @property
    def samples(self) -> str:
        return f"{self.data.fingerprint}.png"

    @cached_property
    def _asked(self) -> str:
        classes = [data.splits.hierarchy.class_names for data in (self.data, self.other) if data]
        return digest(
            [
                [part.asked for part in self.components],
                self.overrides,
                classes,
                self.data.is_validation,
            ]
        )

    @cached_property
    def _version(self) -> str:
        parts = [part.identity for part in self.components]
        return digest([parts, self.versions, self.recipe.model_dump(), self._stage_digests])

    @cached_property
    def _stage_digests(self) -> list[str]:
        """The protocol is no part of these, so protocols that ask alike share a training."""
        return [
            digest(
                [
                    CORE_VERSION,
                    self.data.fingerprint,
                    self.pretrained,
                    stage.selection,
                    [part.identity for part in (self.dataset, self.backbone, *stage.loss)],
                    stage.recipe.model_dump(),
                ]
            )
            for stage in self.stages
        ]


@dataclass(frozen=True, eq=False)
class Cell:
    key: str
    row: Row
    seed: int
    trainings: Sequence[Training]

    @property
    def components(self) -> list[Component]:
        return self.row.components

    @property
    def heavy(self) -> bool:
        return any(training.heavy for training in self.trainings)
