"""From a request to the cells that it stands for."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
from numpy.typing import NDArray

from benchmark.api.files import Files
from benchmark.data.loading import Loaded, load
from benchmark.errors import InputError, MissingData, Skip
from benchmark.planning.axes import Choice, choices_of, distinct
from benchmark.planning.catalog import Catalog
from benchmark.planning.cells import Cell, Row
from benchmark.planning.registry import AXES, Entry, Registry, Suite, checked_recipe, load_registry
from benchmark.planning.stages import StagePlanner, blaming
from benchmark.store.records import RowName

MOST_CELLS = 1_000_000


@dataclass(frozen=True)
class Request:
    """What the user asked for. Anything left out comes from the suite."""

    suite: str | None = None
    axes: Mapping[str, Sequence[str]] = field(default_factory=dict)
    seeds: int | None = None
    recipe: Mapping[str, Any] = field(default_factory=dict)
    name: str | None = None
    registry: Path | None = None
    plugins: Sequence[Path] = ()
    data_dir: Path | None = None


@dataclass
class Plan:
    name: str
    catalog: Catalog
    rows: dict[RowName, list[Cell]] = field(default_factory=dict)
    skipped: dict[RowName, str] = field(default_factory=dict)
    pixels: dict[Loaded, NDArray[np.uint8]] = field(default_factory=dict)
    missing_data: list[str] = field(default_factory=list)


def make_plan(request: Request, dry_run: bool = False) -> Plan:
    """Names and options are checked first, then the data is read. A dry run downloads nothing."""
    registry = load_registry(request.registry)
    suite = _suite(request, registry)
    overrides = checked_recipe(request.recipe)
    catalog = Catalog([*registry.plugins, *request.plugins])
    datasets, *others = (
        choices_of(catalog, axis, suite.axes[axis], registry.baseline) for axis in AXES
    )
    cells = suite.seeds * math.prod(map(len, (datasets, *others)))
    if cells > MOST_CELLS:
        raise InputError(f"the grid has {cells:,} cells; the limit is {MOST_CELLS:,}")

    plan = Plan(suite.name, catalog)
    loaded = _load_datasets(plan, datasets, request.data_dir, dry_run)
    by_identity = {choice.identity: data for choice, data in loaded.items()}
    planner = StagePlanner(catalog)
    for choices in itertools.product(*map(distinct, (loaded, *others))):
        dataset, backbone, loss, protocol = choices
        name = RowName(
            dataset=dataset.label, backbone=backbone.label, loss=loss.label, protocol=protocol.label
        )
        data = by_identity[dataset.identity]
        recipe = data.splits.dataset.recipe
        for update in (suite.recipe, *(choice.recipe for choice in choices), overrides):
            recipe = recipe.model_copy(update=update)
        parts = (data, backbone.component, loss.terms, protocol.component, recipe)
        try:
            row = Row(name, dataset.component, *parts, planner.plan(*parts))
            plan.rows[name] = [row.cell(seed) for seed in range(suite.seeds)]
        except Skip as skip:
            plan.rows[name], plan.skipped[name] = [], str(skip)
    return plan


def _suite(request: Request, registry: Registry) -> Suite:
    suite = registry.suite(request.suite)
    axes = {axis: tuple(map(Entry, specs)) for axis, specs in request.axes.items() if specs}
    if request.seeds is not None and request.seeds < 1:
        raise InputError(f"seeds must be 1 or more, not {request.seeds}")
    return replace(
        suite,
        name=request.name or ("adhoc" if axes else suite.name),
        axes={**suite.axes, **axes},
        seeds=request.seeds or suite.seeds,
    )


def _load_datasets(
    plan: Plan, datasets: list[Choice], data_dir: Path | None, dry_run: bool
) -> dict[Choice, Loaded]:
    folder = data_dir or platformdirs.user_cache_path("latentbench")
    loaded = {}
    for choice in datasets:
        component = choice.component
        files = Files(component.values["root"], folder / component.plugin.name, not dry_run)
        try:
            with blaming(component, plan.catalog):
                data, pixels = load(component.build(), files, component.values["per_class"])
        except Skip as skip:
            raise InputError(f"dataset {component.spec}: {skip}") from None
        except MissingData as error:
            if not dry_run:
                raise
            plan.missing_data.append(str(error))
            continue
        plan.pixels[data] = pixels
        loaded[replace(choice, fingerprint=data.fingerprint)] = data
    return loaded
