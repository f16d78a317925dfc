import re
import subprocess
import sys
from pathlib import Path

import pandas

from runs import stored_trainings


def test_the_default_suite_really_learns_and_is_then_reused(write):
    def bench_run():
        command = [Path(sys.executable).with_name("bench"), "run"]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    table = bench_run()
    scores = pandas.read_csv("results/quick/scores.csv")
    assert scores.groupby(["loss", "protocol", "seed"]).ngroups == 5 * 4 * 3
    worst = scores.groupby(["loss", "metric"]).value.min()
    assert worst["erm", "fine_acc"] >= 0.95
    assert worst["erm", "oracle_acc"] >= 0.9
    assert worst["cpcc", "cpcc"] > 0.9
    assert scores.query("loss == 'erm' and metric == 'cpcc'").value.max() < 0.5
    assert re.search(r"^20 epochs, 3 seeds, (cpu|cuda|mps)", table, re.MULTILINE)
    assert "anchors_used" in table
    assert max(map(len, table.splitlines())) <= 100

    trained = stored_trainings()
    assert bench_run() == table
    assert stored_trainings() == trained
