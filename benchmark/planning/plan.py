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
from benchmark.planning.catalog import Catalog, Extra, Failure
from benchmark.planning.cells import Cell, Row
from benchmark.planning.components import needs_arguments, spec_of
from benchmark.planning.datasets import load_dataset
from benchmark.planning.plugin import Plugin
from benchmark.planning.registry import AXES, Entry, Registry, Suite, checked_recipe, load_registry
from benchmark.planning.stages import StagePlanner
from benchmark.store.records import RowName

MOST_CELLS = 1_000_000


@dataclass(frozen=True)
class Request:
    """What the user asked for. Anything left out comes from the suite."""

    suite: str | None = None
    axes: Mapping[str, Sequence[str | type]] = field(default_factory=dict)
    seeds: int | None = None
    recipe: Mapping[str, Any] = field(default_factory=dict)
    name: str | None = None
    registry: Path | None = None
    plugins: Sequence[Extra] = ()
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
    overrides = checked_recipe(request.recipe)
    classes = [
        item for items in request.axes.values() for item in items if not isinstance(item, str)
    ]
    catalog = Catalog([*registry.plugins, *request.plugins, *classes])
    suite = _suite(request, registry, catalog)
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


def _suite(request: Request, registry: Registry, catalog: Catalog) -> Suite:
    suite = registry.suite(request.suite)
    given = {
        axis: tuple(Entry(spec_of(item, axis, catalog)) for item in items)
        for axis, items in request.axes.items()
        if items
    }
    axes = dict(given)
    for plugin in _unused(request, {**suite.axes, **given}, registry.baseline, catalog):
        if (axis := plugin.kind.axis) not in given:
            axes[axis] = (*axes.get(axis, suite.axes[axis]), Entry(catalog.shortest_name(plugin)))
    if request.seeds is not None and request.seeds < 1:
        raise InputError(f"seeds must be 1 or more, not {request.seeds}")
    return replace(
        suite,
        name=request.name or ("adhoc" if axes else suite.name),
        axes={**suite.axes, **axes},
        seeds=request.seeds or suite.seeds,
    )


def _unused(
    request: Request, axes: Mapping[str, Sequence[Entry]], baseline: str, catalog: Catalog
) -> Iterator[Plugin]:
    """The plugins of each given file that the run would not use at all, which then join it."""
    used = {
        term.plugin
        for axis, entries in axes.items()
        for choice in (choices_of(catalog, axis, entries, baseline) if request.plugins else ())
        for term in choice.terms
    }
    for extra in request.plugins:
        if isinstance(catalog.of_extra[extra], Failure) and any(request.axes.values()):
            continue
        offered = catalog.offered_by(extra)
        if used.isdisjoint(offered):
            yield from [plugin for plugin in offered if not needs_arguments(plugin)] or offered


@contextmanager
def _noting_what_is_missing(plan: Plan, dry_run: bool) -> Iterator[None]:
    try:
        yield
    except MissingData as error:
        if not dry_run:
            raise
        plan.missing_data.append(str(error))
