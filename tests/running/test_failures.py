import json
import re
import shlex
import subprocess
import sys
from pathlib import Path
from subprocess import PIPE

from runs import TOY, records, stored_trainings, to_do

FAULTY = """
    import os
    import torch
    from benchmark import Regularizer, hookimpl

    class Faulty(Regularizer):
        def __init__(self, task, fault: str):
            super().__init__()
            self.fault = fault

        def forward(self, batch):
            print("chatter")
            if self.fault == "raises" and not os.path.exists("mended"):
                raise KeyError("my own message")
            if self.fault == "dies":
                os._exit(7)
            return {"nan": torch.tensor(torch.nan), "vector": batch.logits[0]}.get(
                self.fault, torch.zeros(())
            )

    @hookimpl
    def bench_losses():
        return {"faulty": Faulty}
"""


def test_a_failing_cell_costs_only_itself_and_is_retried(bench, write):
    write("faulty.py", FAULTY)
    line = f"run {TOY} --plugin faulty.py -p merged --seeds 1 -l erm"
    result = bench(f"{line} -l 'faulty(fault=[raises, dies, nan, vector])'", status=1)

    errors = [record["error"] for record in records().values()]
    assert errors == [None, "KeyError", "its process died", "Diverged", "TypeError"]
    assert 'raise KeyError("my own message")' in result.stderr
    assert "faulty must return a scalar tensor" in result.stderr
    assert "faulty(fault=nan): 1 of 1 seed failed (Diverged)." in result.stdout
    assert "chatter" not in result.stdout
    assert len(list(Path("results/cache/logs").iterdir())) == 4

    write("mended", "")
    assert to_do(bench(f"{line} -l 'faulty(fault=raises)'")) == (1, 2)


def test_the_traceback_starts_in_the_plugin_and_the_log_has_all_of_it(bench, write):
    write("faulty.py", FAULTY)
    line = f"run {TOY} --plugin faulty.py -p standard --seeds 1 -l 'faulty(fault=raises)'"
    shown = bench(line, status=1).stderr
    assert re.findall(r'File ".*\W(\w+\.py)"', shown) == ["faulty.py"]
    assert "loop.py" in next(Path("results/cache/logs").iterdir()).read_text()


def test_pdb_stops_in_the_plugin_in_one_process_and_changes_no_number(bench, write):
    write(
        "faulty.py",
        FAULTY.replace('raise KeyError("my own message")', "torch.nn.Linear(1, 1)(batch.logits)"),
    )
    line = f"run {TOY} --plugin faulty.py -p standard --seeds 1 -l cpcc"
    command = shlex.split(f"{line} -l 'faulty(fault=raises)' -l erm --pdb")
    with subprocess.Popen(
        [sys.executable, "-m", "benchmark", *command], stdin=PIPE, stdout=PIPE, text=True
    ) as process:
        output, _ = process.communicate("p self.fault, os.getpid()\nq\n")
    assert f"('raises', {process.pid})" in output
    assert process.returncode == 1
    assert len(stored_trainings()) == 1

    bench(f"{line} --results apart")
    (expected,) = records("apart").values()
    debugged = json.loads(Path("results/records", f"{expected['key']}.json").read_text())
    assert debugged["trainings"][0]["weights"] == expected["trainings"][0]["weights"]
