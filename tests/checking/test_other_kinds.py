from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional

from benchmark import Backbone, Metric, Protocol, Stage
from benchmark.planning.catalog import Catalog
from benchmark.testing import check, examine
from pictures import fill
from runs import PENALTY, SAMPLES
from toys import Patterns


def dataset(change=lambda data: {}, **attributes):
    def load(self, files):
        data = Patterns.load(self, files)
        return replace(data, **change(data))

    return type("Mine", (Patterns,), {"load": load, **attributes})


def augmenting(augment):
    return dataset(augment=lambda self, images, generator: augment(images, generator))


def unseeded(count):
    return torch.tensor(np.random.default_rng().permutation(count))


class Encoder(nn.Module):
    def __init__(self, channels, finish):
        super().__init__()
        self.conv, self.finish, self.plain = nn.Conv2d(channels, 4, 1), finish, torch.rand(4)

    def forward(self, images):
        return self.finish(self, self.conv(images).amax((2, 3)), images)


def backbone(finish=lambda self, features, images: features, **attributes):
    def encoder(self, channels, side):
        return Encoder(channels, finish)

    return type("Mine", (Backbone,), {"encoder": encoder, **attributes})


class Accuracy(Protocol):
    metrics = (Metric("acc", percent=True),)

    def stages(self, data):
        return [Stage(data.train)]

    def evaluate(self, context):
        return {"acc": self.score(context.models[0], context.data)}

    def score(self, model, data):
        return accuracy(model, data.test)


def accuracy(model, images):
    return (model.logits(model.features(images)).argmax(1) == images.labels).float().mean()


def protocol(**attributes):
    return type("Mine", (Accuracy,), attributes)


HEAD = nn.Linear(4, 7)
BROKEN = {
    "one test image is a training image": (
        dataset(lambda d: {"test_images": torch.cat([d.train_images[:1], d.test_images[1:]])}),
        "overlap",
    ),
    "a group on both sides": (
        dataset(lambda d: {"train_groups": range(88), "test_groups": range(32)}),
        "overlap",
    ),
    "an unseeded split": (
        dataset(lambda d: {"train_images": d.train_images[unseeded(88)]}),
        "not-repeatable",
    ),
    "float images": (dataset(lambda d: {"test_images": d.test_images / 255}), "raises"),
    "statistics of bytes": (dataset(mean=[128], std=[64]), "pixel-range"),
    "the global generator": (augmenting(lambda x, g: x + torch.rand_like(x)), "not-repeatable"),
    "a rare global draw": (
        augmenting(lambda x, g: x.flip(3) if torch.rand(()) < 1e-3 else x),
        "not-repeatable",
    ),
    "one draw for all": (
        augmenting(lambda x, g: x + torch.rand((), generator=g, device=x.device)),
        "shared-draw",
    ),
    "draws on the CPU": (
        augmenting(lambda x, g: x + torch.rand(x.shape, generator=g).to(x.device)),
        "on-cpu",
    ),
    "a crop": (augmenting(lambda x, g: x[..., 1:]), "wrong-shape"),
    "backgrund": (dataset(backgrund=(0, 0)), "misspelled-hook"),
    "one size only": (backbone(lambda s, z, x: z + x[:, 0, 15, :4]), "raises"),
    "a detached encoder": (backbone(lambda s, z, x: z.detach()), "no-gradient"),
    "a root": (backbone(lambda s, z, x: (z - z.detach()).sqrt()), "not-finite"),
    "dropout in eval mode": (backbone(lambda s, z, x: functional.dropout(z)), "not-repeatable"),
    "batch statistics": (backbone(lambda s, z, x: z - z.mean(0)), "not-repeatable"),
    "a tensor outside": (backbone(lambda s, z, x: z * s.plain.to(z.device)), "lost-state"),
    "a new tensor": (backbone(lambda s, z, x: z * torch.ones(4)), "on-cpu"),
    "changed images": (backbone(lambda s, z, x: z + x.data.mul_(2)[:, 0, 0, :4]), "in-place"),
    "one head for all": (backbone(head=lambda s, features, classes: HEAD), "shared-weights"),
    "trains on test images": (protocol(stages=lambda s, d: [Stage(d.train + d.test)]), "overlap"),
    "scores training images": (protocol(score=lambda s, m, d: accuracy(m, d.train)), "overlap"),
    "a percentage": (protocol(score=lambda s, m, d: 2 + accuracy(m, d.test)), "score-range"),
    "unseeded stages": (
        protocol(stages=lambda s, d: [Stage(d.train[unseeded(88)])]),
        "not-repeatable",
    ),
    "unseeded scores": (
        protocol(score=lambda s, m, d: np.random.default_rng().random()),
        "not-repeatable",
    ),
    "an undeclared metric": (protocol(metrics=[Metric("accuracy")]), "raises"),
    "needs a tree": (protocol(score=lambda s, m, d: len(d.hierarchy.paths[0][1]) / 9), "raises"),
}


@pytest.mark.parametrize("fault", BROKEN)
def test_a_broken_plugin_gets_its_finding_alone(fault):
    cls, code = BROKEN[fault]
    (report,) = examine(cls, dataset=Patterns)
    assert [finding.code for finding in report.findings] == [code], report


@pytest.mark.parametrize("cls", [dataset(), backbone(), Accuracy])
def test_the_same_without_a_fault_pass(cls):
    check(cls, dataset=Patterns)


@pytest.mark.parametrize(
    ("old", "new", "finding"),
    [
        ("bench_losses", "bench_loss", "[misspelled-hook] unknown hook 'bench_loss'. Did you mean"),
        ("@hookimpl", "", "[misspelled-hook] bench_losses() must be marked @hookimpl"),
        ("from benchmark", "import absent\n    from benchmark", "[import] ModuleNotFoundError"),
        ("def forward", "def foward", "must define forward"),
        (".mean()", "", "[not-scalar]"),
    ],
)
def test_the_command_finds_a_file_by_name_and_fails(bench, write, old, new, finding):
    write("penalty.py", PENALTY.replace(old, new))
    for arguments in ("penalty", "penalty.py", "--plugin penalty.py"):
        assert finding in bench(f"check {arguments}", status=1).stdout


@pytest.mark.parametrize(
    "name", [plugin.name for plugin in Catalog().plugins if plugin.package == "latentbench"]
)
def test_all_built_ins_pass(name, shared, tmp_path):
    options = {"timm": "model=test_vit", "breeds": "setting=living17, "}.get(name, "")
    if name in SAMPLES:
        options += f'per_class=4, root="{shared(f"data/{SAMPLES[name]}")}"'
    elif name == "folder":
        options = f'root="{fill(tmp_path, {"a": 5, "b": 5})}"'
    check(f"{name}({options})", recipe={"image_size": 16, "batch_size": 16})
