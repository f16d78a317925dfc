import pytest
import torch
from torch import nn

from benchmark_plugins.backbones.convnet import ConvNet
from benchmark_plugins.backbones.grouped_cnn import GroupedCnn
from benchmark_plugins.backbones.lenet import LeNet
from benchmark_plugins.backbones.resnet import ResNet18, ResNet34, ResNet50

EVERY_SIDE = [*range(8, 100), 164, 224]


@pytest.mark.parametrize(
    ("backbone", "width", "sides"),
    [
        (LeNet, 50, EVERY_SIDE),
        (GroupedCnn, 16, EVERY_SIDE),
        (ConvNet, 256, EVERY_SIDE),
        (ResNet18, 512, [8, 9, 28, 64, 65, 224]),
        (ResNet34, 512, [8, 65]),
        (ResNet50, 2048, [8, 65]),
    ],
)
def test_takes_either_channel_count_and_any_side(backbone, width, sides):
    for side in sides:
        channels = 1 + 2 * (side % 2)
        with torch.no_grad():
            features = backbone().encoder(channels, side)(torch.zeros(2, channels, side, side))
        assert features.shape == (2, width), side


def assert_same_function(ours, defined, images):
    for source, target in zip(ours.parameters(), defined.parameters(), strict=True):
        assert source.shape == target.shape
        target.data.copy_(source)
    torch.testing.assert_close(ours(images), defined(images))


def test_lenet_is_the_studys_at_28_px():
    defined = nn.Sequential(
        *(nn.Conv2d(1, 6, 5), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(6, 16, 5), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten()),
        *(nn.Linear(256, 120), nn.ReLU(), nn.Linear(120, 50), nn.ReLU()),
    )
    assert_same_function(LeNet().encoder(1, 28), defined, torch.randn(3, 1, 28, 28))


def test_grouped_cnn_is_the_studys_at_164_px():
    defined = nn.Sequential()
    for shape in ((3, 24, 4), (24, 32, 3), (32, 64, 3), (64, 16, 3)):
        defined.append(nn.Conv2d(*shape, groups=1 if shape[0] == 3 else 4))
        defined.extend([nn.LeakyReLU(0.3), nn.MaxPool2d(3, 2), nn.BatchNorm2d(shape[1])])
    defined.extend([nn.Conv2d(16, 4, 3, groups=4), nn.ReLU(), nn.AvgPool2d(5), nn.Flatten()])
    assert_same_function(GroupedCnn(4).encoder(3, 164), defined, torch.randn(2, 3, 164, 164))


@pytest.mark.parametrize(("side", "parameters"), [(32, 11_168_832), (224, 11_176_512)])
def test_resnet18_has_the_stem_for_its_size(side, parameters):
    assert sum(p.numel() for p in ResNet18().encoder(3, side).parameters()) == parameters
