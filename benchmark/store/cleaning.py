"""What can be removed from a results folder."""

import re
from collections.abc import Iterable
from pathlib import Path

from benchmark.errors import InputError
from benchmark.store.activity import Activity
from benchmark.store.results import RESULTS_MARK, Results

STORED = re.compile(r"[0-9a-f]{20}\.(json|safetensors)")


def removable(
    results: Results, queued: bool, weights: bool, checkpoints: bool
) -> tuple[dict[str, list[Path]], list[str]]:
    """The files of each kind, and what is spared. `queued` is whether SLURM may have tasks."""
    if not (results.root / RESULTS_MARK).exists() and not results.manifests():
        raise InputError(f"{results.root} holds no run, so nothing is removed")
    cache, busy = results.cache, queued or bool(Activity(results).live())

    def is_stale(path: Path) -> bool:
        stored = results.weights_path(path.name.partition(".")[0]).with_suffix(".json").exists()
        return not busy if _partial(path) else stored or (checkpoints and not busy)

    saved = _files([cache / "checkpoints"])
    found = {
        "logs of failures": _files([cache / "logs"]),
        "checkpoints": [*filter(is_stale, saved)],
    }
    spared = ["checkpoints of unfinished trainings"] * (len(found["checkpoints"]) < len(saved))
    if busy:
        spared.append("prepared images and final weights, since a run is under way")
        return found, spared

    found["prepared images"] = _files(cache / name for name in ("data", "decoded", "digests"))
    found["leftovers of past runs"] = [
        *_files(cache / name for name in ("active", "locks", "slurm")),
        *filter(_partial, _files(results.root / name for name in ("models", "records"))),
    ]
    stored = [path for path in _files([results.root / "models"]) if STORED.fullmatch(path.name)]
    if weights:
        found["final weights"] = stored
    elif stored:
        spared.append("final weights")
    return found, spared


def _files(folders: Iterable[Path]) -> list[Path]:
    return [path for folder in folders for path in folder.rglob("*") if path.is_file()]


def _partial(path: Path) -> bool:
    return path.name.startswith(".") and path.suffix == ".tmp"
