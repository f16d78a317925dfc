"""Which of a results folder's tasks SLURM still has. It asks squeue, since sacct may be absent."""

import json
import shutil
import subprocess
from pathlib import Path

from benchmark.errors import InputError
from benchmark.store.results import Results

TASKS_FILE = "tasks.json"


def submissions_folder(results: Results) -> Path:
    """It has a folder for each array, named as the array's jobs are."""
    return results.cache / "slurm"


def active_tasks(results: Results) -> list[list[str]]:
    """The keys of the jobs of each task that is pending or running."""
    lists = {p.parent.name: p for p in submissions_folder(results).glob(f"*/{TASKS_FILE}")}
    if not lists or not shutil.which("squeue"):
        return []
    command = [
        "squeue",
        "--noheader",
        "--all",
        "--array",
        "--format=%j %K",
        f"--name={','.join(lists)}",
    ]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise InputError(f"squeue failed: {done.stderr.strip()}")
    rows = [line.split() for line in done.stdout.splitlines()]
    tasks = {name: json.loads(lists[name].read_bytes()) for name in {name for name, _ in rows}}
    return [tasks[name][int(index) if index.isdigit() else 0] for name, index in rows]


def may_have_tasks(results: Results) -> bool:
    """A host with no squeue can't tell."""
    if shutil.which("squeue"):
        return bool(active_tasks(results))
    return any(submissions_folder(results).glob(f"*/{TASKS_FILE}"))
