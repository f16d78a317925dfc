"""Carries out one training."""

import errno
import math
import shutil
import time
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from statistics import fmean
from typing import Any

import torch
from torch import Tensor, nn

from benchmark.store.keys import content_digest
from benchmark.store.records import TrainingRecord
from benchmark.training.hardware import device_name
from benchmark.training.job import Training, task_of
from benchmark.training.loop import Descent, Diverged, epoch_order, steps_of_phases
from benchmark.training.loose_state import LooseState
from benchmark.training.loss_sum import LossSum
from benchmark.training.model import TrainingModel, Workplace
from benchmark.training.replay import CAPTURES, Replay, Step, is_graph_safe
from benchmark.training.resuming import Checkpoints, Paused
from benchmark.training.seeding import RandomStream, generator
from benchmark.training.step import Inputs, step


class Monitor:
    """Hears of a training's progress, and may ask it to stop."""

    wants_stop = False

    def advanced(self, share: float) -> None:
        pass

    def epoch_done(self, epoch: int, values: dict[str, float]) -> None:
        pass


def train(training: Training, place: Workplace, monitor: Monitor) -> None:
    """Train, from its checkpoint if it has one. Then store the weights and their record."""
    trainer = _Trainer(training, place, monitor)
    if not trainer.checkpoints.restore(trainer.restore):
        trainer = _Trainer(training, place, monitor)
    # Better to fail now than after days of training.
    size = sum(tensor.nbytes for tensor in trainer.model.network.state_dict().values())
    if shutil.disk_usage(place.results.root).free < size:
        raise OSError(errno.ENOSPC, "there is no space for its weights")
    try:
        trainer.run()
    except Diverged:
        trainer.checkpoints.remove()  # It may be past saving already.
        raise
    finally:
        trainer.steppers.clear()  # Left to the collector, a graph could go during another capture.
    trainer.model.save()
    place.results.save_training(
        TrainingRecord(
            key=training.key,
            weights=content_digest(place.results.weights_path(training.key)),
            after=trainer.earlier_weights,
            epochs=len(trainer.descent.curve),
            seconds=round(time.perf_counter() - trainer.started, 3),
            device=device_name(place.device),
            precision=trainer.model.precision,
            threads=torch.get_num_threads(),
            curve=trainer.descent.curve,
            logged={name: total / count for name, (total, count) in trainer.logged.items()},
        )
    )
    trainer.checkpoints.remove()


