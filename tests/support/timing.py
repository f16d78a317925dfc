"""Runs one grid in plain PyTorch, by the command or from Python, and measures the process."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from benchmark.planning.catalog import Catalog
from plain.training import DEVICE

SUPPORT = Path(__file__).parent
TRACKER = SUPPORT / "epoch_tracker.py"
BENCH = [sys.executable, "-m", "benchmark"]
OPTIONS = {"breeds": "setting=living17, ", "fruits360": "split=official, "}


@dataclass(frozen=True)
class Grid:
    dataset: str
    images: tuple[int, int]
    """For training, and for testing."""
    backbone: str = "lenet"
    losses: tuple[str, ...] = ("erm",)
    protocols: tuple[str, ...] = ("standard",)
    seeds: int = 1
    recipe: dict = field(default_factory=dict)

    def command(self, way, root):
        recipe = {"epochs": 3, "lr": 0.01} | self.recipe
        if way == "plain":
            (plugin,) = Catalog().matches("datasets", self.dataset)
            given = vars(self) | {"root": str(root), "fill": plugin.cls.fill}
            given["recipe"] = plugin.cls.recipe.model_dump() | recipe
            return [sys.executable, "-m", "plain", json.dumps(given)]
        options = f"({OPTIONS.get(self.dataset, '')}root={json.dumps(root.as_posix())})"
        dataset = self.dataset + options * (self.dataset != "digits")
        if way == "api":
            axes = {"datasets": dataset, "backbones": self.backbone, "losses": self.losses}
            given = axes | {"protocols": self.protocols, "seeds": self.seeds, "recipe": recipe}
            given |= {"plugins": str(TRACKER), "trackers": "epochs", "device": str(DEVICE)}
            return [sys.executable, "-c", f"import benchmark; benchmark.run(**{given!r})"]
        return [
            *(*BENCH, "run", f"--plugin={TRACKER}", "--tracker=epochs", f"--seeds={self.seeds}"),
            *(f"--dataset={dataset}", f"--backbone={self.backbone}", f"--device={DEVICE}"),
            *(f"--loss={loss}" for loss in self.losses),
            *(f"--protocol={protocol}" for protocol in self.protocols),
            *(f"--set={key}={value}" for key, value in recipe.items()),
        ]


def peak_bytes(command, folder):
    """Runs it, and gives the most memory that its processes held together."""
    paths = os.pathsep.join([str(SUPPORT), *filter(None, [os.environ.get("PYTHONPATH")])])
    environment = os.environ | {"PYTHONPATH": paths}
    del environment["OMP_WAIT_POLICY"]  # The tests set it, and users don't.
    peak = 0
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(command, stdout=log, stderr=log, cwd=folder, env=environment)
        while not _ends_within(process, 1):
            with suppress(psutil.Error):
                peak = max(peak, _held(psutil.Process(process.pid)))
    output = (folder / "log").read_text()
    assert process.returncode == 0, output
    assert "without CUDA graphs" not in output, output
    return peak


def _ends_within(process, seconds):
    with suppress(subprocess.TimeoutExpired):
        return process.wait(seconds) is not None
    return False


def _held(process):
    """Proportional sets count a shared library once. Only Linux has them."""
    sizes = (each.memory_full_info() for each in (process, *process.children(recursive=True)))
    return sum(getattr(size, "pss", size.rss) for size in sizes)


def epoch_seconds(folder):
    """The time in which any training was past its first epoch, over the epochs done in it."""
    lines = (folder / "epochs").read_text().splitlines()
    trainings = sorted([float(end) for end in line.split()] for line in lines)
    busy = covered = 0
    for ends in trainings:
        busy += max(0, ends[-1] - max(ends[0], covered))
        covered = max(covered, ends[-1])
    return busy / sum(len(ends) - 1 for ends in trainings)
