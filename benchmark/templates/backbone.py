from torch import nn

from benchmark import Backbone, hookimpl


class MineBackbone(Backbone):
    """Two convolutions and a dense layer."""

    # Typed keyword arguments are options: mine(features=128).
    def __init__(self, features: int = 64) -> None:
        self.features = features

    # Return a fresh module from [n, channels, side, side] to [n, features]. There may be 1 or 3
    # channels, and 8 to 224 px. A linear head is added; override head() for another.
    def encoder(self, channels: int, side: int) -> nn.Module:
        return nn.Sequential(
            nn.Conv2d(channels, 16, 3, stride=2, padding=1),
            nn.ReLU(),
            nn.Conv2d(16, 32, 3, stride=2, padding=1),
            nn.ReLU(),
            nn.AdaptiveAvgPool2d(4),
            nn.Flatten(),
            nn.Linear(32 * 4 * 4, self.features),
            nn.ReLU(),
        )


@hookimpl
def bench_backbones() -> dict[str, type]:
    return {"mine": MineBackbone}
