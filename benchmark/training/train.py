"""Carries out one training."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from statistics import fmean

import torch
from torch import Tensor, nn

from benchmark.api.loss import Batch
from benchmark.store.keys import content_digest
from benchmark.store.records import TrainingRecord
from benchmark.training.hardware import device_name
from benchmark.training.job import Training, task_of
from benchmark.training.loop import descend, epoch_order, steps_of_phases
from benchmark.training.loss_sum import LossSum
from benchmark.training.model import TrainingModel, Workplace
from benchmark.training.seeding import RandomStream, generator


def train(training: Training, place: Workplace, on_progress: Callable[[float], None]) -> None:
    """Train, then store the weights and their record."""
    started = time.perf_counter()
    trainer = _Trainer(training, place, on_progress)
    with RandomStream(training.seed, training.stage_number, "network", device=place.device):
        curve = descend(
            trainer.parameters,
            training.recipe,
            trainer.steps_per_epoch,
            trainer.losses_of_epoch,
            trainer.phases,
        )
    trainer.model.save()

    results = place.results
    earlier = content_digest(results.weights_path(training.after.key)) if training.after else None
    results.save_training(
        TrainingRecord(
            key=training.key,
            weights=content_digest(results.weights_path(training.key)),
            after=earlier,
            epochs=len(curve),
            seconds=round(time.perf_counter() - started, 3),
            device=device_name(place.device),
            precision=trainer.model.precision,
            threads=torch.get_num_threads(),
            curve=curve,
            logged={name: fmean(values) for name, values in trainer.logged.items() if values},
        )
    )


class _Trainer:
    def __init__(
        self, training: Training, place: Workplace, on_progress: Callable[[float], None]
    ) -> None:
        self.training, self.device, self.on_progress = training, place.device, on_progress
        self.steps_per_epoch = training.recipe.steps_per_epoch(len(training.images))
        self.logged: dict[str, list[float]] = defaultdict(list)
        stream = (training.seed, training.stage_number)

        self.model = TrainingModel(training, place)
        self.model.network.train()
        task = task_of(training.images, training.shape.feature_dim)
        terms = []
        for term in training.loss:
            with RandomStream(*stream, "loss", term.plugin.name, device=self.device):
                terms.append(term.build_term(task))
        self.loss_stream = RandomStream(*stream, "loss", device=self.device)
        self.loss = LossSum(terms).to(self.device).train()
        if training.after:
            earlier = TrainingModel.load(training.after, place)
            self.model.network.head = earlier.network.head
            self._fit_waiting_terms(earlier, before=1.0)
        self.parameters = self._trainable()
        epochs = training.recipe.epochs
        self.phases = steps_of_phases(self.loss.phases, epochs, self.steps_per_epoch)

        self.feed = self.model.feed(training.images)
        self.shuffler = generator(*stream, "order")
        names = ["augmentation", *(f"view {view}" for view in range(1, self.loss.views))]
        self.augmenters = [
            generator(*stream, name, device=self.device) if training.recipe.augment else None
            for name in names
        ]

    def losses_of_epoch(self, epoch: int) -> Iterator[Tensor]:
        images, size, steps = self.training.images, self.training.batch_size, self.phases[-1].stop
        order = epoch_order(len(images), self.training.recipe, self.shuffler)
        logged = defaultdict(list)
        numbers = range(epoch * self.steps_per_epoch, (epoch + 1) * self.steps_per_epoch)
        for step, labels, indices, progress, *views in zip(
            numbers,
            images.labels[order].to(self.device).split(size),
            order.to(self.device).split(size),
            (torch.tensor(numbers) / steps).to(self.device),
            *(self.feed.batches(images.rows[order], size, each) for each in self.augmenters),
            strict=True,
        ):
            self._fit_waiting_terms(self.model, before=(step + 1) / steps)
            phase = next(number for number, some in enumerate(self.phases) if step in some)
            batch = self._batch(views, labels, indices, progress, phase)
            with self.loss_stream:
                value = self.loss(batch)
            yield value
            for name, scalar in self.loss.take_logged().items():
                logged[name].append(scalar)
            self.on_progress((step + 1) / steps)

        for name, scalars in logged.items():
            self.logged[name] += filter(math.isfinite, torch.stack(scalars).tolist())
        if not set(self._trainable()) <= set(self.parameters):
            raise RuntimeError(
                "a parameter was made or unfrozen after training began, so it is not optimized. "
                "Make it in the constructor; set its values later with `.data.copy_()`"
            )

    def _batch(
        self, views: list[Tensor], labels: Tensor, indices: Tensor, progress: Tensor, phase: int
    ) -> Batch:
        network, count = self.model.network, len(views)
        images, labels, indices = map(_joined, (views, [labels] * count, [indices] * count))
        if self.loss.transforms:
            with self.loss_stream:
                images = self.loss.transform_images(images, labels, count, phase)
        # Each view has its own pass, so that the first gets the statistics and the dropout that
        # it would get alone.
        features, logits = [], []
        for number, view in enumerate(images.chunk(count)):
            with self.loss_stream if number else nullcontext():
                features.append(network(view))
                logits.append(network.head(features[-1]))
        outputs = _joined(features), _joined(logits)
        return Batch(*outputs, labels, images, indices, progress, network.head, count, phase)

    def _trainable(self) -> list[nn.Parameter]:
        parameters = [*self.model.network.parameters(), *self.loss.parameters()]
        return [parameter for parameter in dict.fromkeys(parameters) if parameter.requires_grad]

    def _fit_waiting_terms(self, model: TrainingModel, before: float) -> None:
        due = self.loss.next_fit()
        if due is not None and due < before:
            images = model.training.images
            with self.loss_stream:
                features = model.features(images).to(self.device)
                self.loss.fit(features, images.labels.to(self.device), before)


def _joined(parts: list[Tensor]) -> Tensor:
    return parts[0] if len(parts) == 1 else torch.cat(parts)
