from typing import Annotated

from pydantic import Field
from torch import nn

from benchmark import Backbone, hookimpl

SMALLEST_UNPADDED_SIDE = 94
SLOPE = 0.3


class GroupedCnn(Backbone):
    """The Domain-IL study's network: each of its `latent` features has its own group of filters.

    Below 94 px, where the study's layers no longer fit, they are padded, and maps of 4 px or
    less are not pooled.
    """

    graph_safe = True

    def __init__(self, latent: Annotated[int, Field(ge=2, le=1024)] = 16) -> None:
        self.latent = latent

    def encoder(self, channels: int, side: int) -> nn.Module:
        padding = int(side < SMALLEST_UNPADDED_SIDE)
        layers: list[nn.Module] = []
        kernel, groups = 4, 1
        for factor in (6, 8, 16, 4):
            width = factor * self.latent
            layers.append(nn.Conv2d(channels, width, kernel, padding=padding, groups=groups))
            side += 2 * padding - kernel + 1
            if side > 4:
                # Pooling before LeakyReLU is the same function on a quarter of the values.
                layers.append(nn.MaxPool2d(3, stride=2, padding=padding))
                side = (side + 2 * padding - 3) // 2 + 1
            layers += [nn.LeakyReLU(SLOPE), nn.BatchNorm2d(width)]
            channels, kernel, groups = width, 3, self.latent
        return nn.Sequential(
            *layers,
            nn.Conv2d(channels, self.latent, 3, padding=padding, groups=self.latent),
            nn.ReLU(),
            nn.AdaptiveAvgPool2d(1),
            nn.Flatten(),
        )

    def head(self, feature_dim: int, num_classes: int) -> nn.Module:
        hidden = (num_classes + feature_dim) // 2
        return nn.Sequential(
            nn.BatchNorm1d(feature_dim),
            nn.Linear(feature_dim, hidden),
            nn.LeakyReLU(SLOPE),
            nn.BatchNorm1d(hidden),
            nn.Linear(hidden, num_classes, bias=False),
        )


@hookimpl
def bench_backbones() -> dict[str, type[Backbone]]:
    return {"grouped_cnn": GroupedCnn}
