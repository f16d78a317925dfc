"""Whole runs that each vary one axis. Small inputs go through the command and through Python."""

from dataclasses import replace

import pytest

from made_up import WRITERS
from runs import built_in
from timing import Grid

SIZES_AND_WAYS = [
    *(("small", way) for way in ("plain", "cli", "api")),
    *(("large", way) for way in ("plain", "cli")),
]
each_size_and_way = pytest.mark.parametrize(("size", "way"), SIZES_AND_WAYS)

DIGITS, MNIST = Grid("digits", (0, 0)), Grid("mnist", (30_000, 10_000))

# Training images at 32 px, and at 128 px, which no study uses.
BACKBONES = {
    "lenet": (4096, 1024),
    "convnet": (2048, 512),
    "grouped_cnn": (1024, 128),
    "resnet18": (128, 128),
    "resnet34": (128, 64),
    "resnet50": (64, 64),
    "timm(model=vit_tiny_patch16_224)": (512, 128),
}
DATASETS = {
    "digits": ((0, 0), (0, 0)),
    "mnist": ((2000, 500), (60_000, 10_000)),
    "cifar10": ((2000, 500), (20_000, 4000)),
    "cifar100": ((2000, 500), (50_000, 10_000)),
    "fruits360": ((500, 131), (2500, 500)),
    "folder": ((200, 50), (2000, 400)),
    "breeds": ((136, 34), (1024, 136)),
}


def test_every_backbone_and_dataset_is_timed():
    assert {spec.partition("(")[0] for spec in BACKBONES} == set(built_in("backbones"))
    assert set(DATASETS) == set(WRITERS) == set(built_in("datasets"))


@each_size_and_way
def test_all_losses(time_grid, size, way):
    grid = DIGITS if size == "small" else replace(MNIST, images=(10_000, 2000))
    time_grid(replace(grid, losses=tuple(built_in("losses"))), way)


@each_size_and_way
@pytest.mark.parametrize("spec", BACKBONES)
def test_backbone(time_grid, spec, size, way):
    large = size == "large"
    recipe = {"image_size": 128 if large else 32, "batch_size": 32, "augment": True}
    time_grid(Grid("cifar10", (BACKBONES[spec][large], 60), spec, recipe=recipe), way)


@each_size_and_way
@pytest.mark.parametrize("name", DATASETS)
def test_dataset(time_grid, name, size, way):
    """With the smallest backbone, so that the loader counts most. `digits` grows by its epochs."""
    recipe = {"epochs": 60} if (name, size) == ("digits", "large") else {}
    time_grid(Grid(name, DATASETS[name][size == "large"], recipe=recipe), way)


@each_size_and_way
@pytest.mark.parametrize("name", built_in("protocols"))
def test_protocol(time_grid, name, size, way):
    time_grid(replace(DIGITS if size == "small" else MNIST, protocols=(name,)), way)


@pytest.mark.parametrize("way", ["plain", "cli"])
@pytest.mark.parametrize(
    ("spec", "count", "side"),
    [("lenet", 8192, 32), ("convnet", 1024, 32), ("grouped_cnn", 64, 164), ("resnet18", 128, 32)],
)
def test_without_bfloat16(time_grid, monkeypatch, spec, count, side, way):
    """Both sides on AVX2 kernels, and ours in the float32 that `auto` gives such a CPU."""
    for name in ("ATEN_CPU_CAPABILITY", "ONEDNN_MAX_CPU_ISA", "MKL_ENABLE_INSTRUCTIONS"):
        monkeypatch.setenv(name, "avx2" if name.startswith("ATEN") else "AVX2")
    recipe = {"image_size": side, "batch_size": 32, "precision": "float32"}
    time_grid(Grid("cifar10", (count, 60), spec, recipe=recipe), way)
