"""One broken loss for each fault, and sound ones that look like them."""

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional

from benchmark import Objective, Regularizer, Skip
from benchmark.testing import check, examine
from toys import Patterns


class Sound(Regularizer):
    def __init__(self, task):
        super().__init__()
        self.tree = task.hierarchy
        self.register_buffer("mean", torch.zeros(task.feature_dim))
        self.set_up(task)

    def set_up(self, task):
        pass

    def forward(self, batch):
        return self.value(batch, batch.features)

    def value(self, batch, features):
        return features.square().mean()


def loss(value=None, set_up=None, base=Sound, **attributes):
    methods = {"value": value, "set_up": set_up}
    return type("Mine", (base,), {k: v for k, v in methods.items() if v} | attributes)


def counts_steps(self, batch, features):
    self.steps = getattr(self, "steps", 0) + 1
    return features.square().mean() * (self.steps < 1000)


def keeps(name, detach=True):
    def value(self, batch, features):
        mean = 0.9 * getattr(self, name, 0) + 0.1 * features.mean(0)
        setattr(self, name, mean.detach() if detach else mean)
        return (features - mean).square().mean()

    return value


def poisons_its_buffer(self, batch, features):
    value = (features - self.mean).square().mean()
    self.mean.copy_(features.detach()[batch.labels != batch.labels[0]].mean(0))
    return value


def by_tree(self, batch, features):
    lengths = self.lengths[self.lengths > 0]
    return features.square().mean() / (lengths.max() - lengths.min())


def with_lengths(self, task):
    self.register_buffer("lengths", task.hierarchy.path_lengths().float())


def two_levels_only(self, task):
    self.register_buffer("scale", torch.tensor([1.0, 0.5])[len(task.hierarchy.ancestors()) - 1])


def skips_flat_trees(self, task):
    with_lengths(self, task)
    if not task.hierarchy.has_level("coarse"):
        raise Skip("it needs a tree")


def fits(self, features, labels):
    self.center = features.mean(0)


class Headless(Objective):
    def forward(self, batch):
        return batch.features.square().mean()


class Global(Sound):
    bank = []  # noqa: RUF012

    def value(self, batch, features):
        self.bank.append(None)
        return features.square().mean() / len(self.bank)


def masked(self, batch, features):
    return features[batch.labels % 2 == 0].square().sum()


def plain_tensor(self, task):
    self.weights = torch.ones(task.num_classes)


BROKEN = {
    "a vector": (loss(lambda s, b, z: z.square().mean(1)), "not-scalar", "returns [16]"),
    "a float": (loss(lambda s, b, z: z.sum().item()), "not-scalar", "returns float"),
    "a float for no pairs": (
        loss(lambda s, b, z: z.sum() if len(b.labels.unique()) > 1 else 0.0),
        *("not-scalar", "one class, forward() returns float"),
    ),
    "mixed labels too": (loss(transform_images=lambda s, x, y: (x, y)), "wrong-shape", "alone"),
    "a root of its own parameter": (
        loss(
            lambda s, b, z: z.sum() + s.t.sqrt(),
            lambda s, t: setattr(s, "t", nn.Parameter(torch.zeros(()))),
        ),
        *("not-finite", "its gradient"),
    ),
    "the CPU during a warm-up": (
        loss(lambda s, b, z: (z @ torch.eye(50) if b.progress < 0.1 else z).sum()),
        *("on-cpu", "matmul"),
    ),
    "detached": (loss(lambda s, b, z: z.detach().sum()), "no-gradient", "the features"),
    "rounded": (loss(lambda s, b, z: z.round().sum()), "no-gradient", "the features"),
    "no classifier": (Headless, "no-gradient", "the head"),
    "a mean of nothing": (
        loss(lambda s, b, z: (z @ z.T)[b.labels[:, None] != b.labels].mean()),
        *("not-finite", "one class, its value"),
    ),
    "a root of zero": (
        loss(lambda s, b, z: (z - z.mean(0)).square().sum().sqrt()),
        *("not-finite", "its gradient"),
    ),
    "log of softmax": (
        loss(lambda s, b, z: functional.nll_loss(b.logits.softmax(1).log(), b.labels)),
        *("not-finite", "logits in the thousands"),
    ),
    "a poisoned buffer": (loss(poisons_its_buffer), "not-finite", "its next step"),
    "a flat tree": (loss(by_tree, with_lengths), "not-finite", "On a flat tree"),
    "a deep tree": (loss(set_up=two_levels_only), "raises", "On a deep tree"),
    "scales its input": (loss(lambda s, b, z: z.mul_(2).sum()), "in-place", "batch.features"),
    "edits its labels": (
        loss(lambda s, b, z: z.sum() + b.labels.add_(1).sum()),
        *("in-place", "batch.labels"),
    ),
    "a plain attribute": (
        loss(lambda s, b, z: (z.T * s.weights[b.labels]).sum(), plain_tensor),
        *("on-cpu", "getitem gets a tensor that is still on the CPU"),
    ),
    "a new tensor after a wait": (
        loss(lambda s, b, z: (z.sum().item() * 0 + z * torch.ones(z.shape)).sum()),
        *("on-cpu", "test_broken_losses.py, line"),
    ),
    "a list of layers": (
        loss(lambda s, b, z: s.all[0](z).sum(), lambda s, t: setattr(s, "all", [nn.Linear(50, 2)])),
        *("on-cpu", "linear"),
    ),
    "numpy": (loss(lambda s, b, z: z.sum() * b.labels.numpy().size), "on-cpu", "NumPy"),
    "a counter": (loss(counts_steps), "lost-state", "self.steps"),
    "an average": (loss(keeps("average")), "lost-state", "self.average"),
    "a fitted attribute": (
        loss(lambda s, b, z: (z * s.center).sum(), fit=fits, fit_at=0.5),
        *("lost-state", "center"),
    ),
    "a global": (Global, "lost-state", "on the class"),
    "an old graph": (loss(keeps("mean", detach=False)), "raises", "Call .detach()"),
    "a mask": (loss(masked, graph_safe=True), "not-graph-safe", "depend on values"),
    "a branch": (
        loss(lambda s, b, z: z.sum() * (2 if b.progress > 0.5 else 1), graph_safe=True),
        *("not-graph-safe", "waits for the device"),
    ),
    "a new buffer": (loss(keeps("mean"), graph_safe=True), "not-graph-safe", "replaces self.mean"),
    "a Python draw": (
        loss(lambda s, b, z: z.sum() * np.random.rand(), graph_safe=True),
        *("not-graph-safe", "differs from step to step"),
    ),
    "an upload": (
        loss(lambda s, b, z: z.sum() * torch.tensor([2.0], device=z.device)[0], graph_safe=True),
        *("not-graph-safe", "copies values"),
    ),
    "tranform_images": (
        loss(tranform_images=lambda s, x, y: x),
        "misspelled-hook",
        "`transform_images`",
    ),
    "graphsafe": (loss(graphsafe=True), "misspelled-hook", "`graph_safe`"),
    "fit with no fit_at": (loss(fit=fits), "misspelled-hook", "never called"),
}


