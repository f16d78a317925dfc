"""On the real single-node SLURM that `with-cluster` starts."""

import os
import subprocess
from pathlib import Path

import pytest

from processes import STATEFUL, ended, outcome, start, steps, undisturbed, wait_until
from runs import TOY, edit, to_do

pytestmark = [
    pytest.mark.skipif(
        "BENCH_TEST_CLUSTER" not in os.environ, reason="needs tests/slurm/with-cluster"
    ),
    pytest.mark.xdist_group("cluster"),
]
RESOURCES = "[slurm]\ngpus = 0\ncpus = 1\nmemory_gb = 2\n"


def slurm(line):
    return subprocess.run(line.split(), capture_output=True, text=True, check=True).stdout.split()


def queued(state="all"):
    return slurm(f"squeue --noheader --array --partition=main --states={state} --format=%i")


@pytest.fixture(autouse=True)
def empty_queue(write):
    write("registry.toml", RESOURCES)
    yield
    slurm("scancel --me")
    slurm("scontrol update PartitionName=main State=UP")
    wait_until(lambda: not slurm("squeue --noheader"))


def test_an_array_outlives_its_shell_is_submitted_once_and_runs_the_code_it_was_given(bench, write):
    own = write("own.py", Path(STATEFUL.split()[-1]).read_text())
    line = f"run {TOY} --plugin own.py -l stateful -l stateful+contract -p merged --seeds 3"
    expected, total = undisturbed(bench, line)
    slurm("scontrol update PartitionName=main State=DOWN")
    shell = start(f"{line} --slurm")
    wait_until(lambda: len(list(Path("results/cache/slurm").rglob("*_submitted.pkl"))) == 3, shell)
    shell.kill()
    shell.communicate()
    tasks = queued("PENDING")
    assert len(tasks) == 3, "a task for each seed, since the two losses share a training"
    assert "In SLURM's queue: 3 tasks" in bench("status").stdout
    assert "a run is under way" in bench("clean --yes").stdout

    again = start(f"{line} --slurm")
    assert any("Already in SLURM's queue: 6 cells" in text for text in again.stdout)
    assert queued("PENDING") == tasks
    edit(own, "0.01 *", "0.5 *")
    slurm("scontrol update PartitionName=main State=UP")
    assert "merged_acc" in ended(again)
    assert (outcome(), len(steps())) == (expected, total)
    assert to_do(bench(f"{line} --dry-run")) == (6, 9)


@pytest.mark.parametrize("cause", ["time limit", "pre-emption"])
def test_a_task_is_requeued_and_takes_no_step_twice(bench, write, monkeypatch, cause):
    write("registry.toml", RESOURCES.replace("cpus = 1", "cpus = 2"))
    line = f"run {STATEFUL} -l stateful -p standard --seeds 1 --set epochs=20"
    expected, total = undisturbed(bench, line)
    monkeypatch.setenv("SECONDS_A_STEP", "0.15")
    shell = start(f"{line} --slurm")
    wait_until(lambda: len(steps()) > 5, shell)
    (job,) = queued("RUNNING")
    if cause == "time limit":
        slurm(f"scancel --batch --signal=USR2 {job}")  # SLURM itself looks once a minute.
    else:
        slurm("srun --partition=urgent --cpus-per-task=2 true")
    assert "fine_acc" in ended(shell)
    assert (outcome(), len(steps()), len(set(steps()))) == (expected, total, 2)


def test_resources_that_slurm_refuses_are_wrong_input(bench, write):
    write("registry.toml", RESOURCES + 'partition = "absent"')
    assert "absent" in bench(f"run {TOY} -l erm -p standard --slurm", status=2).stderr


def test_a_cancelled_task_ends_the_wait_and_its_cell_is_unfinished(monkeypatch):
    monkeypatch.setenv("SECONDS_A_STEP", "0.5")
    shell = start(f"run {STATEFUL} -l stateful -p standard --seeds 1 --set epochs=99 --slurm")
    wait_until(lambda: len(steps()) > 1, shell)
    slurm("scancel --me")
    assert "unfinished" in ended(shell, status=1)
    assert list(Path("results/cache/checkpoints").iterdir())
