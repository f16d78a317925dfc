"""Each loss's forward and backward pass, as `make_loss` gives it to a user's own loop."""

import pytest
import torch

from benchmark import Batch, Hierarchy, make_loss
from plain.losses import LOSSES
from plain.training import DEVICE
from runs import built_in

# Classes, coarse classes, batch size, features.
SIZES = {"mnist": (10, 2, 128, 50), "cifar": (100, 20, 128, 512), "large": (1000, 50, 1024, 2048)}


def test_every_loss_has_a_baseline():
    assert set(built_in("losses")) <= set(LOSSES)


@pytest.mark.parametrize("way", ["plain", "api"])
@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("spec", LOSSES)
def test_loss(timed, spec, size, way):
    classes, groups, count, width = SIZES[size]
    torch.manual_seed(0)
    coarse = torch.arange(classes) % groups
    tree = Hierarchy.from_paths([[f"g{group}", f"c{n}"] for n, group in enumerate(coarse.tolist())])
    ours = make_loss(spec, hierarchy=tree, feature_dim=width).to(DEVICE)
    plain = LOSSES[spec](coarse, width).to(DEVICE)
    for own, theirs in zip(ours.parameters(), plain.parameters(), strict=True):
        theirs.data.copy_(own)
    if "contract" in spec:
        sample = torch.rand(2 * width, width, device=DEVICE)
        ours.fit(sample, None)
        plain.fit(sample)

    head = (ours.new_classifier() or torch.nn.Linear(width, classes)).to(DEVICE)
    labels = torch.randint(classes, (count,), device=DEVICE).repeat(ours.views)
    features = (torch.randn(len(labels), width, device=DEVICE) / width**0.5).requires_grad_()
    logits = head(features).detach().requires_grad_()
    values = {
        "plain": lambda: plain(features, logits, labels, head),
        "api": lambda: ours(Batch(features, logits, labels, head=head, views=ours.views)),
    }
    assert values["plain"]().item() == pytest.approx(values["api"]().item(), 1e-3)

    def step():
        value = values[way]()
        value.backward()
        return value.item()

    timed(step)
