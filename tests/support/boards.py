"""Stored results with chosen scores."""

from pathlib import Path

from benchmark.store.records import Manifest, ManifestRow, Record, RowName, Score, TrainingRecord
from benchmark.store.results import Results

TRAINING = TrainingRecord(
    **{"key": "", "weights": "", "after": None, "device": "cpu", "precision": "float32"},
    **{"epochs": 2, "seconds": 3, "threads": 1, "curve": [2, 1], "logged": {}},
)


def record_of(key, value, higher_is_better=True):
    """None is a seed that failed."""
    common = {"key": key, "config": {}, "versions": {}, "provenance": {}}
    if value is None:
        return Record(status="failed", error="Diverged", **common)
    score = Score(name="acc", value=value, higher_is_better=higher_is_better, percent=True)
    return Record(status="done", metrics=[score], trainings=[TRAINING], **common)


def store(*tables, higher_is_better=True):
    """A run in the working folder. Each table has each loss's values by seed."""
    results, rows = Results(Path("results")), []
    for number, values_by_loss in enumerate(tables):
        for loss, values in values_by_loss.items():
            cells = {seed: f"{len(rows)}-{seed}" for seed in range(len(values))}
            for key, value in zip(cells.values(), values, strict=True):
                results.save_record(record_of(key, value, higher_is_better))
            name = RowName(dataset=f"d{number or ''}", backbone="b", loss=loss, protocol="p")
            rows.append(ManifestRow(name=name, cells=cells, command=f"bench run -l {loss}"))
    about = {"suite": "s", "command": "", "provenance": {"time": ""}, "baseline": "erm"}
    results.save_manifest(Manifest(rows=rows, **about))


def body(markdown):
    lines = [line for line in markdown.splitlines() if line.startswith("|")][2:]
    return [[cell.strip() for cell in line.strip("|").split("|")] for line in lines]
