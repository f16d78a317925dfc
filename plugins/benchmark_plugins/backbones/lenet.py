import torch
from torch import Tensor, nn
from torch.nn import functional

from benchmark import Backbone, hookimpl

VECTOR_WIDTH = 8


class PooledConv(nn.Conv2d):
    """A convolution and a 2x2 max-pool, arranged so that few filters still fill a CPU's vectors.

    The four places of each pooling window are the channels of one convolution with stride 2.
    """

    def forward(self, images: Tensor) -> Tensor:
        if not images.is_cpu:
            return functional.max_pool2d(super().forward(images), 2)
        assert self.bias is not None
        spare = -self.out_channels % VECTOR_WIDTH
        shifts = [(x, 1 - x, y, 1 - y, 0, 0, 0, spare) for y in (0, 1) for x in (0, 1)]
        filters = torch.cat([functional.pad(self.weight, shift) for shift in shifts])
        filters = filters.to(memory_format=torch.channels_last)
        maps = functional.conv2d(images, filters, stride=2, padding=self.padding)
        places = maps.permute(0, 2, 3, 1).unflatten(3, (4, -1)).flatten(2, 3).permute(0, 3, 1, 2)
        pooled = functional.max_pool2d(places, (1, 4)).permute(0, 2, 3, 1)
        return (pooled[..., : self.out_channels] + self.bias).permute(0, 3, 1, 2)


class LeNet(Backbone):
    """The CPCC study's MNIST network: two convolutions and two dense layers, 50 features.

    Below 28 px the convolutions are padded. For larger maps the second pool widens, so that the
    dense layers stay small.
    """

    graph_safe = True

    def encoder(self, channels: int, side: int) -> nn.Module:
        padding = 2 if side < 28 else 0
        trim = 4 - 2 * padding
        convolved = (side - trim) // 2 - trim
        pool = max(2, convolved // 4)
        # Pooling before ReLU is the same function on a quarter of the values.
        return nn.Sequential(
            PooledConv(channels, 6, 5, padding=padding),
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
