from typing import Annotated

from pydantic import Field
from torch import nn

from benchmark import Backbone, hookimpl

LARGEST_WORKING_SIDE = 48


class ConvNet(Backbone):
    """A small network for CPUs: five convolutions with BatchNorm, and 8 × `width` features.

    Above 48 px the first convolution takes strides, so that the cost stays about the same.
    """

    graph_safe = True

    def __init__(self, width: Annotated[int, Field(ge=1, le=512)] = 32) -> None:
        self.width = width

    def encoder(self, channels: int, side: int) -> nn.Module:
        stride = -(-side // LARGEST_WORKING_SIDE)
        layers: list[nn.Module] = []
        for factor, pooled in ((1, True), (2, True), (4, False), (4, True), (8, False)):
            width = factor * self.width
            layers.append(nn.Conv2d(channels, width, 2 * stride + 1, stride, stride, bias=False))
            if pooled:
                layers.append(nn.MaxPool2d(2))
            layers += [nn.BatchNorm2d(width), nn.ReLU(inplace=True)]
            channels, stride = width, 1
        return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten())


@hookimpl
def bench_backbones() -> dict[str, type[Backbone]]:
    return {"convnet": ConvNet}
