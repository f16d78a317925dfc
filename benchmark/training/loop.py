"""The one loop of gradient descent, which encoders, heads and probes all go through."""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, pairwise

import torch
from torch import Tensor, nn

from benchmark.api.loss import Phase
from benchmark.api.recipe import Recipe


class Diverged(ArithmeticError):
    """A training has left the finite numbers."""


@torch.enable_grad()  # A protocol may fit a probe from inside `no_grad`.
def descend(
    parameters: Iterable[nn.Parameter],
    recipe: Recipe,
    steps_per_epoch: int,
    losses_of_epoch: Callable[[int], Iterable[Tensor]],
    phases: Sequence[range] = (),
) -> list[float]:
    """Take a step after each loss that `losses_of_epoch` yields. Returns each epoch's mean loss.

    `phases` are the steps of each part of the run, if it has several.
    """
    trainable = [parameter for parameter in parameters if parameter.requires_grad]
    planned = recipe.epochs * steps_per_epoch
    starts = {steps.start: steps for steps in phases or [range(planned)] if steps}
    curve = []
    for epoch in range(starts[max(starts)].stop // steps_per_epoch):
        losses = []
        for step, loss in enumerate(losses_of_epoch(epoch), epoch * steps_per_epoch):
            if step in starts:
                phase, optimizer = starts[step], _optimizer(trainable, recipe)
                # A step schedule keeps its interval in epochs; the others fit the phase.
                interval = recipe.step_every * (planned / len(phase))
                schedule = recipe.model_copy(update={"step_every": interval})
            optimizer.param_groups[0]["lr"] = schedule.learning_rate(step - phase.start, len(phase))
            loss.backward()
            if recipe.grad_clip is not None:
                nn.utils.clip_grad_norm_(trainable, recipe.grad_clip, foreach=not loss.is_mps)
            optimizer.step()
            for parameter in trainable:
                parameter.grad = None
            losses.append(loss.detach())
        curve.append(float(torch.stack(losses).mean()))  # The one wait for the device an epoch.
        if not math.isfinite(curve[-1]):
            raise Diverged(f"the loss is {curve[-1]} in epoch {epoch + 1}; try a lower lr")
    return curve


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


def _optimizer(parameters: list[nn.Parameter], recipe: Recipe) -> torch.optim.Optimizer:
    if recipe.optimizer == "adamw":
        return torch.optim.AdamW(
            parameters, recipe.lr, weight_decay=recipe.weight_decay, fused=True
        )
    sgd = torch.optim.SGD(
        parameters, recipe.lr, recipe.momentum, weight_decay=recipe.weight_decay, fused=True
    )
    if recipe.momentum:
        # Fused SGD fails on a parameter whose first gradient comes later than the others'.
        for parameter in parameters:
            sgd.state[parameter]["momentum_buffer"] = torch.zeros_like(parameter)
    return sgd
