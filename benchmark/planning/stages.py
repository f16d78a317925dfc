"""Asks the plugins of a row what it needs, so that wrong input shows before any training."""

import copy
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from benchmark.api.images import ImageSet
from benchmark.api.loss import Objective, Phase
from benchmark.api.protocol import Metric, Protocol, Stage
from benchmark.api.recipe import Recipe
from benchmark.data.loading import Loaded, selection_digest
from benchmark.data.styles import channels_in
from benchmark.errors import InputError, MissingData, Skip
from benchmark.planning.catalog import Catalog
from benchmark.planning.cells import PlannedStage
from benchmark.planning.components import Component
from benchmark.store.keys import content_digest
from benchmark.training.job import task_of
from benchmark.training.network import Shape, measure
from benchmark.training.seeding import RandomStream


@contextmanager
def blaming(component: Component, catalog: Catalog) -> Iterator[None]:
    """Runs a plugin's code, seeded. What goes wrong is wrong input, under the plugin's name."""
    name = f"{component.plugin.kind.name} {component.spec}"
    try:
        with RandomStream("planning"):
            yield
    except Skip:
        raise
    except InputError as error:
        kind = MissingData if isinstance(error, MissingData) else InputError
        raise kind(f"{name}: {error}") from None
    except Exception as error:
        raise InputError(f"{name}: {catalog.describe(error)}") from error


def staged(component: Component, data: Loaded) -> tuple[Protocol, list[Stage]]:
    """A protocol and its stages. It gets a copy of the data to change, and the same draws."""
    with RandomStream("stages"):
        protocol = component.build()
        return protocol, list(protocol.stages(copy.deepcopy(data.splits)))


class StagePlanner:
    """Asks each question once, however many rows share it."""

    def __init__(self, catalog: Catalog, may_download: bool) -> None:
        self.catalog, self.may_download = catalog, may_download
        self.pretrained = cache(self._ask_for_weights)
        self._stages = cache(self._ask_protocol)
        self._shape = cache(self._ask_backbone)
        self._check = cache(self._ask_loss)
        self._selection = cache(selection_digest)

    def plan(
        self,
        data: Loaded,
        backbone: Component,
        loss: tuple[Component, ...],
        protocol: Component,
        recipe: Recipe,
    ) -> list[PlannedStage]:
        stages = self._stages(data, protocol)
        planned = []
        for stage in stages:
            images = stage.images
            channels = channels_in(images.domain, data.channels)
            shape = self._shape(backbone, channels, recipe.image_size)
            opens_chain = stage.after is None and any(other.after is stage for other in stages)
            terms = tuple(term for term in loss if not (opens_chain and _waits(term)))
            for term in terms:
                self._check(term, images, shape.feature_dim)
            after = stages.index(stage.after) if stage.after else None
            scaled = recipe.with_epochs_scaled(stage.epoch_share)
            planned.append(
                PlannedStage(images, self._selection(images), after, shape, terms, scaled)
            )
        return planned

    def _ask_protocol(self, data: Loaded, component: Component) -> list[Stage]:
        with blaming(component, self.catalog):
            protocol, stages = staged(component, data)
            metrics = getattr(protocol, "metrics", None)
            if not metrics or not all(isinstance(metric, Metric) for metric in metrics):
                raise InputError("`metrics` must list at least one Metric")
            for position, stage in enumerate(stages):
                if not len(stage.images):
                    raise Skip(f"{component.spec} has no images to train on")
                if stage.after and stage.after not in stages[:position]:
                    raise InputError("a stage's `after` must be listed before it")
                if stage.after and stage.after.images.hierarchy != stage.images.hierarchy:
                    raise InputError("a stage needs the classes of the one whose head it uses")
            return stages

    def _ask_for_weights(self, component: Component) -> str | None:
        """The hash of a backbone's pretrained weights."""
        with blaming(component, self.catalog):
            path = component.build().pretrained_weights(self.may_download)
            return content_digest(Path(path)) if path else None

    def _ask_backbone(self, component: Component, channels: int, side: int) -> Shape:
        with blaming(component, self.catalog):
            return measure(component.build(), channels, side)

    def _ask_loss(self, component: Component, images: ImageSet, feature_dim: int) -> None:
        with _naming_skips(component), blaming(component, self.catalog):
            term = component.build(task_of(images, feature_dim))
            if not isinstance(term.views, int) or term.views < 1:
                raise InputError("`views` must be a whole number from 1")
            phases = term.phases if isinstance(term, Objective) else [Phase(1)]
            if not phases or not all(isinstance(p, Phase) and p.share > 0 for p in phases):
                raise InputError("`phases` must list at least one Phase, each with a share above 0")
            if not isinstance(term, Objective) and hasattr(type(term), "phases"):
                raise InputError("only an objective may set `phases`")
            if term.fit_at != component.plugin.cls.fit_at:  # type: ignore[attr-defined]
                raise InputError("`fit_at` must be set on the class")
            if _waits(component) and (isinstance(term, Objective) or not 0 <= term.fit_at < 1):
                raise InputError("only a regularizer may set `fit_at`, from 0 to below 1")
            term.check()


@contextmanager
def _naming_skips(component: Component) -> Iterator[None]:
    """The tree's own reasons say "it needs"."""
    try:
        yield
    except Skip as skip:
        raise Skip(re.sub("^it ", f"{component.plugin.name} ", str(skip))) from None


def _waits(term: Component) -> bool:
    return getattr(term.plugin.cls, "fit_at", None) is not None
