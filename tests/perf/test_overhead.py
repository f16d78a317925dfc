"""How much of a run of about a minute lies outside forward, backward and update."""

import numpy as np
import pytest

from benchmark.training.hardware import cores
from timing import SUPPORT, Grid

CLOCKED = ("clocked",)
# A light training for each core, or a heavy one on all.
GRIDS = {
    "mnist": Grid(
        "mnist", (60_000, 10_000), "lenet", CLOCKED, seeds=cores(), recipe={"epochs": 30}
    ),
    "cifar": Grid("cifar100", (50_000, 10_000), "convnet", CLOCKED, recipe={"epochs": 5}),
}


@pytest.mark.parametrize("way", ["cli"])
@pytest.mark.parametrize("name", GRIDS)
def test_overhead(timed, time_command, images, tmp_path, name, way):
    grid = GRIDS[name]
    command = grid.command(way, images(grid.dataset, grid.images))
    time_command([*command, f"--plugin={SUPPORT / 'clocked.py'}", "--device=cpu"])
    in_steps = sum(np.fromfile(path)[0] for path in tmp_path.glob("*.seconds")) / grid.seeds
    timed.extra_info["remark"] = f"{1 - in_steps / timed.stats.stats.median:.1%} outside steps"
