from torch import nn

from benchmark import Backbone, hookimpl

LARGEST_SMALL_SIDE = 64


class ResNet18(Backbone):
    """torchvision's ResNet-18, from scratch, 512 features.

    Up to 64 px its stem is one 3x3 convolution with no max-pool.
    """

    def encoder(self, channels: int, side: int) -> nn.Module:
        from torchvision.models import resnet18  # Importing torchvision takes a second.

        network: nn.Module = resnet18()
        if side <= LARGEST_SMALL_SIDE:
            stem = nn.Conv2d(channels, 64, 3, padding=1, bias=False)
            network.maxpool = nn.Identity()
        else:
            stem = nn.Conv2d(channels, 64, 7, stride=2, padding=3, bias=False)
            nn.init.kaiming_normal_(stem.weight, mode="fan_out", nonlinearity="relu")
        network.conv1 = stem
        network.fc = nn.Identity()
        return network


@hookimpl
def bench_backbones() -> dict[str, type[Backbone]]:
    return {"resnet18": ResNet18}
