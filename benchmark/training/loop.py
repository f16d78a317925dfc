"""The one loop of gradient descent, which encoders, heads and probes all go through."""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, pairwise
from typing import Any

import torch
from torch import Tensor, nn

from benchmark.api.loss import Phase
from benchmark.api.recipe import Recipe
from benchmark.training.optimizer import Optimizer


class Diverged(ArithmeticError):
    """A training has left the finite numbers."""


class Descent:
    """`phases` are the steps of each part of the run, if it has several."""

    def __init__(
        self,
        parameters: Iterable[nn.Parameter],
        recipe: Recipe,
        steps_per_epoch: int,
        phases: Sequence[range] = (),
    ) -> None:
        self.trainable = [parameter for parameter in parameters if parameter.requires_grad]
        self.recipe, self.steps_per_epoch = recipe, steps_per_epoch
        self.phases = phases or [range(recipe.epochs * steps_per_epoch)]
        self.step = 0
        self.curve: list[float] = []
        """Each finished epoch's mean loss."""
        self._losses: list[Tensor] = []
        self._begin_phase()

    @property
    def steps(self) -> int:
        return self.phases[-1].stop

    @torch.enable_grad()  # A protocol may fit a probe from inside `no_grad`.
    def run_epoch(self, losses: Iterable[Tensor]) -> None:
        """Take a step after each of `losses`, backpropagated: what is left of the epoch."""
        for loss in losses:
            steps = self.phases[self.phase]
            self._optimizer.step(self._schedule.learning_rate(self.step - steps.start, len(steps)))
            self._losses.append(loss)
            self.step += 1
            if self.step == steps.stop < self.steps:
                self._begin_phase()
        mean = float(torch.stack(self._losses).mean())  # The one wait for the device an epoch.
        self._losses.clear()
        self.curve.append(mean)
        if not math.isfinite(mean):
            raise Diverged(f"the loss is {mean} in epoch {len(self.curve)}; try a lower lr")

    def run(self, losses_of_epoch: Callable[[], Iterable[Tensor]]) -> None:
        while self.step < self.steps:
            self.run_epoch(map(backpropagated, losses_of_epoch()))

    def state(self) -> list[Any]:
        losses = torch.stack(self._losses) if self._losses else torch.empty(0)
        return [self.step, self.curve, losses, self._optimizer.moments]

    def restore(self, state: list[Any]) -> None:
        self.step, self.curve, losses, moments = state
        self._losses = list(losses)
        self._begin_phase()
        self._optimizer.restore(moments)

    def _begin_phase(self) -> None:
        self.phase = next(n for n, steps in enumerate(self.phases) if self.step in steps)
        self._optimizer = Optimizer(self.trainable, self.recipe)
        # A step schedule keeps its interval in epochs; the others fit the phase.
        stretch = self.recipe.epochs * self.steps_per_epoch / len(self.phases[self.phase])
        self._schedule = self.recipe.model_copy(
            update={"step_every": self.recipe.step_every * stretch}
        )


def steps_of_phases(phases: Sequence[Phase], epochs: int, steps_per_epoch: int) -> list[range]:
    """Whole epochs in all, shared out by steps so that a short run keeps its proportions."""
    ends = list(accumulate(phase.share for phase in phases))
    steps = max(1, round(ends[-1] * epochs)) * steps_per_epoch
    cuts = [min(steps - 1, round(steps * end / ends[-1])) for end in ends[:-1]]
    return [range(start, stop) for start, stop in pairwise([0, *cuts, steps])]


def epoch_order(count: int, recipe: Recipe, generator: torch.Generator) -> Tensor:
    """A shuffle of `count` samples, less the last partial batch."""
    kept = recipe.steps_per_epoch(count) * recipe.batch_size
    return torch.randperm(count, generator=generator)[:kept]


def backpropagated(loss: Tensor) -> Tensor:
    loss.backward()
    return loss.detach()
