"""From a request to the cells that it stands for."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from benchmark.data.loading import Loaded, Pixels
from benchmark.errors import InputError, MissingData, Skip
from benchmark.planning.axes import choices_of, distinct
from benchmark.planning.catalog import Catalog
from benchmark.planning.cells import Cell, Row
from benchmark.planning.datasets import load_dataset
from benchmark.planning.registry import AXES, Entry, Registry, Suite, checked_recipe, load_registry
from benchmark.planning.stages import StagePlanner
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
    pixels: dict[Loaded, Pixels] = field(default_factory=dict)
    missing_data: list[str] = field(default_factory=list)


def make_plan(request: Request, scratch: Path | None = None, dry_run: bool = False) -> Plan:
    """Names and options are checked first, then the data is read. A dry run downloads nothing."""
    registry = load_registry(request.registry)
    suite = _suite(request, registry)
    overrides = checked_recipe(request.recipe)
    catalog = Catalog([*registry.plugins, *request.plugins])
    datasets, backbones, *others = (
        choices_of(catalog, axis, suite.axes[axis], registry.baseline) for axis in AXES
    )
    cells = suite.seeds * math.prod(map(len, (datasets, backbones, *others)))
    if cells > MOST_CELLS:
        raise InputError(f"the grid has {cells:,} cells; the limit is {MOST_CELLS:,}")

    plan, planner = Plan(suite.name, catalog), StagePlanner(catalog, may_download=not dry_run)
    loaded, usable = {}, []
    for choice in backbones:
        with _noting_what_is_missing(plan, dry_run):
            planner.pretrained(choice.component)
            usable.append(choice)
    for choice in datasets:
        with _noting_what_is_missing(plan, dry_run):
            data, pixels = load_dataset(
                choice.component, catalog, request.data_dir, scratch, dry_run
            )
            plan.pixels[data] = pixels
            loaded[replace(choice, fingerprint=data.fingerprint)] = data
    by_identity = {choice.identity: data for choice, data in loaded.items()}
    for choices in itertools.product(*map(distinct, (loaded, usable, *others))):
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
            pretrained = planner.pretrained(backbone.component)
            row = Row(name, dataset.component, *parts, planner.plan(*parts), pretrained)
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


@contextmanager
def _noting_what_is_missing(plan: Plan, dry_run: bool) -> Iterator[None]:
    try:
        yield
    except MissingData as error:
        if not dry_run:
            raise
        plan.missing_data.append(str(error))
