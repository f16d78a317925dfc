"""One batch's way forward and backward."""

from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple

import torch
from torch import Tensor

from benchmark.api.loss import Batch
from benchmark.training.loop import backpropagated
from benchmark.training.loss_sum import LossSum
from benchmark.training.network import Network


class Inputs(NamedTuple):
    """With all first views, then all second ones."""

    images: Tensor
    labels: Tensor
    indices: Tensor
    progress: Tensor

    @classmethod
    def of(cls, views: list[Tensor], labels: Tensor, indices: Tensor, progress: Tensor) -> "Inputs":
        count = len(views)
        return cls(_joined(views), _joined([labels] * count), _joined([indices] * count), progress)


class Outputs(NamedTuple):
    loss: Tensor
    logged: dict[str, Tensor]


def step(
    network: Network,
    loss: LossSum,
    inputs: Inputs,
    phase: int,
    loss_stream: AbstractContextManager[None],
) -> Outputs:
    """Leaves the gradients on the parameters."""
    images, labels, indices, progress = inputs
    if loss.transforms:
        with loss_stream:
            images = loss.transform_images(images, labels, loss.views, phase)
    # Each view has its own pass, so that the first gets the statistics and the dropout that it
    # would get alone.
    features, logits = [], []
    for number, view in enumerate(images.chunk(loss.views)):
        with loss_stream if number else nullcontext():
            features.append(network(view))
            logits.append(network.head(features[-1]))
    outputs = _joined(features), _joined(logits)
    batch = Batch(*outputs, labels, images, indices, progress, network.head, loss.views, phase)
    with loss_stream:
        value = loss(batch)
    return Outputs(backpropagated(value), loss.take_logged())


def _joined(parts: list[Tensor]) -> Tensor:
    return parts[0] if len(parts) == 1 else torch.cat(parts)
