"""Measures one cell whose trainings are stored."""

import math
import time

from torch import Tensor

from benchmark.api.protocol import Classifier, Context
from benchmark.api.recipe import Recipe
from benchmark.errors import unknown
from benchmark.planning.cells import Cell
from benchmark.store.provenance import provenance
from benchmark.store.records import Record, Score
from benchmark.training import probes
from benchmark.training.model import TrainingModel, Workplace
from benchmark.training.seeding import generator, seed_globals


class CellContext(Context):
    def __init__(self, cell: Cell, place: Workplace) -> None:
        self._row = cell.row
        self.data, self.seed = cell.row.data.splits, cell.seed
        self.models = [TrainingModel.load(training, place) for training in cell.trainings]
        self.notes = list(cell.row.data.notes)

    def fit_head(self, features: Tensor, labels: Tensor, num_classes: int) -> Classifier:
        seed_globals(self.seed, "head")
        head = self._row.backbone.build().head(features.shape[1], num_classes)
        shuffler = generator(self.seed, "head order")
        return probes.fit_head(head, features, labels, self._row.recipe, shuffler)

    def fit_probes(self, examples: Tensor, recipe: Recipe) -> Classifier:
        seed_globals(self.seed, "probes")
        return probes.fit_probes(examples, recipe)

    def note(self, text: str) -> None:
        self.notes.append(text)


def evaluate(cell: Cell, place: Workplace) -> None:
    started = time.perf_counter()
    trainings = [training.stored(place.results) for training in cell.trainings]
    if None in trainings:
        raise FileNotFoundError("this cell's weights were removed or replaced during the run")
    context = CellContext(cell, place)
    seed_globals(cell.seed, "protocol")
    protocol = cell.row.protocol.build()
    values = {name: float(value) for name, value in protocol.evaluate(context).items()}

    declared = {metric.name: metric for metric in protocol.metrics}
    if not values:
        raise ValueError("the protocol returned no score")
    for name, value in values.items():
        if name not in declared:
            raise unknown("metric", name, declared)
        if not math.isfinite(value):
            raise FloatingPointError(f"{name} is {value}")
    scores = [
        Score(value=values[name], **vars(declared[name])) for name in declared if name in values
    ]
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
