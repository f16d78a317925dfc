"""Without a GPU, the `meta` device shows what would wait for one or stay behind on the CPU."""

from functools import partial

import pytest
import torch

import benchmark
from benchmark import Batch, Crop, Hierarchy, make_loss
from benchmark.checking.devices import LeftOnTheCpu, MetaTrace
from benchmark.data import crops
from benchmark.planning.catalog import Catalog

TREE = Hierarchy.from_paths([[f"g{i % 2}", f"m{i % 4}", f"c{i}"] for i in range(12)])
BUILT_IN = [plugin for plugin in Catalog().plugins if plugin.package == "latentbench"]
LOSSES = [plugin.name for plugin in BUILT_IN if plugin.kind.name == "loss"]
BACKBONES = [
    partial(plugin.cls, "test_vit") if plugin.name == "timm" else plugin.cls
    for plugin in BUILT_IN
    if plugin.kind.name == "backbone"
]
DATASETS = [
    partial(plugin.cls, "living17") if plugin.name == "breeds" else plugin.cls
    for plugin in BUILT_IN
    if plugin.kind.name == "dataset"
]


def test_the_check_catches_a_wait_and_a_tensor_left_behind():
    values = torch.empty(4, device="meta")
    with MetaTrace(), pytest.raises(RuntimeError):
        values.sum().item()
    with MetaTrace(), pytest.raises(LeftOnTheCpu):
        values[torch.arange(2)]


@pytest.mark.parametrize("size", [5, 32])
@pytest.mark.parametrize("spec", [*LOSSES, "cpcc(metric=l1)", "cpcc(metric=poincare)"])
def test_losses(spec, size):
    loss = make_loss(spec, hierarchy=TREE, feature_dim=6)
    loss.fit(torch.eye(12, 6), torch.arange(12))
    loss.to("meta")
    features = torch.empty(size, 6, device="meta", requires_grad=True)
    logits = torch.empty(size, 12, device="meta", requires_grad=True)
    labels = torch.empty(size, dtype=torch.long, device="meta")
    head = (loss.new_classifier() or torch.nn.Linear(6, 12)).to("meta").requires_grad_(False)
    with MetaTrace():
        for phase in range(len(loss.phases)):
            loss(Batch(features, logits, labels, head=head, phase=phase)).backward()
    assert logits.grad.shape == logits.shape


@pytest.mark.parametrize("backbone", BACKBONES)
def test_backbones(backbone):
    encoder = backbone().encoder(3, 32).to("meta")
    images = torch.empty(4, 3, 32, 32, device="meta")
    head = backbone().head(encoder(images).shape[1], 7).to("meta")
    with MetaTrace():
        head(encoder(images)).sum().backward()
    assert all(parameter.grad is not None for parameter in encoder.parameters())


@pytest.mark.parametrize("dataset", DATASETS)
def test_augmentations(dataset):
    images, augment = torch.empty(4, 3, 16, 16, device="meta"), dataset().augment
    with MetaTrace():
        assert augment(images, torch.Generator()).shape == images.shape


def test_random_crops():
    pictures, aspects = torch.empty(4, 18, 24, 3, device="meta"), torch.empty(4, device="meta")
    with MetaTrace():
        boxes = crops.random_boxes(aspects, Crop(), torch.Generator())
        assert crops.cut(pictures, aspects, *boxes, 16).shape == (4, 16, 16, 3)


@pytest.mark.gpu
def test_the_quick_suite_learns_on_a_gpu(tmp_path):
    scores = benchmark.run("quick", seeds=1, results=tmp_path)
    assert "cuda" in (tmp_path / "quick" / "leaderboard.md").read_text()
    assert scores.query("metric == 'fine_acc'").value.min() >= 0.95
    assert scores.query("metric == 'oracle_acc' and loss == 'erm'").value.min() >= 0.9
