import random
import signal
import time
from collections import Counter
from pathlib import Path

import pytest

from processes import STATEFUL, ended, is_alive, outcome, start, steps, undisturbed, wait_until
from runs import edit, records

ONE = f"run {STATEFUL} -l stateful -p standard --seeds 1 --set epochs=20"
GRID = (
    f"run {STATEFUL} -b viewing -b 'grouped_cnn(latent=2)' -p standard -p merged --seeds 1 "
    "-l stateful+contract -l curriculum+stateful -l supcon+stateful --set batch_size=8"
)


def checkpoints():
    return list(Path("results/cache/checkpoints").glob("*.safetensors"))


def interrupted(line, number=signal.SIGTERM, after=23):
    process = start(line)
    wait_until(lambda: len(steps()) >= after, process)
    process.send_signal(number)
    return ended(process, 128 + number)


@pytest.mark.parametrize(
    ("kills", "recipe"),
    [
        (4, "--set epochs=4 --set optimizer=adamw --set lr=0.003"),
        pytest.param(50, "--set epochs=20 --set lr=0.01", marks=pytest.mark.slow),
    ],
)
def test_kills_at_random_moments_change_no_bit(bench, monkeypatch, kills, recipe):
    line = f"{GRID} {recipe}"
    expected, total = undisturbed(bench, line)
    monkeypatch.setenv("SECONDS_A_STEP", "0.002")
    moments, resumed = random.Random(0), 0
    for _ in range(kills):
        process, target = start(f"{line} --checkpoint-every 0.02s"), len(steps())
        if moments.random() < 0.15:  # While it plans or starts its workers.
            time.sleep(moments.uniform(0.5, 4))
        else:
            target += moments.randrange(1, total // kills)
            wait_until(lambda: len(steps()) >= target, process)  # noqa: B023
            time.sleep(moments.uniform(0, 0.02))
        process.kill()
        ended(process, -signal.SIGKILL)
        wait_until(lambda: not any(map(is_alive, set(steps()[-50:]))))
        resumed += bool(checkpoints())

    assert "can't be used" not in bench(line).stderr
    assert outcome() == expected
    assert resumed >= kills / 2
    assert not checkpoints()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGUSR2])
def test_after_a_signal_no_step_is_taken_twice(bench, monkeypatch, number):
    expected, total = undisturbed(bench, ONE)
    monkeypatch.setenv("SECONDS_A_STEP", "0.02")
    assert "carries on" in interrupted(ONE, number)
    assert not is_alive(steps()[-1])
    assert len(checkpoints()) == 1

    monkeypatch.delenv("SECONDS_A_STEP")
    bench(ONE)
    assert (outcome(), len(steps())) == (expected, total)


def test_a_truncated_checkpoint_costs_its_training_alone(bench, monkeypatch):
    line = f"{ONE} --seeds 2 --jobs 2"
    expected, total = undisturbed(bench, line)
    monkeypatch.setenv("SECONDS_A_STEP", "0.1")
    process = start(line)
    wait_until(lambda: sum(count > 5 for count in Counter(steps()).values()) == 2, process)
    process.terminate()
    ended(process, 128 + signal.SIGTERM)
    cut, _ = checkpoints()
    cut.write_bytes(cut.read_bytes()[:-9])
    before = len(steps())

    monkeypatch.delenv("SECONDS_A_STEP")
    assert f"{cut.name} can't be used: it is cut short" in ended(start(line))
    assert outcome() == expected
    assert total / 2 < len(steps()) - before < total


@pytest.mark.parametrize(
    ("state", "kept"),
    [
        ("type(self).calls = self.steps", "state on a loss's class"),
        ("self.it = iter('a')", "a str_"),
    ],
)
def test_state_that_no_checkpoint_can_hold_means_a_new_start(
    bench, write, monkeypatch, state, kept
):
    own = write("own.py", Path(STATEFUL.split()[-1]).read_text())
    edit(own, "self.steps += 1", f"self.steps += 1; {state}")
    line = ONE.replace(STATEFUL.split()[-1], "own.py")
    monkeypatch.setenv("SECONDS_A_STEP", "0.02")
    assert f"a plugin keeps {kept}" in interrupted(line)
    assert not checkpoints()


def test_a_training_that_times_out_is_recorded_and_carried_on_later(bench, monkeypatch):
    line = f"{ONE} -l erm"
    expected, total = undisturbed(bench, line)
    monkeypatch.setenv("SECONDS_A_STEP", "0.5")
    assert "stateful: 1 of 1 seed failed (timed out)" in bench(f"{line} --timeout 6s", 1).stdout
    assert [record["error"] for record in records().values()] == ["timed out", None]

    monkeypatch.delenv("SECONDS_A_STEP")
    bench(line)
    assert (outcome(), len(steps())) == (expected, total)