@pytest.mark.parametrize("fault", BROKEN)
def test_a_broken_loss_gets_its_finding_alone(fault):
    cls, code, words = BROKEN[fault]
    (report,) = examine(cls, dataset=Patterns)
    assert [finding.code for finding in report.findings] == [code], report
    assert words in f"{report.findings[0].problem} {report.findings[0].fix}"


SOUND = {
    "plain": (Sound, "yes, once the class sets graph_safe"),
    "declared": (loss(graph_safe=True), "yes."),
    "a mask": (loss(masked), "no, since it waits"),
    "a buffer": (loss(keeps("mean")), "no, since it replaces"),
    "a ramp": (loss(lambda s, b, z: z.sum() * (b.progress > 0.5), graph_safe=True), "yes."),
    "noise": (
        loss(lambda s, b, z: (z * torch.rand_like(z)).sum(), graph_safe=True),
        "no, since it draws",
    ),
    "a skip": (loss(by_tree, skips_flat_trees), "no"),
    "moved by hand": (
        loss(lambda s, b, z: (z.T * s.weights.to(z.device)[b.labels]).sum(), plain_tensor),
        "no, since it copies",
    ),
    "through numpy": (
        loss(lambda s, b, z: z.sum() * len(np.unique(b.labels.cpu().numpy()))),
        "no",
    ),
    "an index on the CPU": (loss(lambda s, b, z: (z * z[torch.randperm(len(z))]).sum()), "no"),
    "a gradient penalty": (
        loss(
            lambda s, b, z: (
                torch.autograd.grad(b.logits.square().sum(), z, create_graph=True)[0].square().sum()
            )
        ),
        "yes",
    ),
    "vmap": (loss(lambda s, b, z: torch.vmap(lambda x: x.dot(x))(z).mean()), "yes"),
    "the head alone": (loss(lambda s, b, z: b.head.weight.square().sum()), "yes"),
    "a helper named like a hook": (
        loss(lambda s, b, z: s.transform_image(z), transform_image=lambda s, z: z.sum()),
        "yes",
    ),
}


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_loss_passes_and_learns_its_cost_and_path(name):
    cls, fast_path = SOUND[name]
    (report,) = examine(cls, dataset=Patterns)
    assert not report.findings, report
    assert report.remarks[-2].startswith("Cost: ")
    assert report.remarks[-1].startswith(f"Fast path: {fast_path}")


def test_check_raises_with_the_finding_and_its_fix():
    with pytest.raises(AssertionError, match=r"(?s)\[no-gradient\].*Fix: Add a term"):
        check(Headless, dataset=Patterns)
