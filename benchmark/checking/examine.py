"""From what the user names to a report for each plugin."""

import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import torch

from benchmark.checking.backbones import BackboneChecks
from benchmark.checking.datasets import DatasetChecks
from benchmark.checking.ground import Ground
from benchmark.checking.losses import LossChecks
from benchmark.checking.protocols import ProtocolChecks
from benchmark.checking.report import Inspector, Report
from benchmark.checking.spelling import check_spelling
from benchmark.errors import InputError, MissingData
from benchmark.planning import specs
from benchmark.planning.catalog import Catalog, Extra, Failure
from benchmark.planning.components import Component, component_of, needs_arguments, resolve, spec_of
from benchmark.planning.plugin import KINDS, BadHook, Plugin
from benchmark.planning.registry import built_in_registry, checked_recipe, load_registry
from benchmark.planning.specs import plain_name
from benchmark.training.seeding import RandomStream

OWN_PACKAGE = "latentbench"


@dataclass(frozen=True)
class Examination:
    subjects: Sequence[str | Extra]
    """Specs, plugin files and classes. With none, all plugins that are not built in."""
    plugins: Sequence[Extra] = ()
    dataset: str | type | None = None
    backbone: str | type | None = None
    recipe: Mapping[str, Any] = field(default_factory=dict)
    registry: Path | None = None
    data_dir: Path | None = None


def examine(asked: Examination) -> Iterator[Report]:
    subjects = [_as_file(subject) for subject in asked.subjects]
    here = [] if subjects or asked.plugins else _plugin_files_here()
    given = [x for x in (*subjects, asked.dataset, asked.backbone) if x and not isinstance(x, str)]
    catalog = Catalog(
        [*load_registry(asked.registry).plugins, *asked.plugins, *here, *given], quiet=True
    )
    found = [item for subject in subjects for item in _meant(subject, catalog)]
    if not subjects:
        found = list(_meant(None, catalog))
    if not found:
        raise InputError("name a plugin, or its file. `bench new loss NAME` writes one")

    defaults, threads = built_in_registry(), torch.get_num_threads()

    def first(axis: str, choice: str | type | None) -> tuple[Component, ...]:
        spec = spec_of(choice or defaults.suite(None).axes[axis][0].spec, axis, catalog)
        return resolve(catalog, axis, spec, Path(), defaults.baseline)[0][1]

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        parts = (*first("datasets", asked.dataset), *first("backbones", asked.backbone))
        settings = (checked_recipe(asked.recipe), asked.data_dir, Path(scratch))
        ground = Ground(catalog, parts[0], parts[1], first("losses", defaults.baseline), *settings)
        for item in found:
            torch.set_num_threads(1)
            try:
                with RandomStream("check"):
                    report = item if isinstance(item, Report) else _report(item, ground)
            finally:
                torch.set_num_threads(threads)
            yield report


def _report(component: Component, ground: Ground) -> Report:
    plugin = component.plugin
    report = Report(f"{plugin.kind.name} {component.spec} ({plugin.origin})")
    inspector = Inspector(report, ground.catalog.describe)
    check_spelling(plugin, report)
    try:
        match plugin.kind.name:
            case "loss":
                LossChecks(component, ground, inspector).run()
            case "dataset":
                DatasetChecks(replace(ground, dataset=component), inspector).run()
            case "backbone":
                BackboneChecks(replace(ground, backbone=component), inspector).run()
            case "protocol":
                ProtocolChecks(component, ground, inspector).run()
    except MissingData as error:
        report.add("not-checked", str(error), "Get the files, and check again.")
    return report


def _plugin_files_here() -> list[Path]:
    hook = re.compile(rb"^@(\w+\.)?hookimpl\s+def bench_", re.MULTILINE)
    return [f for f in sorted(Path().glob("*.py")) if f.is_file() and hook.search(f.read_bytes())]


def _as_file(subject: str | Extra) -> str | Extra:
    return Path(subject) if isinstance(subject, str) and subject.endswith(".py") else subject


def _meant(subject: str | Extra | None, catalog: Catalog) -> Iterator[Component | Report]:
    offered: Sequence[Plugin | Failure]
    if subject is None:
        offered = [*(p for p in catalog.plugins if p.package != OWN_PACKAGE), *catalog.failures]
    elif not isinstance(subject, str):
        found = catalog.of_extra[subject]
        offered = [found] if isinstance(found, Failure) else found
    elif subject == "*":
        offered = [*(p for p in catalog.plugins if not needs_arguments(p)), *catalog.failures]
    else:
        for term in (term for variant in specs.parse(subject) for term in variant):
            yield from _named(term, catalog)
        return
    for item in offered:
        yield _unloadable(item) if isinstance(item, Failure) else _with_defaults(item, catalog)


def _named(term: specs.Term, catalog: Catalog) -> Iterator[Component | Report]:
    """A name that nothing offers may be that of a file here, as `bench new` writes it."""
    file = Path(f"{term.name.replace('-', '_')}.py")
    if file in _plugin_files_here() or (
        file.is_file() and not any(catalog.matches(axis, term.name) for axis in KINDS)
    ):
        catalog.add_file(file)
    axes = [axis for axis in KINDS if catalog.matches(axis, term.name)]
    broken = [f for f in catalog.failures if plain_name(term.name) in plain_name(f.source)]
    if not axes and not broken:
        raise catalog.unknown("plugin", term.name, map(catalog.shortest_name, catalog.plugins))
    yield from map(_unloadable, [] if axes else broken)
    yield from (component_of(catalog, axis, term, Path()) for axis in axes)


def _with_defaults(plugin: Plugin, catalog: Catalog) -> Component | Report:
    term = specs.Term(catalog.shortest_name(plugin), {})
    try:
        return component_of(catalog, plugin.kind.axis, term, Path())
    except InputError as error:
        report = Report(f"{plugin.kind.name} {term.name} ({plugin.origin})")
        fix = f"Mend its constructor, or give its options: bench check '{term.name}(option=…)'."
        report.add("not-checked", str(error), fix)
        return report


def _unloadable(failure: Failure) -> Report:
    report = Report(failure.source)
    if isinstance(failure.error, BadHook):
        fix = "Offer plugins from @hookimpl functions: bench_losses, bench_datasets, "
        report.add("misspelled-hook", failure.cause, f"{fix}bench_backbones and bench_protocols.")
    else:
        report.add("import", failure.cause, "Mend that. `python FILE` shows the whole traceback.")
    return report
