from torch import Tensor, nn

from benchmark import Backbone, InputError, hookimpl


class Block(nn.Module):
    def __init__(self, before: int, after: int, stride: int) -> None:
        super().__init__()
        self.activate = nn.Sequential(nn.BatchNorm2d(before), nn.ReLU())
        self.residual = nn.Sequential(
            nn.Conv2d(before, after, 3, stride, padding=1, bias=False),
            nn.BatchNorm2d(after),
            nn.ReLU(),
            nn.Conv2d(after, after, 3, padding=1, bias=False),
        )
        self.project = nn.Conv2d(before, after, 1, stride, bias=False) if before != after else None

    def forward(self, maps: Tensor) -> Tensor:
        active = self.activate(maps)
        output: Tensor = self.residual(active) + (self.project(active) if self.project else maps)
        return output


class WideResNet(Backbone):
    """A wide residual network (Zagoruyko and Komodakis, 2016), with 64 × `width` features."""

    def __init__(self, depth: int = 16, width: int = 2) -> None:
        if depth < 10 or depth % 6 != 4:
            raise InputError(f"depth must be 10, 16, 22 and so on, not {depth}")
        self.blocks, self.width = (depth - 4) // 6, width

    def encoder(self, channels: int, side: int) -> nn.Module:
        layers: list[nn.Module] = [nn.Conv2d(channels, 16, 3, padding=1, bias=False)]
        before = 16
        for base, stride in ((16, 1), (32, 2), (64, 2)):
            for number in range(self.blocks):
                layers.append(Block(before, base * self.width, 1 if number else stride))
                before = base * self.width
        ending = (nn.BatchNorm2d(before), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten())
        return nn.Sequential(*layers, *ending)


@hookimpl
def bench_backbones() -> dict[str, type]:
    return {"wide_resnet": WideResNet}
