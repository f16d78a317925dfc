"""An encoder and its head, and how they are run."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from benchmark.api.backbone import Backbone
from benchmark.data.batches import Statistics
from benchmark.errors import InputError


@dataclass(frozen=True)
class Shape:
    """What a backbone comes to for one size of image."""

    channels: int
    feature_dim: int
    multiplications: int
    """For one image, in its convolutions and dense layers."""
    channels_last: bool
    normalization: Statistics | None
    """The backbone's own."""


class Network(nn.Module):
    """The encoder runs in the chosen precision; features and the head are always float32."""

    def __init__(self, encoder: nn.Module, head: nn.Module, shape: Shape, precision: str) -> None:
        super().__init__()
        self.layout = _layout(shape.channels_last)
        self.encoder, self.head = _laid_out(encoder, self.layout), head
        self.autocasts = precision == "bfloat16"

    def forward(self, images: Tensor) -> Tensor:
        images = images.to(memory_format=self.layout)
        with torch.autocast(images.device.type, torch.bfloat16, enabled=self.autocasts):
            features: Tensor = self.encoder(images)
        return features.float()


def new_encoder(backbone: Backbone, channels: int, side: int) -> nn.Module:
    """With the parameters of its lazy layers made."""
    encoder = backbone.encoder(channels, side)
    if any(map(nn.parameter.is_lazy, encoder.parameters())):
        encoder.eval()(torch.zeros(2, channels, side, side))
    return encoder


def measure(backbone: Backbone, channels: int, side: int) -> Shape:
    """Build the encoder and run two blank images through it."""
    normalization = backbone.normalization
    if normalization:
        normalization = tuple(normalization[0]), tuple(normalization[1])
        channels = max(channels, *map(len, normalization))
    encoder = backbone.encoder(channels, side).eval()
    counts: list[int] = []

    def count(layer: nn.Conv2d | nn.Linear, inputs: object, output: Tensor) -> None:
        counts.append(output.numel() * layer.weight[0].numel() // 2)

    def run(channels_last: bool) -> Shape:
        counts.clear()
        layout = _layout(channels_last)
        with torch.no_grad():
            images = torch.zeros(2, channels, side, side).to(memory_format=layout)
            features = _laid_out(encoder, layout)(images)
        if not isinstance(features, Tensor) or features.ndim != 2:
            raise InputError("the encoder must return one tensor of [images, features]")
        return Shape(channels, features.shape[1], sum(counts), channels_last, normalization)

    for layer in encoder.modules():
        if isinstance(layer, nn.Conv2d | nn.Linear):
            layer.register_forward_hook(count)
    try:
        return run(channels_last=True)
    except RuntimeError:  # An encoder that flattens with `view` needs the ordinary layout.
        return run(channels_last=False)


def _layout(channels_last: bool) -> torch.memory_format:
    return torch.channels_last if channels_last else torch.contiguous_format


def _laid_out(encoder: nn.Module, layout: torch.memory_format) -> nn.Module:
    for parameter in encoder.parameters():
        if not nn.parameter.is_lazy(parameter) and parameter.ndim == 4:
            parameter.data = parameter.data.clone(memory_format=layout)
    return encoder
