"""The one loop of gradient descent, which encoders, heads and probes all go through."""

import math
from collections.abc import Callable, Iterable

import torch
from torch import Tensor, nn

from benchmark.api.recipe import Recipe


class Diverged(ArithmeticError):
    """A training has left the finite numbers."""


@torch.enable_grad()  # A protocol may fit a probe from inside `no_grad`.
def descend(
    parameters: Iterable[nn.Parameter],
    recipe: Recipe,
    steps_per_epoch: int,
    losses_of_epoch: Callable[[int], Iterable[Tensor]],
) -> list[float]:
    """Take a step after each loss that `losses_of_epoch` yields. Returns each epoch's mean loss."""
    trainable = [parameter for parameter in parameters if parameter.requires_grad]
    optimizer = _optimizer(trainable, recipe)
    (settings,) = optimizer.param_groups
    curve = []
    for epoch in range(recipe.epochs):
        losses = []
        for step, loss in enumerate(losses_of_epoch(epoch), epoch * steps_per_epoch):
            settings["lr"] = recipe.learning_rate(step, recipe.epochs * steps_per_epoch)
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
