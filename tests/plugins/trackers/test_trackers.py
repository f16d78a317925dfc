import json
from pathlib import Path

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import benchmark
from processes import ended, start
from runs import TOY, metrics, records
from toys import Patterns

RUN = f"run {TOY} -l quadruplet -p standard --seeds 1"


def scalars(folder):
    events = EventAccumulator(str(folder)).Reload()
    return {tag: [each.value for each in events.Scalars(tag)] for tag in events.Tags()["scalars"]}


def test_tensorboard_is_off_until_asked_for_and_gets_curves_and_scores(bench):
    bench(f"{RUN} --results off")
    assert not list(Path().rglob("tensorboard"))
    bench(f"{RUN} --tracker tensorboard")
    (record,) = records().values()
    assert metrics(record) == metrics(*records("off").values())

    (training,), (cell,) = (
        Path("results/adhoc/tensorboard", k).iterdir() for k in ("trainings", "cells")
    )
    assert scalars(training)["train/loss"] == pytest.approx(record["trainings"][0]["curve"])
    assert len(scalars(training)["train/quadruplet.anchors_used"]) == 2
    assert scalars(cell)["score/cpcc"] == pytest.approx([metrics(record)["cpcc"]])


def test_wandb_offline_gets_curves_and_scores(write, monkeypatch, tmp_path):
    for name in ("CACHE", "CONFIG", "DATA"):
        monkeypatch.setenv(f"WANDB_{name}_DIR", str(tmp_path))
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    assert "now off" not in ended(start(f"{RUN} --tracker 'wandb(offline=true)'"))
    (record,) = records().values()
    training, cell = sorted(
        (path.read_bytes() for path in Path("results/adhoc/wandb").glob("offline-*/*.wandb")),
        key=lambda content: b"fine_acc" in content,
    )
    assert all(json.dumps(loss).encode() in training for loss in record["trainings"][0]["curve"])
    assert json.dumps(metrics(record)["cpcc"]).encode() in cell


def test_events_come_in_order_and_a_tracker_that_fails_costs_no_cell(write):
    events = []

    class Log(benchmark.Tracker):
        def training_started(self, training):
            events.append(training.config["seed"])

        def epoch_finished(self, training, epoch, values):
            events.append(f"epoch {epoch}")

        def training_ended(self, training, finished):
            events.append(finished)

        def cell_finished(self, cell, scores):
            events.append(cell.name)

    class Broken(benchmark.Tracker):
        def epoch_finished(self, training, epoch, values):
            raise ConnectionError

    axes = {"datasets": Patterns, "losses": "erm", "protocols": "standard"}
    assert len(benchmark.run(**axes, seeds=1, trackers=[Broken, Log]))
    assert events == [0, "epoch 1", "epoch 2", True, "patterns / lenet / erm / standard, seed 0"]
