"""What is committed in results/published, and what docs/reproduction.md says of it."""

import json
import re
import shutil
from pathlib import Path

import pandas
import pytest

from benchmark.planning.registry import built_in_registry

ROOT = Path(__file__).parents[1]
PUBLISHED = ROOT / "results" / "published"
SUITES = ["quick", "mnist_five", "cifar_short", "domain_il", "domain_il_blocks"]
REPORTS = ["leaderboard.md", "leaderboard.html", "scores.csv"]
NOT_COMMITTED = ["cache", "models"]


def committed():
    folders = (path for path in PUBLISHED.iterdir() if path.name not in NOT_COMMITTED)
    return [path for folder in folders if folder.is_dir() for path in folder.iterdir()]


def text_of(path):
    """Without its pictures, whose bytes depend on the zlib in use."""
    return re.sub(r"data:image/png;base64,[\w+/=]+", "picture", path.read_text("utf-8"))


@pytest.mark.parametrize("suite", SUITES)
def test_a_leaderboard_is_rebuilt_from_its_records(bench, suite):
    shutil.copytree(PUBLISHED, "results", ignore=shutil.ignore_patterns(*NOT_COMMITTED, *REPORTS))
    printed = bench(f"report {suite}").stdout
    flaws = "failed|unfinished|skipped|outdated|sample|not the (official|study's|whole)"
    assert not re.search(flaws, " ".join(printed.split()), re.IGNORECASE)
    for name in REPORTS:
        same = text_of(Path("results", suite, name)) == text_of(PUBLISHED / suite / name)
        assert same, f"{name} differs from `bench report {suite} --results results/published`"


def test_each_is_a_whole_suite_of_the_registry_and_no_record_is_left_over():
    assert {path.parent.name for path in PUBLISHED.glob("*/manifest.json")} == set(SUITES)
    keys = set()
    for suite in SUITES:
        manifest = json.loads((PUBLISHED / suite / "manifest.json").read_bytes())
        assert suite in built_in_registry().suites
        unchanged = rf"bench run {suite}( --seeds \d+)? --results results/published"
        assert re.fullmatch(unchanged, manifest["command"])
        keys |= {key for row in manifest["rows"] for key in row["cells"].values()}
    assert keys == {path.stem for path in (PUBLISHED / "records").iterdir()}


def test_no_record_has_a_path_or_says_more_of_its_machine_than_the_software():
    stored = [path for path in committed() if path.suffix == ".json"]
    assert len(stored) > len(SUITES)
    for path in stored:
        text = path.read_text("utf-8").replace("results/published", "")
        assert not re.search(r"[/~@]|\\\\", text), path
        provenance = json.loads(text)["provenance"]
        assert set(provenance) == {"time", "latentbench", "torch", "numpy", "python", "system"}
        assert re.fullmatch(r"(Linux|Darwin|Windows) \w+", provenance["system"])


def test_the_datasets_sample_pictures_are_left_out():
    assert {path.suffix for path in (PUBLISHED / "figures").iterdir()} == {".npz"}


def test_it_is_under_ten_megabytes():
    assert 0 < sum(path.stat().st_size for path in committed()) < 10**7


def test_the_reproduction_page_quotes_the_records():
    """Under a header of metrics, a row of ours names a loss and a suite, and gives each seed."""
    page, quoted = (ROOT / "docs" / "reproduction.md").read_text("utf-8"), set()
    for header, rows in re.findall(r"^\| Loss \| Source \|(.*)\n((?:\|.*\n)+)", page, re.M):
        for loss, suite, cells in re.findall(r"^\| `(.*?)` \| `(\w+)` \|(.*)\|", rows, re.M):
            scores = pandas.read_csv(PUBLISHED / suite / "scores.csv").sort_values("seed")
            by_metric = scores[scores.loss == loss].groupby("metric").value
            for metric, cell in zip(re.findall(r"\w+", header), cells.split("|"), strict=True):
                shown = cell.strip().replace("−", "-").split(", ")
                values = by_metric.get_group(metric) * (100 if metric.endswith("_acc") else 1)
                digits = len(shown[0].partition(".")[2])
                assert shown == [f"{value:.{digits}f}" for value in values], (loss, metric)
            quoted.add(suite)
    assert quoted >= {"mnist_five", "domain_il", "domain_il_blocks"}
