"""latentbench from Python."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch

from benchmark.api.hierarchy import Hierarchy
from benchmark.api.loss import Task
from benchmark.errors import InputError
from benchmark.planning.catalog import Catalog
from benchmark.planning.components import resolve
from benchmark.planning.plan import Request
from benchmark.planning.registry import AXES
from benchmark.reporting.scores import COLUMNS, score_rows
from benchmark.running import run as running
from benchmark.training.loss_sum import LossSum

if TYPE_CHECKING:
    import pandas

Specs = str | Sequence[str]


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
    plugins: Sequence[str | Path] = (),
    registry: str | Path | None = None,
    results: str | Path = "results",
    data_dir: str | Path | None = None,
    device: str = "auto",
    jobs: int | None = None,
    outdated: running.Outdated = None,
) -> pandas.DataFrame:
    """Do what `bench run` does, and return the rows of `scores.csv`.

    If any cell fails, the rest are finished and stored, and then `RuntimeError` is raised.
    """
    import pandas

    given = dict(zip(AXES, (datasets, backbones, losses, protocols), strict=True))
    request = Request(
        suite=suite,
        axes={axis: [specs] if isinstance(specs, str) else specs for axis, specs in given.items()},
        seeds=seeds,
        recipe=recipe or {},
        name=name,
        registry=Path(registry) if registry else None,
        plugins=[Path(file) for file in plugins],
        data_dir=Path(data_dir) if data_dir else None,
    )
    leaderboard = running.run(request, Path(results), "benchmark.run", device, jobs, outdated)
    if leaderboard.failures:
        raise RuntimeError(f"cells failed: {leaderboard.failures}. Logs: {results}/cache/logs")
    return pandas.DataFrame(score_rows(leaderboard), columns=COLUMNS)


def make_loss(
    spec: str,
    *,
    hierarchy: Hierarchy,
    feature_dim: int,
    class_counts: Sequence[int] | torch.Tensor | None = None,
    plugins: Sequence[str | Path] = (),
) -> LossSum:
    """A loss for your own loop, to call with a `Batch`. A lone regularizer joins `erm`.

    A term such as `contract` is inactive until you call the result's `fit(features, labels)`.
    """
    variants = resolve(Catalog(map(Path, plugins)), "losses", spec, Path(), baseline="erm")
    if len(variants) != 1:
        raise InputError(f"{spec!r} stands for {len(variants)} losses; make them one at a time")
    counts = [1] * hierarchy.num_classes if class_counts is None else class_counts
    task = Task(hierarchy, feature_dim, torch.as_tensor(counts))
    return LossSum([term.build_term(task) for term in variants[0][1]])
