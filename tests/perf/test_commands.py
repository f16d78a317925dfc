"""Commands that train little or nothing. Their baseline is a Python that only imports torch."""

import shlex
import shutil
import sys

import pytest

from boards import store
from timing import BENCH, peak_bytes

SHORT = "--set epochs=1"
IMPORT_TORCH = [sys.executable, "-c", "import torch"]

# The command, and the same from Python if there is one. 60 cells are stored, or 10,000 in `many`.
COMMANDS = {
    "help": ("--help", None),
    "list": ("list", None),
    "show": ("show cpcc", None),
    "init": ("init", None),
    "new": ("new loss mine", None),
    "check_loss": ("check cpcc", "testing.check('cpcc')"),
    "check_backbone": ("check resnet18", "testing.check('resnet18')"),
    "run_stored": (f"run {SHORT}", "run(recipe={'epochs': 1})"),
    "dry_run": ("run --dry-run", None),
    "dry_run_10000_cells": ("run --dry-run --seeds 500", None),
    "status": ("status", None),
    "clean": ("clean --yes", None),
    "tune": (f"tune -l cpcc -p standard --trials 4 {SHORT}", None),
    "prepare": ("data prepare digits", None),
    "prepare_5000_jpegs": ("data prepare 'fruits360(root=\"{fruits}\", split=official)'", None),
    "preview": ("data preview digits", None),
    **{f"report_{it}": (f"report --format {it}", None) for it in ("md", "csv", "latex", "html")},
    "report_10000_cells": ("report --results many/results", None),
}
CASES = [
    (name, way)
    for name, (_, call) in COMMANDS.items()
    for way in ("plain", "cli", "api")[: 3 if call else 2]
]


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    peak_bytes([*BENCH, "run", *SHORT.split()], folder)
    (folder / "many").mkdir()
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder / "many")
        store(*[{f"l{n}": [n / 30 + seed / 99 for seed in range(5)] for n in range(20)}] * 100)
    return folder


@pytest.mark.parametrize(("name", "way"), CASES)
def test_command(time_command, stored, images, tmp_path, name, way):
    line, call = COMMANDS[name]
    if way != "plain":
        shutil.copytree(stored / "results", tmp_path / "results")
        (tmp_path / "many").symlink_to(stored / "many")
    if "{fruits}" in line:
        line = line.format(fruits=images("fruits360", (4000, 1000)).as_posix())
    api = [sys.executable, "-c", f"import benchmark, benchmark.testing; benchmark.{call}"]
    time_command({"plain": IMPORT_TORCH, "cli": [*BENCH, *shlex.split(line)], "api": api}[way])
