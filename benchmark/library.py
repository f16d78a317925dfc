"""latentbench from Python."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch

from benchmark.api.hierarchy import Hierarchy
from benchmark.api.loss import Task
from benchmark.errors import InputError
from benchmark.logs import log_to_stderr
from benchmark.planning.catalog import Catalog, Extra
from benchmark.planning.components import resolve, spec_of
from benchmark.planning.registry import AXES, built_in_registry
from benchmark.planning.request import Request
from benchmark.reporting.scores import COLUMNS, score_rows
from benchmark.reporting.sheets import View
from benchmark.running import run as running
from benchmark.running.launcher import Launcher
from benchmark.store.results import Results
from benchmark.training import portable
from benchmark.training.loss_sum import LossSum
from benchmark.training.model import CHECKPOINT_SECONDS

if TYPE_CHECKING:
    import pandas

Specs = str | type | Sequence[str | type]
Plugins = str | Path | type | Sequence[str | Path | type]


def run(
    suite: str | None = None,
    *,
    datasets: Specs = (),
    backbones: Specs = (),
    losses: Specs = (),
    protocols: Specs = (),
    seeds: int | None = None,
    recipe: Mapping[str, Any] | None = None,
    name: str | None = None,
    plugins: Plugins = (),
    registry: str | Path | None = None,
    results: str | Path = "results",
    data_dir: str | Path | None = None,
    device: str | Sequence[str] = "auto",
    jobs: int | None = None,
    outdated: running.Outdated = None,
    timeout: float | None = None,
    checkpoint_every: float = CHECKPOINT_SECONDS,
    trackers: Specs = (),
    slurm: bool = False,
    validation: bool = False,
    baseline: str | None = None,
) -> pandas.DataFrame:
    """Do what `bench run` does, and return the rows of `scores.csv`.

    An axis takes specs and classes. A class is run as it is in memory, under its name in snake
    case; give it in `plugins` to use that name in a spec.
    If any cell fails, the rest are finished and stored, and then `RuntimeError` is raised.
    """
    given = dict(zip(AXES, (datasets, backbones, losses, protocols), strict=True))
    request = Request(
        suite=suite,
        axes={axis: _listed(specs) for axis, specs in given.items()},
        seeds=seeds,
        recipe=recipe or {},
        name=name,
        registry=Path(registry) if registry else None,
        plugins=extras_of(plugins),
        data_dir=Path(data_dir) if data_dir else None,
        trackers=_listed(trackers),
        validation=validation,
        baseline=baseline,
    )
    if not logging.getLogger().handlers:
        log_to_stderr()
    with Launcher(head_start=not slurm) as launcher:
        import pandas

        manner = running.Manner(
            device, jobs, outdated, timeout, checkpoint_every, slurm=slurm, launcher=launcher
        )
        leaderboard = running.run(request, Path(results), "benchmark.run", manner)
    if leaderboard.failures:
        raise RuntimeError(f"cells failed: {leaderboard.failures}. Logs: {results}/cache/logs")
    return pandas.DataFrame(score_rows(leaderboard, View()), columns=COLUMNS)


def make_loss(
    spec: str | type,
    *,
    hierarchy: Hierarchy,
    feature_dim: int,
    class_counts: Sequence[int] | torch.Tensor | None = None,
    plugins: Plugins = (),
) -> LossSum:
    """A loss for your own loop, to call with a `Batch`.

    A lone regularizer joins cross-entropy. A term that sets `fit_at` is inactive until you call
    the result's `fit(features, labels)`.
    """
    catalog = Catalog([*extras_of(plugins), *([] if isinstance(spec, str) else [spec])])
    text, baseline = spec_of(spec, "losses", catalog), built_in_registry().baseline
    variants = resolve(catalog, "losses", text, Path(), baseline)
    if len(variants) != 1:
        raise InputError(f"{spec!r} stands for {len(variants)} losses; make them one at a time")
    counts = [1] * hierarchy.num_classes if class_counts is None else class_counts
    task = Task(hierarchy, feature_dim, torch.as_tensor(counts))
    return LossSum([term.build_term(task) for term in variants[0][1]])


def load_model(
    source: str | Path,
    *,
    results: str | Path = "results",
    stage: int = -1,
    plugins: Plugins = (),
) -> torch.nn.Sequential:
    """A stored training as `Sequential(encoder, head)`, on the CPU and in eval mode.

    `source` is a weights file, or a cell's `key` from the scores; `stage` then picks among its
    trainings. The model takes images of `image_size`, scaled to [0, 1] and normalized by `mean`
    and `std`, and gives logits for `classes`. Those four are attributes of it.
    """
    path, store = Path(source), Results(Path(results))
    if not path.is_file():
        record = store.finished(path.name)
        if record is None:
            raise InputError(f"{source} is neither a file nor a finished cell's key in {results}")
        if not -len(record.trainings) <= stage < len(record.trainings):
            raise InputError(f"there is no stage {stage}: the cell has {len(record.trainings)}")
        training = record.trainings[stage]
        stored, path = store.training(training.key), store.weights_path(training.key)
        if not stored or stored.weights != training.weights:
            raise InputError(f"the weights that {source} scored are no longer in {path.parent}")
    return portable.load(path, Catalog(extras_of(plugins)))


def extras_of(plugins: Plugins) -> list[Extra]:
    return [Path(item) if isinstance(item, str) else item for item in _listed(plugins)]


def _listed(given: Any) -> list[Any]:
    several = isinstance(given, Iterable) and not isinstance(given, str | type)
    return list(given) if several else [given]
