import signal
from pathlib import Path

from click.testing import CliRunner

from benchmark.cli import main
from processes import STATEFUL, ended, start, steps, wait_until
from runs import PENALTY, TOY, edit, stored_trainings, to_do


def counts(bench):
    """Done, running, waiting, failed and outdated; then the time left."""
    words = bench("status").stdout.splitlines()[2].split()
    return [*map(int, words[1:6]), " ".join(words[6:])]


def files(folder):
    return [path for path in Path("results", folder).rglob("*") if path.is_file()]


def test_status_counts_done_failed_and_outdated_cells(bench, write):
    plugin = write("penalty.py", PENALTY)
    losses = "-l erm -l penalty -l 'penalty(weight=1e30)'"
    bench(f"run {TOY} --plugin penalty.py {losses} -p standard --seeds 2", status=1)
    assert counts(bench) == [4, 0, 0, 2, 0, "none"]
    log = bench("status adhoc").stdout.split()[-1]
    assert "Diverged" in Path(log).read_text()
    edit(plugin, "0.01", "0.02")
    assert counts(bench) == [2, 0, 0, 2, 2, "none"]


def test_what_is_running_is_counted_and_spared(bench, monkeypatch):
    monkeypatch.setenv("SECONDS_A_STEP", "0.1")
    line = f"run {STATEFUL} -l stateful -p standard --seeds 3 --jobs 1 --set epochs=200"
    process = start(f"{line} --checkpoint-every 0.2s")
    try:
        wait_until(lambda: len(steps()) > 20, process)
        *states, left = counts(bench)
        assert states == [0, 1, 2, 0, 0]
        assert left.endswith("min")
        assert "a run is under way" in bench("clean --yes --weights --checkpoints").stdout
        assert files("cache/data")
        assert files("cache/checkpoints")
    finally:
        process.terminate()
    ended(process, 128 + signal.SIGTERM)

    assert counts(bench) == [0, 0, 3, 0, 0, "not running"]
    bench("clean --yes")
    assert (len(files("cache/data")), len(files("cache/checkpoints"))) == (0, 1)
    bench("clean --yes --checkpoints")
    assert not files("cache/checkpoints")


def test_clean_asks_first_and_spares_weights_unless_told(bench):
    line = f"run {TOY} -l erm -p standard --seeds 1"
    bench(line)
    before = files("")
    declined = CliRunner().invoke(main, ["clean"], input="n\n")
    assert "MB  prepared images" in declined.stdout
    assert files("") == before

    CliRunner().invoke(main, ["clean"], input="y\n")
    assert (len(files("cache/data")), len(stored_trainings())) == (0, 1)
    bench("clean --weights --yes")
    assert not files("models")
    assert to_do(bench(line)) == (0, 0)
