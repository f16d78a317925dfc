"""Several runs and machines on one results folder, and what goes wrong with it."""

import errno
import shutil
from pathlib import Path

import pytest
import torch

from benchmark.running.placement import Placement
from processes import STATEFUL, ended, outcome, start, steps, undisturbed, wait_until
from runs import PENALTY, TOY, edit, records, stored_trainings, to_do

SMALL = f"run {TOY} -p standard --seeds 1"


def test_two_runs_at_once_share_the_work_and_do_each_training_once(bench, monkeypatch):
    line = f"run {STATEFUL} -l stateful -p standard -p merged --seeds 3 --jobs 1 --set epochs=8"
    expected, total = undisturbed(bench, line)
    monkeypatch.setenv("SECONDS_A_STEP", "0.05")
    for process in [start(line), start(line)]:
        assert "stateful" in ended(process)
    assert (outcome(), len(steps())) == (expected, total)
    assert len(set(steps())) == 2


def test_a_run_that_waits_for_another_takes_over_when_that_is_killed(bench, monkeypatch):
    line = f"run {STATEFUL} -l stateful -p standard --seeds 1"
    monkeypatch.setenv("SECONDS_A_STEP", "100")
    first = start(line)
    wait_until(steps, first)
    monkeypatch.delenv("SECONDS_A_STEP")
    second = start(line)
    wait_until(lambda: len(list(Path("results/cache/active").glob("*.json"))) == 2, second)
    assert len(steps()) == 1
    first.kill()
    first.communicate()
    assert "fine_acc" in ended(second)


def test_records_from_two_machines_make_one_leaderboard(bench, write, monkeypatch, tmp_path):
    for machine, losses in (("one", "-l erm"), ("other/place", "-l penalty")):
        monkeypatch.chdir(write(f"{machine}/penalty.py", PENALTY).parent)
        bench(f"{SMALL} --plugin penalty.py {losses}")
        monkeypatch.chdir(tmp_path)
        shutil.copytree(f"{machine}/results/records", "results/records", dirs_exist_ok=True)
    result = bench(f"{SMALL} --plugin one/penalty.py -l erm -l penalty")
    assert to_do(result) == (0, 0)
    assert [record["status"] for record in records().values()] == ["done", "done"]


def test_a_damaged_record_costs_its_measurement_alone(bench):
    bench(f"{SMALL} -l erm -l cpcc")
    expected, trained = outcome(), stored_trainings()
    damaged = next(Path("results/records").iterdir())
    damaged.write_bytes(damaged.read_bytes()[:99])
    assert "unfinished" in bench("report").stdout
    damaged.write_bytes(b"\0" * 99)
    result = bench(f"{SMALL} -l erm -l cpcc")
    assert result.stderr.count(f"{damaged.name} is damaged") == 1
    assert (to_do(result), outcome(), stored_trainings()) == ((1, 0), expected, trained)


def test_a_write_that_fails_for_a_full_disk_costs_that_item_alone(bench, write):
    full = f"raise OSError({errno.ENOSPC}, 'No space left on device')"
    patch = f"""
            import pathlib
            def write_bytes(path, content, real=pathlib.Path.write_bytes):
                if pathlib.Path('full').exists() and path.parent.name in ('models', 'checkpoints'):
                    {full}
                real(path, content)
            pathlib.Path.write_bytes = write_bytes
            return"""
    write("penalty.py", PENALTY.replace("\n            return", patch, 1))
    write("full", "")
    line = f"{SMALL} --plugin penalty.py -l erm -l penalty --jobs 1 --checkpoint-every 0.001"
    output = ended(start(line), status=1)
    assert "penalty: 1 of 1 seed failed (the disk is full)" in output
    assert output.count("Can't write the checkpoint") == 1
    assert "Traceback" not in output
    Path("full").unlink()
    assert to_do(bench(line)) == (1, 1)


def test_an_edit_while_cells_wait_reaches_none_of_them(bench, write, monkeypatch):
    own = write("own.py", Path(STATEFUL.split()[-1]).read_text())
    line = f"{SMALL} --plugin own.py -l stateful --seeds 3 --jobs 1"
    expected, _ = undisturbed(bench, line)
    monkeypatch.setenv("SECONDS_A_STEP", "0.05")
    process = start(line)
    wait_until(steps, process)
    edit(own, "0.01 *", "0.5 *")
    ended(process)
    assert outcome() == expected
    assert to_do(bench(f"{line} --dry-run")) == (3, 3)


@pytest.mark.parametrize("how", ["torch.empty(1 << 60)", "os.kill(os.getpid(), 9)"])
def test_what_runs_out_of_memory_in_company_is_retried_alone(bench, write, how):
    hungry = f"""
            import os, pathlib, time, torch
            pathlib.Path('tries').open('a').write('x' * (float(batch.progress) == 0))
            if len(pathlib.Path('tries').read_text()) <= int(pathlib.Path('fails').read_text()):
                {how}
            return"""
    write("penalty.py", PENALTY.replace("\n            return", hungry, 1))
    line = f"{SMALL} --plugin penalty.py -l penalty -l erm --jobs 2"
    write("fails", "1")
    bench(line)
    assert Path("tries").read_text() == "xx"

    write("fails", "9")
    result = bench(f"{line} --results always", status=1)
    assert Path("tries").read_text() == "xxxx"
    assert "memory" in result.stderr


def test_small_jobs_share_the_gpus_evenly_and_a_heavy_one_has_its_own():
    first, second = gpus = [torch.device("cuda", index) for index in range(2)]
    placement = Placement(gpus, cores=16, jobs=None)
    assert [placement.place(str(n), False, False) for n in range(9)] == [*gpus * 4, None]
    for key in "0246":
        assert placement.place("heavy", True, False) is None
        placement.free(key)
    assert placement.place("heavy", True, False) == first
    assert placement.place("small", False, False) is None
    placement.free("1")
    assert placement.place("small", False, False) == second
    assert (placement.had_company("heavy"), placement.had_company("small")) == (False, True)
    assert Placement(gpus, cores=1, jobs=None).most_workers == 2
