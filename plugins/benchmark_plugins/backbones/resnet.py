from torch import nn

from benchmark import Backbone, hookimpl

LARGEST_SMALL_SIDE = 64


class ResNet18(Backbone):
    """torchvision's ResNet-18, from scratch, 512 features.

    Up to 64 px its stem is one 3x3 convolution with no max-pool.
    """

    graph_safe = True
    architecture = "resnet18"

    def encoder(self, channels: int, side: int) -> nn.Module:
        from torchvision.models import get_model  # Importing torchvision takes a second.

        network: nn.Module = get_model(self.architecture)
        if side <= LARGEST_SMALL_SIDE:
            stem = nn.Conv2d(channels, 64, 3, padding=1, bias=False)
            network.maxpool = nn.Identity()
        else:
            stem = nn.Conv2d(channels, 64, 7, stride=2, padding=3, bias=False)
            nn.init.kaiming_normal_(stem.weight, mode="fan_out", nonlinearity="relu")
        network.conv1 = stem
        network.fc = nn.Identity()
        return network


class ResNet34(ResNet18):
    """torchvision's ResNet-34, from scratch, 512 features, with the stems of `resnet18`."""

    graph_safe = True
    architecture = "resnet34"


class ResNet50(ResNet18):
    """torchvision's ResNet-50, from scratch, 2,048 features, with the stems of `resnet18`."""

    graph_safe = True
    architecture = "resnet50"


@hookimpl
def bench_backbones() -> dict[str, type[Backbone]]:
    return {"resnet18": ResNet18, "resnet34": ResNet34, "resnet50": ResNet50}
