"""Each benchmark is one way of doing a case. The summary sets the ways side by side."""

import platform
from collections import defaultdict
from functools import cache

import pytest
import torch
from tabulate import tabulate

from benchmark.training.hardware import cores, device_name
from made_up import WRITERS
from plain.training import DEVICE
from timing import epoch_seconds, peak_bytes

BASELINE = "plain"
MEASURED = defaultdict(dict)
"""By case, then by way."""


@pytest.fixture
def timed(request, benchmark):
    """pytest-benchmark's fixture, with its result kept for the summary."""
    options = dict(request.node.callspec.params)
    way, case = options.pop("way"), request.node.name.removeprefix("test_")
    benchmark.group = case = case.replace(f"-{way}]", "]")
    yield benchmark
    if benchmark.stats:
        MEASURED[case][way] = {"seconds": benchmark.stats.stats.median, **benchmark.extra_info}


@pytest.fixture(scope="session")
def images(tmp_path_factory):
    @cache
    def root(dataset, counts):
        WRITERS[dataset](folder := tmp_path_factory.mktemp(dataset), *counts)
        return folder

    return root


@pytest.fixture
def time_command(timed, tmp_path):
    def run(command):
        timed.extra_info["peak"] = timed.pedantic(peak_bytes, (command, tmp_path))

    return run


@pytest.fixture
def time_grid(timed, time_command, images, tmp_path):
    """From the files to the scores, with nothing cached."""

    def run(grid, way, twin=None):
        """`twin` is a plugin file with a subclass of the dataset, named as the file is."""
        command = grid.command(way, images(grid.dataset, grid.images))
        if twin:
            command = [it.replace(f"={grid.dataset}(", f"={twin.stem}(") for it in command]
            command.append(f"--plugin={twin}")
        time_command(command)
        timed.extra_info["epoch"] = epoch_seconds(tmp_path)

    return run


def pytest_terminal_summary(terminalreporter):
    rows = []
    for case, ways in MEASURED.items():
        plain = ways.get(BASELINE, {})
        for way, ours in ways.items():
            if way != BASELINE:
                times = (_beside(plain.get(key), ours.get(key)) for key in ("seconds", "epoch"))
                peaks = (f"{it['peak'] / 1e9:.1f}" for it in (plain, ours) if it.get("peak"))
                rows.append([case, way, *times, " / ".join(peaks), ours.get("remark")])
    if rows:
        machine = f"{device_name(DEVICE)}, {cores()} cores, {platform.system()}"
        terminalreporter.section(f"plain / ours on {machine}, torch {torch.__version__}")
        headers = ["case", "way", "seconds", "an epoch", "peak GB", ""]
        terminalreporter.write_line(tabulate(rows, headers, disable_numparse=True))
    for report in terminalreporter.getreports("passed") + terminalreporter.getreports("failed"):
        for name, value in report.user_properties:
            terminalreporter.write_line(f"float32 / bfloat16, {name}: {value}")


def _beside(plain, ours):
    if plain and ours:
        return f"{plain:.3g} / {ours:.3g} = {plain / ours:.1f}×"
    return f"{ours:.3g}" if ours else ""
