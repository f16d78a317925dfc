"""Replayed steps are the eager ones. A stand-in for CUDA's graphs shows that on any machine."""

import os
from pathlib import Path
from unittest import mock

import pytest
import torch

from benchmark.training.replay import CAPTURES
from runs import TOYS, built_in, records, weights

DATA = f"--plugin '{TOYS.with_name('counted_graphs.py')}' -d 'replayed(per_class=8)'"
SHORT = "--seeds 1 --set epochs=5 --set batch_size=16 --set lr=0.01 --set precision=float32"
STEPS, WARM_UP = 25, 3

UNSOUND = """
    import random
    import torch
    from benchmark import Regularizer, hookimpl
    from benchmark_plugins.backbones.lenet import LeNet
    from benchmark_plugins.losses.cpcc import Cpcc

    class Heir(Cpcc):
        pass

    class Counts(Regularizer):
        graph_safe = True
        calls = 0
        def forward(self, batch):
            self.calls += 1
            return batch.features.mean() / self.calls

    class Replaces(Regularizer):
        graph_safe = True
        def __init__(self, task):
            super().__init__()
            self.register_buffer("last", torch.zeros(()))
        def forward(self, batch):
            value = batch.features.mean()
            self.last = (self.last + value.detach()) / 2
            return value * self.last

    class Keeps(Regularizer):
        graph_safe = True
        mean = 0.0
        def forward(self, batch):
            value = batch.features.mean()
            self.mean = (self.mean + value.detach()).where(batch.progress > 0.5, 0)
            return value * self.mean / 100

    class Draws(Regularizer):
        graph_safe = True
        def forward(self, batch):
            return (batch.features * torch.rand_like(batch.features)).mean()

    class Waits(Regularizer):
        graph_safe = True
        def forward(self, batch):
            return batch.features.mean() * batch.progress.item()

    class Coin(torch.nn.Module):
        def forward(self, features):
            return features * (1 + self.training * random.random())

    class Tosses(LeNet):
        graph_safe = True
        def encoder(self, channels, side):
            return super().encoder(channels, side).append(Coin())

    @hookimpl
    def bench_losses():
        return {cls.__name__: cls for cls in (Heir, Counts, Replaces, Keeps, Draws, Waits)}

    @hookimpl
    def bench_backbones():
        return {"tosses": Tosses}
"""

SOUND = """
    import torch
    from benchmark import Regularizer, hookimpl
    from benchmark_plugins.backbones.convnet import ConvNet

    class Ramp(Regularizer):
        graph_safe = True
        def __init__(self, task):
            super().__init__()
            self.register_buffer("seen", torch.zeros(80))
        def forward(self, batch):
            self.seen.index_add_(0, batch.indices, torch.ones_like(batch.indices).float())
            self.log("seen", self.seen.sum())
            return batch.progress * (batch.features.mean(1) / self.seen[batch.indices]).mean()

    class Dropping(ConvNet):
        graph_safe = True
        def encoder(self, channels, side):
            return super().encoder(channels, side).append(torch.nn.Dropout())

    @hookimpl
    def bench_losses():
        return {"ramp": Ramp}

    @hookimpl
    def bench_backbones():
        return {"dropping": Dropping}
"""


@pytest.fixture(autouse=True)
def own_captures():
    with mock.patch.dict(CAPTURES):  # Planning imports the plugin file here too.
        yield


@pytest.fixture(params=["cpu", pytest.param("cuda:0", marks=pytest.mark.gpu)])
def replays_in(request, bench):
    """Runs with graphs and without, which must agree. Gives the replays' count, and the log."""
    close = 1e-5 if request.param == "cpu" else 2e-3  # CUDA adds in no fixed order.

    def run(options):
        command = f"run {DATA} {SHORT} --device {request.param} {options}"
        stderr = bench(command).stderr
        with mock.patch.dict(os.environ, NO_GRAPHS="1"):
            bench(f"{command} --results eager")
        for replayed, eager in zip(records().values(), records("eager").values(), strict=True):
            for one, other in zip(replayed["trainings"], eager["trainings"], strict=True):
                assert one["curve"] == pytest.approx(other["curve"], close), eager["config"]
                assert one["logged"] == pytest.approx(other["logged"], 10 * close)
                both = weights(one), weights(other, "eager")
                torch.testing.assert_close(*both, rtol=close, atol=close)
        return len(Path("replays").read_text()), stderr

    Path("replays").touch()
    with mock.patch.dict(os.environ, NVIDIA_TF32_OVERRIDE="0"):
        yield run


def test_every_built_in_loss_is_captured_anew_at_each_phase(replays_in):
    losses = [*built_in("losses"), "'cpcc(metric=l1)'", "'cpcc(metric=poincare)'"]
    replays, _ = replays_in(" ".join(f"-l {loss}" for loss in losses) + " -p standard")
    stretches = len(losses) + 2  # The contract joins half-way, and curriculum has two phases.
    assert replays == len(losses) * STEPS - stretches * WARM_UP


def test_buffers_dropout_progress_and_a_frozen_head_replay(replays_in, write):
    write("sound.py", SOUND)
    options = "--plugin sound.py -b 'dropping(width=4)' -l ramp+contract -p standard -p merged"
    replays, _ = replays_in(f"{options} --set optimizer=adamw --set grad_clip=0.5")
    assert replays == (STEPS - 2 * WARM_UP) + 2 * (5 - WARM_UP)  # A domain has one batch.


def test_a_replayed_training_goes_on_from_its_checkpoint(replays_in, write, monkeypatch):
    write("sound.py", SOUND)
    monkeypatch.setenv("STOP_AT_REPLAY", "9")
    replays, _ = replays_in("--plugin sound.py -b 'dropping(width=4)' -l ramp -p standard")
    assert replays == STEPS - 2 * WARM_UP


@pytest.mark.parametrize(
    "options", ["-l heir -l counts -l replaces -l keeps -l draws", "-b tosses -l erm"]
)
def test_what_a_replay_would_freeze_runs_eagerly(replays_in, write, options):
    write("unsound.py", UNSOUND)
    assert replays_in(f"--plugin unsound.py {options} -p standard")[0] == 0


def test_a_step_that_cant_be_captured_is_trained_eagerly(replays_in, write):
    write("unsound.py", UNSOUND)
    replays, stderr = replays_in("--plugin unsound.py -l waits -p standard")
    assert replays == 0
    assert "goes on without CUDA graphs" in stderr


@pytest.mark.parametrize(
    ("device", "backbones"),
    [
        ("cpu", ["grouped_cnn", "resnet18"]),
        pytest.param(
            "cuda:0", sorted(set(built_in("backbones")) - {"timm"}), marks=pytest.mark.gpu
        ),
    ],
)
def test_backbones_are_captured_in_bfloat16(bench, device, backbones):
    options = " ".join(f"-b {name}" for name in backbones) + " -l cpcc -p standard --seeds 1"
    recipe = "--set precision=bfloat16 --set epochs=1 --set batch_size=16 --set image_size=8"
    bench(f"run {DATA} --device {device} {options} {recipe}")
    assert len(Path("replays").read_text()) == len(backbones) * (5 - WARM_UP)
