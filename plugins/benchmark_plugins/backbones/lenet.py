from torch import nn

from benchmark import Backbone, hookimpl


class LeNet(Backbone):
    """The CPCC study's MNIST network: two convolutions and two dense layers, 50 features.

    Below 28 px the convolutions are padded. For larger maps the second pool widens, so that the
    dense layers stay small.
    """

    def encoder(self, channels: int, side: int) -> nn.Module:
        padding = 2 if side < 28 else 0
        trim = 4 - 2 * padding
        convolved = (side - trim) // 2 - trim
        pool = max(2, convolved // 4)
        # Pooling before ReLU is the same function on a quarter of the values.
        return nn.Sequential(
            nn.Conv2d(channels, 6, 5, padding=padding),
            nn.MaxPool2d(2),
            nn.ReLU(),
            nn.Conv2d(6, 16, 5, padding=padding),
            nn.MaxPool2d(pool),
            nn.ReLU(),
            nn.Flatten(),
            nn.Linear(16 * (convolved // pool) ** 2, 120),
            nn.ReLU(),
            nn.Linear(120, 50),
            nn.ReLU(),
        )


@hookimpl
def bench_backbones() -> dict[str, type[Backbone]]:
    return {"lenet": LeNet}
