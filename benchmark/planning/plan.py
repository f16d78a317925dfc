"""From a request to the cells that it stands for."""

import itertools
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from benchmark.api.protocol import Protocol
from benchmark.data.loading import Loaded, Pixels
from benchmark.errors import InputError, MissingData, Skip
from benchmark.planning.axes import Choice, choices_of, distinct
from benchmark.planning.catalog import Catalog
from benchmark.planning.cells import Cell, Row
from benchmark.planning.commands import command_of, inherited_keys
from benchmark.planning.components import Component
from benchmark.planning.datasets import Shelf
from benchmark.planning.registry import AXES, Entry, checked_recipe, load_registry
from benchmark.planning.request import Request, baseline_label, suite_of, trackers_of
from benchmark.planning.stages import StagePlanner
from benchmark.slurm.resources import Resources
from benchmark.store.records import RowName

MOST_CELLS = 1_000_000


@dataclass
class Plan:
    name: str
    catalog: Catalog
    pixels: dict[Loaded, Pixels]
    rows: dict[RowName, list[Cell]] = field(default_factory=dict)
    skipped: dict[RowName, str] = field(default_factory=dict)
    about: dict[RowName, dict[str, Any]] = field(default_factory=dict)
    """For each row's entry in the manifest."""
    baseline: str | None = None
    missing_data: list[str] = field(default_factory=list)
    trackers: list[Component] = field(default_factory=list)
    slurm: Resources = field(default_factory=Resources)


def make_plan(request: Request, scratch: Path | None = None, dry_run: bool = False) -> Plan:
    """Names and options are checked first, then the data is read. A dry run downloads nothing."""
    registry = load_registry(request.registry)
    overrides = checked_recipe(request.recipe)
    asked = itertools.chain(*request.axes.values(), request.trackers)
    classes = [item for item in asked if not isinstance(item, str | Entry)]
    catalog = Catalog([*registry.plugins, *request.plugins, *classes])
    suite = suite_of(request, registry, catalog)
    datasets, backbones, losses, protocols = (
        choices_of(catalog, axis, suite.axes[axis], registry.baseline) for axis in AXES
    )
    cells = suite.seeds * math.prod(map(len, (datasets, backbones, losses, protocols)))
    if cells > MOST_CELLS:
        raise InputError(f"the grid has {cells:,} cells; the limit is {MOST_CELLS:,}")

    shelf = Shelf(catalog, request.data_dir, scratch, dry_run, request.validation)
    plan, planner = Plan(suite.name, catalog, shelf.pixels), StagePlanner(catalog, not dry_run)
    plan.slurm = Resources(**{**registry.slurm, **suite.slurm})
    plan.trackers = trackers_of(request, registry, catalog)

    def at_hand(choices: list[Choice], fingerprint: Callable[[Component], str]) -> list[Choice]:
        found = []
        for choice in choices:
            with _noting_what_is_missing(plan, dry_run):
                found.append(replace(choice, fingerprint=fingerprint(choice.component)))
        return distinct(found)

    backbones = at_hand(backbones, lambda part: planner.pretrained(part) or "")
    wanted, datasets = datasets, at_hand(datasets, lambda part: shelf.load(part).fingerprint)
    if plan.missing_data:
        _note_missing_outliers(wanted, protocols, shelf, plan)
    protocols = at_hand(
        protocols, lambda part: "".join(d.fingerprint for d in shelf.named_by(part))
    )
    losses = distinct(losses)
    plan.baseline = baseline_label(request, registry, catalog, losses)
    inherited = inherited_keys()
    seeds = range(request.first_seed, request.first_seed + suite.seeds)
    for choices in itertools.product(datasets, backbones, losses, protocols):
        dataset, backbone, loss, protocol = choices
        name = RowName(
            dataset=dataset.label, backbone=backbone.label, loss=loss.label, protocol=protocol.label
        )
        usual = recipe = shelf.load(dataset.component).splits.dataset.recipe
        for update in (suite.recipe, *(choice.recipe for choice in choices), overrides):
            recipe = recipe.model_copy(update=update)
        plan.about[name] = {"epochs": recipe.epochs, "usual_epochs": usual.epochs}
        with _noting_what_is_missing(plan, dry_run):
            try:
                data = shelf.seen_by(dataset.component, protocol.component)
                parts = (data, backbone.component, loss.terms, protocol.component, recipe)
                stages, pretrained = planner.plan(*parts), planner.pretrained(backbone.component)
                other = shelf.other(dataset.component, protocol.component)
                row = Row(name, dataset.component, *parts, stages, pretrained, other)
                plan.rows[name] = [row.cell(seed) for seed in seeds]
                plan.about[name]["samples"] = row.samples
                if not request.first_seed:
                    plan.about[name]["command"] = command_of(row, suite.seeds, inherited, catalog)
            except Skip as skip:
                plan.rows[name], plan.skipped[name] = [], str(skip)
    return plan


def _note_missing_outliers(
    datasets: list[Choice], protocols: list[Choice], shelf: Shelf, plan: Plan
) -> None:
    """A protocol can't be asked for its second dataset while the first is missing."""
    for dataset, protocol in itertools.product(datasets, protocols):
        spec = getattr(dataset.component.plugin.cls, "outliers", None)
        asks = getattr(protocol.component.plugin.cls, "other_dataset", None)
        names_one = any(isinstance(it, Component) for it in protocol.component.values.values())
        if spec and asks is not Protocol.other_dataset and not names_one:
            with _noting_what_is_missing(plan, dry_run=True):
                shelf.find(spec, dataset.component, protocol.component)


@contextmanager
def _noting_what_is_missing(plan: Plan, dry_run: bool) -> Iterator[None]:
    try:
        yield
    except MissingData as error:
        if not dry_run:
            raise
        if str(error) not in plan.missing_data:
            plan.missing_data.append(str(error))
