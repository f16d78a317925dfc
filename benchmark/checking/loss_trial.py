"""One loss, built and stepped as a training would, on features that the check chooses."""

from dataclasses import dataclass, replace
from itertools import chain

import torch
from torch import Tensor

from benchmark.api.hierarchy import Hierarchy
from benchmark.api.loss import Batch, Loss, Objective, Task
from benchmark.checking.devices import PretendDevice
from benchmark.checking.ground import Ground
from benchmark.checking.report import Fault
from benchmark.planning.components import Component
from benchmark.planning.live_code import LiveCode
from benchmark.training.loose_state import attributes_of
from benchmark.training.seeding import RandomStream, generator

Moment = tuple[int, float]
"""A phase, and the progress of the training."""


@dataclass(frozen=True)
class Step:
    value: Tensor
    features: Tensor
    """The gradient on them."""
    head: Tensor
    """The gradient on its parameters, flattened."""
    own: Tensor
    """The sum of that on each of the loss's parameters."""

    @property
    def finite(self) -> bool:
        return all(part.isfinite().all() for part in vars(self).values())

    def equals(self, other: "Step") -> bool:
        pairs = (
            (self.value, other.value),
            (self.features, other.features),
            (self.head, other.head),
        )
        return all(torch.allclose(one, two, 1e-6, 0, equal_nan=True) for one, two in pairs)


class LossTrial:
    def __init__(
        self, loss: Component, ground: Ground, moment: Moment, tree: Hierarchy | None
    ) -> None:
        self.phase, self.progress = moment
        self.ground, train = ground, ground.data.splits.train
        self.task = Task(tree or train.hierarchy, ground.shape.feature_dim, train.class_counts)
        with RandomStream("check", "build"):
            self.head = ground.backbone.build().head(self.task.feature_dim, self.task.num_classes)
            self.term: Loss = loss.build(self.task).train()
            self.term.check()
            own = self.term.new_classifier() if isinstance(self.term, Objective) else None
            self.head = self.head if own is None else own

    def fit_inputs(self) -> tuple[Tensor, Tensor]:
        labels = self.ground.data.splits.train.labels.clone()
        return self._features("fit", len(labels)), labels

    def fitted(self) -> "LossTrial":
        if self.term.fit_at is not None:
            with RandomStream("check", "fit"):
                self.term.fit(*self.fit_inputs())
        return self

    def batch(self, number: int, progress: float | None = None, size: int | None = None) -> Batch:
        """Real images and labels, with random features. The logits are made when it is run."""
        sample = self.ground.sample
        rows = torch.randperm(len(sample), generator=generator("check", number))
        rows = rows[: size or self.ground.batch_size].repeat(self.term.views)
        features = self._features(number, len(rows))
        inputs = (sample.labels[rows], self.ground.images[rows], sample.rows[rows])
        moment = (
            torch.tensor(self.progress if progress is None else progress),
            self.head,
            self.term.views,
            self.phase,
        )
        return Batch(*(features, torch.empty(0), *inputs, *moment))

    def inputs(self, batch: Batch, logit_scale: float = 1) -> Batch:
        """What `forward` gets."""
        assert batch.images is not None
        images = self.term.transform_images(batch.images, batch.labels)
        if not isinstance(images, Tensor) or len(images) != len(batch.labels):
            fix = "Return the images alone, one for each label. Keep anything else on self."
            raise Fault("wrong-shape", "transform_images() returns something else.", fix)
        features = batch.features.requires_grad_().clone()
        if images.requires_grad:  # For a penalty on the gradient of the input.
            features = features + 0 * images.flatten(1).sum(1, keepdim=True)
        logits = self.head(features) * logit_scale
        return replace(batch, features=features, logits=logits, images=images)

    def step(self, batch: Batch, logit_scale: float = 1, seed: int = 0) -> Step:
        for module in (self.head, self.term):
            module.zero_grad()
        with RandomStream("check", "step", seed):
            labels = batch.labels.clone()
            value = self._value(self.inputs(batch, logit_scale), labels)
        if value.requires_grad:
            value.backward()
        gradients = [
            torch.zeros_like(part) if part.grad is None else part.grad
            for part in (batch.features, *self.head.parameters())
        ]
        on_head = torch.cat([torch.zeros(0), *(part.flatten() for part in gradients[1:])])
        own = [part.grad.sum() for part in self.term.parameters() if part.grad is not None]
        return Step(value.detach(), gradients[0], on_head, torch.tensor(own))

    def _value(self, batch: Batch, labels: Tensor) -> Tensor:
        before = {name: part.detach().clone() for name, part in tensors_of(batch).items()}
        value = self.term(batch)
        for name, old in (before | {"labels": labels}).items():
            if not old.equal(getattr(batch, name)):
                raise Fault(
                    "in-place",
                    f"it changes batch.{name} in place, which the other terms then get.",
                    "Write x = x / y for x /= y, avoid methods that end in _, or clone() first.",
                )
        if not isinstance(value, Tensor) or value.ndim:
            got = list(value.shape) if isinstance(value, Tensor) else type(value).__name__
            raise Fault(
                "not-scalar",
                f"forward() returns {got}, not a scalar tensor.",
                "Reduce it with .mean(), and leave out .item(). With nothing to score, return "
                "0 * batch.features.sum().",
            )
        return value

    def warmed(self, steps: int = 3) -> "LossTrial":
        for number in range(steps):
            self.step(self.batch(-1 - number), seed=-1 - number)
        return self

    def uploads_on_a_device(self) -> int:
        """Fit it and take two steps as on a GPU. Returns the second's copies to the device."""
        batches, fit_inputs = [self.batch(0), self.batch(1)], self.fit_inputs()
        placed = [part for batch in batches for part in tensors_of(batch).values()]
        placed += [*fit_inputs, *self.registered().values(), *self.head.state_dict().values()]
        device = PretendDevice(placed)
        with device:
            if self.term.fit_at is not None:
                self.term.fit(*fit_inputs)
            for batch in batches:
                device.uploads = 0
                self.term(self.inputs(batch))
        return device.uploads

    def registered(self) -> dict[str, Tensor]:
        return dict(chain(self.term.named_parameters(), self.term.named_buffers()))

    def attributes(self) -> dict[str, object]:
        """All that the loss keeps, besides its parameters."""
        loose = {".".join(key).lstrip("."): v for key, v in attributes_of(self.term).items()}
        return loose | dict(self.term.named_buffers())

    def state(self) -> dict[str, str]:
        """A hash of each attribute."""
        return {name: LiveCode(value, set()).digest for name, value in self.attributes().items()}

    def _features(self, seed: object, count: int) -> Tensor:
        source = generator("check", "features", seed)
        return torch.randn(count, self.task.feature_dim, generator=source)


def tensors_of(batch: Batch) -> dict[str, Tensor]:
    return {name: value for name, value in vars(batch).items() if isinstance(value, Tensor)}


def changed(before: dict[str, str], after: dict[str, str]) -> list[str]:
    return [name for name in after if before.get(name) != after[name]]
