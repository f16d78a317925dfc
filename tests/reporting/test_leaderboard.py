import csv
import io
import json
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from benchmark.store.records import Manifest, ManifestRow, Record, RowName, Score
from benchmark.store.results import Results


@pytest.fixture
def store(write):
    """Stores a run with these values for each loss's seeds. None is a seed that failed."""

    def store(values_by_loss, higher_is_better=True):
        results, rows = Results(Path("results")), []
        for number, (loss, values) in enumerate(values_by_loss.items()):
            cells = {seed: f"{number}-{seed}" for seed in range(len(values))}
            for key, value in zip(cells.values(), values, strict=True):
                record = Record(key=key, status="done", config={}, versions={}, provenance={})
                if value is None:
                    record.status, record.error = "failed", "Diverged"
                else:
                    manner = {"higher_is_better": higher_is_better, "percent": True}
                    record.metrics = [Score(name="acc", value=value, **manner)]
                results.save_record(record)
            name = RowName(dataset="d", backbone="b", loss=loss, protocol="p")
            rows.append(ManifestRow(name=name, cells=cells))
        results.save_manifest(Manifest(suite="s", command="", provenance={"time": ""}, rows=rows))

    return store


def body(markdown):
    lines = [line for line in markdown.splitlines() if line.startswith("|")][2:]
    return [[cell.strip() for cell in line.strip("|").split("|")] for line in lines]


def test_rows_are_ranked_by_their_mean_and_survivors_are_not_averaged(store, bench):
    store({"low": [0.1, 0.3], "high": [0.5, 0.9], "lucky": [1.0, None], "tied": [0.7, 0.7]})
    markdown = bench("report --format md").stdout
    assert body(markdown) == [
        ["1", "b", "high", "70.00 ± 28.28"],
        ["1", "b", "tied", "70.00 ± 0.00"],
        ["3", "b", "low", "20.00 ± 14.14"],
        ["–", "b", "lucky", "failed"],
    ]
    assert "lucky: 1 of 2 seeds failed (Diverged)." in markdown
    assert Path("results/s/leaderboard.md").read_text(encoding="utf-8") == markdown


def test_lower_may_be_better_and_one_seed_has_no_spread(store, bench):
    store({"high": [0.9], "low": [0.1]}, higher_is_better=False)
    rows = body(bench("report s --format md").stdout)
    assert [row[2:] for row in rows] == [["low", "10.00"], ["high", "90.00"]]


def test_a_missing_record_leaves_its_row_unfinished(store, bench):
    store({"erm": [0.5, 0.6]})
    Path("results/records/0-1.json").unlink()
    table = bench("report").stdout
    assert "unfinished" in table
    assert "1 of 2 seeds not run yet." in table


def test_csv_and_json_hold_exact_fractions(store, bench):
    store({"erm": [1 / 3]})
    text = bench("report --format csv").stdout
    assert text.startswith("dataset,backbone,loss,protocol,seed,metric,value,")
    assert Path("results/s/scores.csv").read_text() == text
    assert float(next(csv.DictReader(io.StringIO(text)))["value"]) == 1 / 3
    assert json.loads(bench("report --format json").stdout)[0]["value"] == 1 / 3


@pytest.mark.parametrize(
    "label", ["=1+1", "a|b", "<script>", "*x* _y_ `z`", "[a](b)", "a\\|&amp;", "# 1", "1. x", "- x"]
)
def test_a_label_stays_text(store, bench, label):
    store({"other": [0.9, 0.9], label: [0.5, None]})
    tokens = MarkdownIt().enable("table").parse(bench("report --format md").stdout)
    texts = [
        token.children[0].content
        for token in tokens
        if [child.type for child in token.children or []] == ["text"]
    ]
    assert label in texts
    assert f"{label}: 1 of 2 seeds failed (Diverged)." in texts
    cell = list(csv.DictReader(io.StringIO(bench("report --format csv").stdout)))[-1]["loss"]
    assert cell == (f"'{label}" if label[0] in "=-" else label)


def test_results_from_a_later_format_are_not_misread(store, bench):
    store({"erm": [0.5]})
    Path("results/records/0-0.json").write_text('{"format": 2}')
    assert "upgrade latentbench" in bench("report", status=2).stderr


@pytest.mark.parametrize("command", ["report", "--help"])
def test_needs_neither_torch_nor_plugins(store, command):
    store({"erm": [0.5]})
    line = [sys.executable, "-X", "importtime", "-m", "benchmark", command]
    imports = subprocess.run(line, capture_output=True, text=True, check=True).stderr
    assert " click" in imports
    assert " torch" not in imports
    assert "benchmark_plugins" not in imports
