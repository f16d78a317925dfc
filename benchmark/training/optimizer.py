"""PyTorch's fused SGD and AdamW, by their functions.

Its optimizer classes import the compiler, a second of each worker's start, and take longer than a
small network's update to call.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw
from torch.optim.sgd import sgd

from benchmark.api.recipe import Recipe


class Optimizer:
    def __init__(self, parameters: Sequence[nn.Parameter], recipe: Recipe) -> None:
        self._parameters, self._recipe = parameters, recipe
        self.moments = [self._first_moments(parameter) for parameter in parameters]

    @torch.no_grad()
    def step(self, rate: float) -> None:
        """Update the parameters that have a gradient, and clear it."""
        rows = [
            (parameter, parameter.grad, *moments)
            for parameter, moments in zip(self._parameters, self.moments, strict=True)
            if parameter.grad is not None
        ]
        if not rows:
            return
        parameters, gradients, *moments = map(list, zip(*rows, strict=True))
        recipe = self._recipe
        if recipe.grad_clip is not None:
            nn.utils.clip_grad_norm_(parameters, recipe.grad_clip, foreach=not gradients[0].is_mps)
        shared = {"lr": rate, "weight_decay": recipe.weight_decay, "fused": True, "maximize": False}
        if recipe.optimizer == "adamw":
            means, squares, steps = moments
            defaults = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "amsgrad": False}
            adamw(parameters, gradients, means, squares, [], steps, **defaults, **shared)  # type: ignore[arg-type]
        else:
            options = {"momentum": recipe.momentum, "dampening": 0, "nesterov": False}
            sgd(parameters, gradients, moments[0] if moments else [], **options, **shared)  # type: ignore[arg-type]
        for parameter in parameters:
            parameter.grad = None

    @torch.no_grad()
    def restore(self, saved: Sequence[Sequence[Tensor]]) -> None:
        for moments, values in zip(self.moments, saved, strict=True):
            for moment, value in zip(moments, values, strict=True):
                moment.copy_(value)

    def _first_moments(self, parameter: Tensor) -> list[Tensor]:
        if self._recipe.optimizer == "adamw":
            steps = parameter.new_zeros((), dtype=torch.float32)
            return [torch.zeros_like(parameter), torch.zeros_like(parameter), steps]
        return [torch.zeros_like(parameter)] if self._recipe.momentum else []
