"""What can be removed from a results folder."""

from collections.abc import Iterable
from pathlib import Path

from benchmark.store.activity import Activity
from benchmark.store.last_run import LastRun
from benchmark.store.results import Results


def removable(
    results: Results, queued: set[str] | None, weights: bool, checkpoints: bool
) -> tuple[dict[str, list[Path]], list[str]]:
    """The files of each kind, and what is spared. `queued` are the jobs that SLURM has, if any."""
    cache, live = results.cache, Activity(results).live()
    busy = bool(live) or queued is not None
    runs = [run for suite in results.manifests() if (run := LastRun.load(results, suite))]
    wanted = {
        training
        for run in runs
        for cell, trainings in run.needs.items()
        if not results.finished(cell)
        for training in trainings
    }
    wanted.update(queued or (), *live)

    saved = _files([cache / "checkpoints"])
    resumable = [path for path in saved if path.stem in wanted and (busy or not checkpoints)]
    found = {"logs of failures": _files([cache / "logs"])}
    found["checkpoints"] = [p for p in saved if p not in resumable and not (busy and _partial(p))]
    spared = ["checkpoints of unfinished trainings"] if resumable else []
    if busy:
        spared.append("prepared images and final weights, since a run is under way")
        return found, spared

    found["prepared images"] = _files(cache / name for name in ("data", "decoded", "digests"))
    found["leftovers of past runs"] = [
        *_files(cache / name for name in ("active", "locks", "slurm")),
        *filter(_partial, _files(results.root / name for name in ("models", "records"))),
    ]
    stored = [path for path in _files([results.root / "models"]) if not _partial(path)]
    if weights:
        found["final weights"] = stored
    elif stored:
        spared.append("final weights")
    return found, spared


def _files(folders: Iterable[Path]) -> list[Path]:
    return [path for folder in folders for path in folder.rglob("*") if path.is_file()]


def _partial(path: Path) -> bool:
    return path.name.startswith(".") and path.suffix == ".tmp"