class _Trainer:
    def __init__(self, training: Training, place: Workplace, monitor: Monitor) -> None:
        self.started = time.perf_counter()
        self.training, self.device, self.monitor = training, place.device, monitor
        self.logged: dict[str, tuple[float, int]] = {}
        self.logged_in_epoch: dict[str, list[Tensor]] = defaultdict(list)
        stream = (training.seed, training.stage_number)

        self.model = TrainingModel(training, place)
        self.model.network.train()
        task = task_of(training.images, training.shape.feature_dim)
        terms = []
        for term in training.loss:
            with RandomStream(*stream, "loss", term.plugin.name, device=self.device):
                terms.append(term.build_term(task))
        self.loss_stream = RandomStream(*stream, "loss", device=self.device)
        self.network_stream = RandomStream(*stream, "network", device=self.device)
        self.loss = LossSum(terms).to(self.device).train()
        self.earlier_weights = None
        if training.after:
            earlier = TrainingModel.load(training.after, place)
            self.earlier_weights = earlier.stored_weights
            self.model.network.head = earlier.network.head
            self._fit_waiting_terms(earlier, before=1.0)
        steps_per_epoch = training.recipe.steps_per_epoch(len(training.images))
        phases = steps_of_phases(self.loss.phases, training.recipe.epochs, steps_per_epoch)
        self.descent = Descent(self._trainable(), training.recipe, steps_per_epoch, phases)

        self.feed = self.model.feed(training.images)
        self.shuffler = generator(*stream, "order")
        self.shuffler_at_epoch = self.shuffler.get_state()
        names = ["augmentation", *(f"view {view}" for view in range(1, self.loss.views))]
        self.augmenters = [
            generator(*stream, name, device=self.device) if training.recipe.augment else None
            for name in names
        ]
        self.loose = LooseState(nn.ModuleList([self.model.network, self.loss]))
        plugins = (part.plugin.cls for part in (training.backbone, *training.loss))
        captures = not training.eager and all(map(is_graph_safe, plugins))
        self.capture = CAPTURES.get(self.device.type) if captures else None
        self.steppers: dict[tuple[int, ...], Step] = {}
        conditions = [self.device.type, self.model.precision, self.earlier_weights]
        self.checkpoints = Checkpoints(training.key, place, conditions)

    def run(self) -> None:
        with self.network_stream:
            while self.descent.step < self.descent.steps:
                self.descent.run_epoch(self._losses_of_epoch())
                self._end_epoch()

    def state(self) -> dict[str, Any]:
        """Between two steps, from outside the random streams."""
        return {
            "modules": self.loose.state(),
            "descent": self.descent.state(),
            "streams": [stream.state() for stream in (self.network_stream, self.loss_stream)],
            "generators": [self.shuffler_at_epoch, self.augmenters],
            "logged": self.logged,
            "logged_in_epoch": {k: torch.stack(v) for k, v in self.logged_in_epoch.items()},
            "seconds": time.perf_counter() - self.started,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.loose.restore(state["modules"])
        self.descent.restore(state["descent"])
        self.network_stream.restore(state["streams"][0])
        self.loss_stream.restore(state["streams"][1])
        self.shuffler_at_epoch, self.augmenters = state["generators"]
        self.logged = state["logged"]
        self.logged_in_epoch |= {k: list(v) for k, v in state["logged_in_epoch"].items()}
        self.started -= state["seconds"]

    def _losses_of_epoch(self) -> Iterator[Tensor]:
        images, size, descent = self.training.images, self.training.batch_size, self.descent
        done = descent.step % descent.steps_per_epoch
        self.shuffler.set_state(self.shuffler_at_epoch)
        order = epoch_order(len(images), self.training.recipe, self.shuffler)[done * size :]
        numbers = range(descent.step, descent.step + descent.steps_per_epoch - done)
        feeds = [self.feed.batches(images.rows[order], size, each) for each in self.augmenters]
        for number, labels, indices, progress in zip(
            numbers,
            images.labels[order].to(self.device).split(size),
            order.to(self.device).split(size),
            (torch.tensor(numbers) / descent.steps).to(self.device),
            strict=True,
        ):
            self._mind_checkpoints()
            views = [next(feed) for feed in feeds]
            self._fit_waiting_terms(self.model, before=(number + 1) / descent.steps)
            inputs = Inputs.of(views, labels, indices, progress)
            value, logged = self._stepper()(inputs, descent.phase, self.loss_stream)
            yield value
            for name, scalar in logged.items():
                self.logged_in_epoch[name].append(scalar.to(self.device, non_blocking=True))
            self.monitor.advanced((number + 1) / descent.steps)

    def _mind_checkpoints(self) -> None:
        stops = self.monitor.wants_stop
        if (stops or self.checkpoints.due) and self.descent.step:
            with self.network_stream.left():
                self.checkpoints.save(self.state)
        if stops:
            raise Paused

    def _end_epoch(self) -> None:
        self.shuffler_at_epoch = self.shuffler.get_state()
        means = {"loss": self.descent.curve[-1]}
        for name, scalars in self.logged_in_epoch.items():
            if finite := list(filter(math.isfinite, torch.stack(scalars).tolist())):
                total, count = self.logged.get(name, (0, 0))
                self.logged[name] = total + math.fsum(finite), count + len(finite)
                means[name] = fmean(finite)
        self.logged_in_epoch.clear()
        self.monitor.epoch_done(len(self.descent.curve), means)
        if not set(self._trainable()) <= set(self.descent.trainable):
            raise RuntimeError(
                "a parameter was made or unfrozen after training began, so it is not optimized. "
                "Make it in the constructor; set its values later with `.data.copy_()`"
            )

    def _stepper(self) -> Step:
        """A new phase, or a term that joins, needs a new graph."""
        stretch = self.descent.phase, *self.loss.active
        if stretch not in self.steppers:
            stepper: Step = partial(step, self.model.network, self.loss)
            if self.capture:
                parameters = self.descent.trainable
                stepper = Replay(stepper, self.capture, parameters, self._python_state)
            self.steppers = {stretch: stepper}
        return self.steppers[stretch]

    def _python_state(self) -> object:
        with self.network_stream.left():
            drawn_in_python = self.network_stream.position(with_torch=False)
        return self.loose.marks(), self.loss_stream.position(), drawn_in_python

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
