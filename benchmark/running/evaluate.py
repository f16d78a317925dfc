"""Measures one cell whose trainings are stored."""

import math
import time
from collections.abc import Sequence
from dataclasses import replace

from torch import Tensor

from benchmark.api.images import ImageSet
from benchmark.api.protocol import Classifier, Context, Protocol, Stage
from benchmark.api.recipe import Recipe
from benchmark.data.loading import selection_digest
from benchmark.errors import unknown
from benchmark.planning.cells import Cell
from benchmark.planning.stages import staged
from benchmark.running.portraits import store_portrait
from benchmark.store.provenance import provenance
from benchmark.store.records import Record, Score
from benchmark.training import probes
from benchmark.training.model import TrainingModel, Workplace
from benchmark.training.seeding import RandomStream, generator


class CellContext(Context):
    def __init__(self, cell: Cell, stages: Sequence[Stage], place: Workplace) -> None:
        self._row, self.stages, self.device = cell.row, stages, place.device
        self.data, self.seed = cell.row.data.splits, cell.seed
        self.models = models = [TrainingModel.load(training, place) for training in cell.trainings]
        self._portrait = place.results.figure_path(f"{cell.key}.npz")
        self.notes = list(cell.row.data.notes)
        if other := cell.row.other:
            splits = other.splits
            train, test = (replace(images, outside=True) for images in (splits.train, splits.test))
            self.other = replace(splits, train=train, test=test)
            self.notes += (f"The other dataset: {note}" for note in other.notes)
            for model in models:
                model.outside = other
        if cell.row.pretrained:
            self.note(
                "Starts from pretrained weights, which may have seen these classes or images."
            )

    def fit_head(self, features: Tensor, labels: Tensor, num_classes: int) -> Classifier:
        with RandomStream(self.seed, "head"):
            head = self._row.backbone.build().head(features.shape[1], num_classes)
            shuffler = generator(self.seed, "head order")
            return probes.fit_head(head, features, labels, self._row.recipe, shuffler)

    def fit_probes(self, examples: Tensor, recipe: Recipe) -> Classifier:
        with RandomStream(self.seed, "probes"):
            return probes.fit_probes(examples, recipe)

    def portray(self, features: Tensor, images: ImageSet) -> None:
        if self.seed == 0:
            store_portrait(self._portrait, features, images)

    def note(self, text: str) -> None:
        self.notes.append(text)


def evaluate(cell: Cell, place: Workplace) -> None:
    started = time.perf_counter()
    trainings = [training.stored(place.results) for training in cell.trainings]
    if None in trainings:
        raise FileNotFoundError("this cell's weights were removed or replaced during the run")
    protocol, stages = staged(cell.row.protocol, cell.row.data)
    planned = [stage.selection for stage in cell.row.stages]
    if [selection_digest(stage.images) for stage in stages] != planned:
        raise RuntimeError("stages() picks other images on each call: seed its own generator")
    context = CellContext(cell, stages, place)
    scores = scores_of(protocol, context)
    place.results.save_record(
        Record(
            key=cell.key,
            status="done",
            config=cell.row.config(cell.seed),
            versions=cell.row.versions,
            metrics=scores,
            notes=context.notes,
            seconds=round(time.perf_counter() - started, 3),
            trainings=[record for record in trainings if record],
            provenance=provenance(),
        )
    )


def scores_of(protocol: Protocol, context: CellContext) -> list[Score]:
    with RandomStream(context.seed, "protocol", device=context.device):
        values = {name: float(value) for name, value in protocol.evaluate(context).items()}

    declared = {metric.name: metric for metric in protocol.metrics}
    if not values:
        raise ValueError("the protocol returned no score")
    for name, value in values.items():
        if name not in declared:
            raise unknown("metric", name, declared)
        if not math.isfinite(value):
            raise FloatingPointError(f"{name} is {value}")
    return [
        Score(value=values[name], **vars(declared[name])) for name in declared if name in values
    ]
