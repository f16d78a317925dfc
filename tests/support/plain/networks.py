"""The backbones as their definitions read."""

import torch
import torchvision
from torch import nn


def lenet(channels, side):
    padding = 2 if side < 28 else 0
    convolved = (side - 4 + 2 * padding) // 2 - 4 + 2 * padding
    pool = max(2, convolved // 4)
    return nn.Sequential(
        *(nn.Conv2d(channels, 6, 5, padding=padding), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(6, 16, 5, padding=padding), nn.ReLU(), nn.MaxPool2d(pool), nn.Flatten()),
        *(nn.Linear(16 * (convolved // pool) ** 2, 120), nn.ReLU(), nn.Linear(120, 50), nn.ReLU()),
    )


def convnet(channels, side):
    layers, stride = nn.Sequential(), -(-side // 48)
    for width, pooled in ((32, True), (64, True), (128, False), (128, True), (256, False)):
        layers.append(nn.Conv2d(channels, width, 2 * stride + 1, stride, stride, bias=False))
        layers.extend([*[nn.MaxPool2d(2)] * pooled, nn.BatchNorm2d(width), nn.ReLU(inplace=True)])
        channels, stride = width, 1
    return layers.extend([nn.AdaptiveAvgPool2d(1), nn.Flatten()])


def grouped_cnn(channels, side):
    layers, padding = nn.Sequential(), int(side < 94)
    for width, kernel, groups in ((96, 4, 1), (128, 3, 16), (256, 3, 16), (64, 3, 16)):
        layers.append(nn.Conv2d(channels, width, kernel, padding=padding, groups=groups))
        layers.append(nn.LeakyReLU(0.3))
        side, channels = side + 2 * padding - kernel + 1, width
        if side > 4:
            layers.append(nn.MaxPool2d(3, 2, padding))
            side = (side + 2 * padding - 3) // 2 + 1
        layers.append(nn.BatchNorm2d(width))
    layers.append(nn.Conv2d(64, 16, 3, padding=padding, groups=16))
    return layers.extend([nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten()])


def new_encoder(name, channels, side):
    if name.startswith("timm"):
        import timm

        model = name.removeprefix("timm(model=").removesuffix(")")
        encoder = timm.create_model(model, num_classes=0, in_chans=channels, img_size=side)
    elif name.startswith("resnet"):
        encoder = torchvision.models.get_model(name)
        encoder.fc = nn.Identity()
        if side <= 64:
            encoder.conv1 = nn.Conv2d(channels, 64, 3, padding=1, bias=False)
            encoder.maxpool = nn.Identity()
    else:
        encoder = {f.__name__: f for f in (lenet, convnet, grouped_cnn)}[name](channels, side)
    with torch.no_grad():
        return encoder, encoder.eval()(torch.zeros(1, channels, side, side)).shape[1]


def new_head(name, width, classes):
    if name != "grouped_cnn":
        return nn.Linear(width, classes)
    hidden = (width + classes) // 2
    return nn.Sequential(
        *(nn.BatchNorm1d(width), nn.Linear(width, hidden), nn.LeakyReLU(0.3)),
        *(nn.BatchNorm1d(hidden), nn.Linear(hidden, classes, bias=False)),
    )
