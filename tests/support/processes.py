"""`bench` as a process of its own, to signal and kill."""

import shlex
import subprocess
import sys
import time
from pathlib import Path

from runs import TOY, records

STATEFUL = f"{TOY} --plugin {shlex.quote(str(Path(__file__).with_name('stateful.py')))}"


def start(line):
    command = [sys.executable, "-m", "benchmark", *shlex.split(line)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def ended(process, status=0):
    output, _ = process.communicate(timeout=600)
    assert process.returncode == status, output
    return output


def wait_until(holds, process=None):
    deadline = time.monotonic() + 300
    while not holds():
        assert time.monotonic() < deadline
        assert process is None or process.poll() is None or holds(), process.communicate()[0]
        time.sleep(0.005)


def steps():
    """The process of each step that the loss `stateful` has taken."""
    path = Path("steps.txt")
    return list(map(int, path.read_text().split())) if path.exists() else []


def is_alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return state.stdout.strip()[:1] not in ("", "Z")


def outcome(results="results", suite="adhoc"):
    """All of a run's results that must not depend on how it went."""
    return {
        name: [
            record["metrics"],
            [(t["weights"], t["curve"], t["logged"]) for t in record["trainings"]],
        ]
        for name, record in records(results, suite).items()
    }


def undisturbed(bench, line):
    """The outcome of a run that is left alone, and its number of steps."""
    bench(f"{line} --results undisturbed")
    count = len(steps())
    Path("steps.txt").unlink()
    return outcome("undisturbed"), count
