"""How far each suite's last run has come."""

from collections import Counter
from contextlib import chdir
from pathlib import Path

from tabulate import tabulate

from benchmark.errors import InputError, unknown
from benchmark.reporting.wording import counted, duration
from benchmark.slurm import queue
from benchmark.store.activity import Activity, Pace
from benchmark.store.last_run import LastRun
from benchmark.store.records import Manifest
from benchmark.store.results import Results

STATES = ("done", "running", "waiting", "failed", "outdated")


def status(results: Results, suite: str | None) -> str:
    manifests = results.manifests()
    if not manifests:
        raise InputError(f"{results.root} holds no run. Start with `bench run`, or give --results")
    if suite and suite not in manifests:
        raise unknown("stored suite", suite, manifests)
    paces = {key: pace for jobs in Activity(results).live() for key, pace in jobs.items()}
    rows, notes = [], []
    for name in [suite] if suite else manifests:
        last = LastRun.load(results, name) or LastRun(folder=Path())
        states, failures = _states(manifests[name], last, paces, results)
        current = _current_keys(last, results)
        if current is None:
            notes.append(f"{name}: can't tell what is outdated without the command that ran it.")
        for key in states.keys() - (states if current is None else current):
            states[key] = "outdated" if states[key] == "done" else states[key]
        counts = Counter(states.values())
        left = _time_left(states, last, paces, results)
        rows.append([name, *(counts[state] for state in STATES), left])
        notes += [f"{name}: {text}" for text in dict.fromkeys(failures)]
    if tasks := len(queue.active_tasks(results)):
        notes.append(f"In SLURM's queue: {counted(tasks, 'task')}.")
    table = tabulate(rows, ["suite", *STATES, "time left"], disable_numparse=[0])
    return "\n".join([table, *([""] if notes else []), *notes])


def _states(
    manifest: Manifest, last: LastRun, paces: dict[str, Pace], results: Results
) -> tuple[dict[str, str], list[str]]:
    states, failures = {}, []
    for row in manifest.rows:
        for key in row.cells.values():
            record, jobs = results.record(key), [*last.needs.get(key, ()), key]
            if record and record.status == "done":
                states[key] = "outdated" if row.outdated else "done"
            elif any(job in paces for job in jobs):
                states[key] = "running"
            elif record and record.provenance["time"] >= manifest.provenance["time"]:
                states[key] = "failed"
                logs = [path for path in map(results.log_path, jobs) if path.exists()]
                where = f" Log: {max(logs, key=lambda path: path.stat().st_mtime)}" if logs else ""
                failures.append(f"{row.name} failed ({record.error}).{where}")
            else:
                states[key] = "waiting"
    return states, failures


def _current_keys(last: LastRun, results: Results) -> set[str] | None:
    """The cells that the same command would ask for now."""
    if last.request is None:
        return None
    from benchmark.planning.plan import make_plan  # It imports torch.
    from benchmark.planning.request import Request

    paths = {
        name: Path(last.request[name]) for name in ("registry", "data_dir") if last.request[name]
    }
    plugins = list(map(Path, last.request["plugins"]))
    request = Request(**last.request | paths | {"plugins": plugins, "trackers": []})  # type: ignore[arg-type]
    cache = results.cache.resolve()
    try:
        with chdir(last.folder):
            plan = make_plan(request, cache, dry_run=True)
    except (InputError, OSError):
        return None
    keys = {cell.key for cells in plan.rows.values() for cell in cells}
    return None if plan.missing_data else keys


def _time_left(
    states: dict[str, str], last: LastRun, paces: dict[str, Pace], results: Results
) -> str:
    """At the pace of what is running now."""
    cells = [key for key, state in states.items() if state in ("running", "waiting")]
    jobs = {job for key in cells for job in (key, *last.needs.get(key, ())) if job in last.work}
    jobs = {job for job in jobs if not results.weights_path(job).with_suffix(".json").exists()}
    work = sum(last.work[job] * (1 - paces.get(job, Pace()).share) for job in jobs)
    rate = sum(last.work[job] * pace.per_second for job, pace in paces.items() if job in jobs)
    if not cells:
        return "none"
    if not rate:
        return "unknown" if "running" in states.values() else "not running"
    return duration(work / rate)
