"""The checks of a protocol: it runs a cell of one epoch."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from benchmark.api.hierarchy import Hierarchy
from benchmark.api.images import ImageSet
from benchmark.api.protocol import Model
from benchmark.checking.ground import Ground
from benchmark.checking.report import Inspector
from benchmark.data.cache import Prepared
from benchmark.data.loading import Loaded, selection_digest
from benchmark.planning.cells import Cell, Row
from benchmark.planning.components import Component
from benchmark.planning.stages import StagePlanner, staged
from benchmark.running.evaluate import CellContext, scores_of
from benchmark.store.keys import digest
from benchmark.store.records import RowName, Score
from benchmark.store.results import Results
from benchmark.training.model import Workplace
from benchmark.training.train import Monitor, train

SEED_FIX = "Draw from torch's global generator, which is seeded for you, or seed your own."


class ProtocolChecks:
    def __init__(self, protocol: Component, ground: Ground, inspector: Inspector) -> None:
        self.protocol, self.ground = protocol, ground
        self.report, self.trying = inspector.report, inspector.trying
        self.place = Workplace(Results(ground.scratch), torch.device("cpu"))
        Prepared(self.place.results.cache, *ground.loaded)

    def run(self) -> None:
        data = self.ground.data
        for situation, variant in ((f"With {self.ground}", data), ("On a flat tree", _flat(data))):
            with self.trying(situation, may_skip=True):
                self._check(variant)

    def _check(self, data: Loaded) -> None:
        cell = self._cell(data)
        again = [selection_digest(stage.images) for stage in staged(self.protocol, data)[1]]
        if again != [stage.selection for stage in cell.row.stages]:
            self.report.add("not-repeatable", "stages() picks other images each time.", SEED_FIX)
            return
        for training in cell.trainings:
            if not training.stored(self.place.results):
                train(training, self.place, Monitor())
        scores, measured = self._measure(cell)
        if scores != self._measure(cell)[0]:
            self.report.add("not-repeatable", "evaluate() gives other scores each time.", SEED_FIX)
        for score in scores:
            if score.percent and not 0 <= score.value <= 1:
                problem = f"{score.name} is {score.value:.3g}, which tables would multiply by 100."
                self.report.add("score-range", problem, "With percent=True, return a fraction.")

        trained = {row for stage in cell.row.stages for row in stage.images.rows.tolist()}
        leaked = measured & trained & set(data.splits.test.rows.tolist())
        # A statistic of the training features may be what it is after; an accuracy is not.
        if leaked or (set() < measured <= trained and any(score.percent for score in scores)):
            self.report.add(
                "overlap",
                f"It scores {len(leaked or measured):,} images that it has trained on.",
                "Make the stages from data.train, and score data.test.",
            )

    def _cell(self, data: Loaded) -> Cell:
        ground = self.ground
        recipe = ground.recipe.model_copy(update={"epochs": 1})
        parts = (data, ground.backbone, ground.baseline, self.protocol, recipe)
        planner = StagePlanner(ground.catalog, may_download=True)
        name = RowName(dataset="", backbone="", loss="", protocol="")
        pretrained = planner.pretrained(ground.backbone)
        stages, other = planner.plan(*parts), ground.shelf.other(ground.dataset, self.protocol)
        if other:
            Prepared(self.place.results.cache, other, ground.shelf.pixels[other])
        return Row(name, ground.dataset, *parts, stages, pretrained, other).cell(0)

    def _measure(self, cell: Cell) -> tuple[Sequence[Score], set[int]]:
        """The scores, and the rows of the images that were encoded for them."""
        protocol, stages = staged(self.protocol, cell.row.data)
        context, rows = CellContext(cell, stages, self.place), set[int]()
        context.models = [_Watched(model, rows) for model in context.models]
        return scores_of(protocol, context), rows


class _Watched(Model):
    def __init__(self, model: Model, rows: set[int]) -> None:
        self._model, self._rows = model, rows

    def features(self, images: ImageSet) -> Tensor:
        self._rows.update([] if images.outside else images.rows.tolist())
        return self._model.features(images)

    def logits(self, features: Tensor) -> Tensor:
        return self._model.logits(features)


def _flat(data: Loaded) -> Loaded:
    splits = data.splits
    tree = Hierarchy.from_paths([f"c{index}"] for index in range(splits.hierarchy.num_classes))
    train, test = (replace(images, hierarchy=tree) for images in (splits.train, splits.test))
    splits = replace(splits, train=train, test=test)
    return replace(data, splits=splits, fingerprint=digest([data.fingerprint, "flat"]))
