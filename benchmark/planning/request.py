"""What the user asked for, laid over the registry."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from benchmark.errors import InputError, unknown
from benchmark.planning.axes import Choice, choices_of
from benchmark.planning.catalog import Catalog, Extra, Failure
from benchmark.planning.components import Component, needs_arguments, resolve, spec_of
from benchmark.planning.plugin import Plugin
from benchmark.planning.registry import AXES, Entry, Registry, Suite
from benchmark.planning.stages import blaming


@dataclass(frozen=True)
class Request:
    """What the user asked for. Anything left out comes from the suite."""

    suite: str | None = None
    axes: Mapping[str, Sequence[str | type | Entry]] = field(default_factory=dict)
    seeds: int | None = None
    recipe: Mapping[str, Any] = field(default_factory=dict)
    name: str | None = None
    registry: Path | None = None
    plugins: Sequence[Extra] = ()
    data_dir: Path | None = None
    trackers: Sequence[str | type] = ()
    validation: bool = False
    baseline: str | None = None
    """The label of the loss that tables compare with."""
    first_seed: int = 0


def suite_of(request: Request, registry: Registry, catalog: Catalog) -> Suite:
    suite = registry.suite(request.suite)
    given = {
        axis: tuple(
            it if isinstance(it, Entry) else Entry(spec_of(it, axis, catalog)) for it in items
        )
        for axis, items in request.axes.items()
        if items
    }
    axes = dict(given)
    for plugin in _unused(request, {**suite.axes, **given}, registry.baseline, catalog):
        if (axis := plugin.kind.axis) in AXES and axis not in given:
            axes[axis] = (*axes.get(axis, suite.axes[axis]), Entry(catalog.shortest_name(plugin)))
    if request.seeds is not None and request.seeds < 1:
        raise InputError(f"seeds must be 1 or more, not {request.seeds}")
    return replace(
        suite,
        name=request.name or ("adhoc" if axes else suite.name) + "-validation" * request.validation,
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


def baseline_label(
    request: Request, registry: Registry, catalog: Catalog, losses: list[Choice]
) -> str | None:
    labels = [choice.label for choice in losses]
    if request.baseline and request.baseline not in labels:
        raise unknown("baseline", request.baseline, labels)
    ((spec, (term,)),) = resolve(catalog, "losses", registry.baseline, Path(), registry.baseline)
    alike = (it.label for it in losses if [own.identity for own in it.terms] == [term.identity])
    return request.baseline or (spec if spec in labels else next(alike, None))


def trackers_of(request: Request, registry: Registry, catalog: Catalog) -> list[Component]:
    trackers = []
    for item in request.trackers or registry.trackers:
        spec = spec_of(item, "trackers", catalog)
        for _, (tracker,) in resolve(catalog, "trackers", spec, Path(), ""):
            with blaming(tracker, catalog):
                tracker.build()
            trackers.append(tracker)
    return trackers
