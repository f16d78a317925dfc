import copy

import pytest
import torch
from torch import nn
from torch.nn import functional

from benchmark import Recipe
from benchmark.training.loop import Descent, epoch_order
from benchmark.training.probes import fit_probes


@pytest.mark.parametrize("name", ["sgd", "adamw"])
def test_takes_the_steps_of_a_plain_pytorch_loop(name):
    torch.manual_seed(0)
    inputs, ours = torch.randn(3, 8, 4), nn.Linear(4, 2)
    plain = copy.deepcopy(ours)
    recipe = Recipe(
        epochs=6, optimizer=name, weight_decay=0.1, schedule="step", step_every=1 / 3, grad_clip=0.3
    )
    Descent(ours.parameters(), recipe, 3).run(lambda: (ours(x).square().mean() for x in inputs))

    kind, extra = (torch.optim.SGD, {"momentum": 0.9}) if name == "sgd" else (torch.optim.AdamW, {})
    optimizer = kind(plain.parameters(), lr=0.05, weight_decay=0.1, **extra)
    schedule = torch.optim.lr_scheduler.StepLR(optimizer, 2, 0.1)
    for _ in range(6):
        for x in inputs:
            optimizer.zero_grad()
            plain(x).square().mean().backward()
            nn.utils.clip_grad_norm_(plain.parameters(), 0.3)
            optimizer.step()
        schedule.step()
    torch.testing.assert_close(ours.state_dict(), plain.state_dict())


def test_a_parameter_may_get_its_first_gradient_late():
    early, late = nn.Parameter(torch.ones(())), nn.Parameter(torch.ones(()))
    descent = Descent([early, late], Recipe(epochs=2), 1)
    descent.run(lambda: [early * (late if descent.step else 1)])
    assert late < 1


@pytest.mark.parametrize(("images", "used"), [(35, 32), (32, 32), (9, 9)])
def test_the_last_partial_batch_is_dropped_unless_it_is_the_only_one(images, used):
    assert len(epoch_order(images, Recipe(batch_size=16), torch.Generator()).unique()) == used


def test_probes_trained_together_learn_as_each_would_alone():
    examples = torch.randn(3, 4, 6, generator=torch.Generator().manual_seed(0))
    recipe = Recipe(epochs=20, lr=0.1, momentum=0, weight_decay=0, schedule="constant")
    basis = torch.cat([torch.zeros(1, 6), torch.eye(6)])
    torch.manual_seed(0)
    untrained = fit_probes(examples, recipe.model_copy(update={"lr": 0}))(basis)
    torch.manual_seed(0)
    together = fit_probes(examples, recipe)(basis)

    for draw, start, end in zip(examples, untrained, together, strict=True):
        probe = nn.Linear(6, 4)
        probe.load_state_dict({"bias": start[0], "weight": (start[1:] - start[0]).T})
        optimizer = torch.optim.SGD(probe.parameters(), 0.1)
        for _ in range(20):
            optimizer.zero_grad()
            functional.cross_entropy(probe(draw), torch.arange(4)).backward()
            optimizer.step()
        torch.testing.assert_close(end, probe(basis))
