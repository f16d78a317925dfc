"""Submits the jobs that are not queued yet, and waits for them."""

import heapq
import importlib.util
import json
import logging
import pickle
import shlex
import shutil
import sys
import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

from filelock import FileLock

from benchmark.errors import InputError
from benchmark.planning.cells import Cell
from benchmark.reporting.wording import counted
from benchmark.running.jobs import Workshop
from benchmark.running.progress import Job, needs_of, work_of
from benchmark.running.schedule import Options
from benchmark.slurm import queue
from benchmark.slurm.resources import Resources
from benchmark.store.atomic import write_text
from benchmark.store.keys import CORE_VERSION
from benchmark.store.results import Results

LONGEST_WAIT_SECONDS = 60

log = logging.getLogger(__name__)


def check_tools() -> None:
    if not importlib.util.find_spec("submitit"):
        raise InputError("--slurm needs the extra `slurm`: pip install submitit")
    if missing := [tool for tool in ("sbatch", "squeue") if not shutil.which(tool)]:
        raise InputError(f"--slurm needs {', '.join(missing)}: run it on a cluster's login node")


def submit(
    jobs: Sequence[Job],
    workshop: Workshop,
    pickled: Callable[[object], bytes],
    device: str | Sequence[str],
    options: Options,
    resources: Resources,
) -> None:
    """Each task gets the plugins' code as it was hashed, so later edits don't reach it."""
    results = workshop.place.results
    with FileLock(queue.submissions_folder(results) / "lock"):
        queued = {key for task in queue.active_tasks(results) for key in task}
        cells = [job for job in jobs if isinstance(job, Cell) and not results.finished(job.key)]
        new = [cell for cell in cells if cell.key not in queued]
        if len(new) < len(cells):
            log.info("Already in SLURM's queue: %s.", counted(len(cells) - len(new), "cell"))
        if not new:
            return
        keys = {key for cell in new for key in (cell.key, *needs_of(cell))}
        tasks = _shared_out([job for job in jobs if job.key in keys], resources.tasks)

        # SLURM knows the array by this name, so it is found even if this process dies now.
        folder = queue.submissions_folder(results) / f"bench-{uuid.uuid4().hex[:12]}"
        write_text(folder / queue.TASKS_FILE, json.dumps([[j.key for j in task] for task in tasks]))
        for number, task in enumerate(tasks):
            content = (CORE_VERSION, workshop, device, pickled((task, options)))
            (folder / f"{number}.jobs").write_bytes(pickle.dumps(content))
        identifier = _send(folder, len(tasks), resources)
    log.info("Submitted %s as job %s. Logs: %s", counted(len(tasks), "task"), identifier, folder)


def wait(results: Results, cells: Sequence[str]) -> None:
    log.info("Waiting. You may leave: the tasks go on, and the same command attaches again.")
    seconds, left, said = 1.0, set(cells), ""
    while True:
        try:
            tasks = [task for task in queue.active_tasks(results) if left.intersection(task)]
        except InputError as error:  # A busy controller must not pass for an empty queue.
            state = str(error)
        else:
            if not tasks:
                return
            done = sum(results.finished(key) is not None for key in left)
            state = f"{done}/{len(cells)} cells, {counted(len(tasks), 'task')} in the queue"
        if state != said:
            log.info("%s", said := state)
        time.sleep(seconds)
        seconds = min(LONGEST_WAIT_SECONDS, 1.1 * seconds)


def _shared_out(jobs: Sequence[Job], most: int) -> list[list[Job]]:
    """Jobs that share a training stay together, and the tasks get about equal work."""
    leader = {job.key: job.key for job in jobs}

    def top(key: str) -> str:
        while leader[key] != key:
            leader[key] = leader[leader[key]]
            key = leader[key]
        return key

    for job in jobs:
        for needed in needs_of(job) & leader.keys():
            leader[top(job.key)] = top(needed)
    groups = defaultdict(list)
    for job in jobs:
        groups[top(job.key)].append(job)

    tasks: list[list[Job]] = [[] for _ in range(min(most, len(groups)))]
    loads = [(0.0, number) for number in range(len(tasks))]
    for group in sorted(groups.values(), key=lambda group: -sum(map(work_of, group))):
        load, number = loads[0]
        tasks[number] += group
        heapq.heapreplace(loads, (load + sum(map(work_of, group)), number))
    return tasks


def _send(folder: Path, count: int, resources: Resources) -> str:
    import submitit

    from benchmark.slurm.task import Task

    # The task must be the batch script's own process. A shell or an srun around it would end on
    # a pre-emption's SIGTERM, and have it killed before it could write a checkpoint.
    python = f"exec {shlex.quote(sys.executable)}"
    executor = submitit.SlurmExecutor(folder, max_num_timeout=resources.requeues, python=python)
    executor.update_parameters(
        job_name=folder.name,
        gpus_per_node=resources.gpus or None,
        cpus_per_task=resources.cpus,
        mem=f"{round(1024 * resources.memory_gb)}M",
        time=resources.minutes,
        array_parallelism=resources.at_once,
        stderr_to_stdout=True,
        use_srun=False,
        additional_parameters={"requeue": True, "signal": "B:USR2@90", **resources.sbatch},
        **resources.model_dump(include={"partition", "account", "qos", "constraint", "setup"}),
    )
    try:
        jobs = executor.submit_array([Task(folder / f"{number}.jobs") for number in range(count)])
    except submitit.core.utils.FailedJobError as error:
        shutil.rmtree(folder)
        raise InputError(f"SLURM refused the registry's resources: {str(error).strip()}") from None
    return str(jobs[0].job_id).partition("_")[0]
