"""Plugins and suites described for `bench list` and `bench show`."""

import textwrap
import typing
from collections.abc import Mapping
from types import NoneType, UnionType
from typing import Annotated, Any, Literal

from tabulate import tabulate

from benchmark.api.loss import Objective
from benchmark.planning.catalog import Catalog
from benchmark.planning.components import as_json
from benchmark.planning.options import REQUIRED, options_of
from benchmark.planning.plugin import KINDS, Plugin
from benchmark.planning.registry import Registry, Suite
from benchmark.planning.specs import format_settings, format_value, plain_name


def list_plugins(catalog: Catalog, axis: str, width: int) -> str:
    rows = [
        [catalog.shortest_name(plugin), plugin.origin, plugin.help.partition("\n")[0]]
        for plugin in catalog.of_kind(axis)
    ]
    return _listing(axis, rows, width)


def list_suites(registry: Registry, width: int) -> str:
    rows = [
        [
            f"{name} (default)" if suite is registry.suite(None) else name,
            " × ".join(", ".join(entry.spec for entry in axis) for axis in suite.axes.values()),
        ]
        for name, suite in registry.suites.items()
    ]
    return _listing("suites", rows, width)


def show(name: str, catalog: Catalog, registry: Registry) -> str:
    """Everything that goes by `name`."""
    sections = [_plugin(plugin) for axis in KINDS for plugin in catalog.matches(axis, name)]
    sections += [
        _suite(s) for s in registry.suites.values() if plain_name(s.name) == plain_name(name)
    ]
    if not sections:
        raise catalog.unknown(
            "name", name, {*map(catalog.shortest_name, catalog.plugins), *registry.suites}
        )
    return "\n\n".join(sections)


def _listing(title: str, rows: list[list[str]], width: int) -> str:
    taken = sum(2 + max(map(len, column)) for column in list(zip(*rows, strict=True))[:-1])
    wrapped = [[*row[:-1], textwrap.fill(row[-1], max(30, width - 2 - taken))] for row in rows]
    return f"{title}\n{_indented(wrapped)}"


def _indented(rows: list[list[str]]) -> str:
    return textwrap.indent(tabulate(rows, tablefmt="plain", disable_numparse=bool(rows)), "  ")


def _plugin(plugin: Plugin) -> str:
    kind = plugin.kind.name
    if kind == "loss":
        kind += ", objective" if issubclass(plugin.cls, Objective) else ", regularizer"
    parts = [f"{plugin.name} ({kind}) from {plugin.origin}", plugin.help]
    if plugin.aliases:
        parts.append(f"Also named: {', '.join(plugin.aliases)}")
    options = [
        [option.name, _type_name(option.annotation), _default(option.default)]
        for option in options_of(plugin).values()
    ]
    if options:
        parts.append(f"Options:\n{_indented(options)}")
    if recipe := getattr(plugin.cls, "recipe", None):
        parts.append(_recipe(dict(recipe)))
    if metrics := getattr(plugin.cls, "metrics", None):
        names = ", ".join(metric.name for metric in metrics)
        parts.append(textwrap.fill(f"Metrics (the first ranks): {names}", 100))
    return "\n\n".join(filter(None, parts))


def _suite(suite: Suite) -> str:
    rows = [[axis, ", ".join(e.spec for e in entries)] for axis, entries in suite.axes.items()]
    grid = _indented([*rows, ["seeds", str(suite.seeds)]])
    return "\n\n".join(filter(None, [f"{suite.name} (suite)", grid, _recipe(suite.recipe)]))


def _recipe(settings: Mapping[str, Any]) -> str:
    return textwrap.fill(f"Recipe: {format_settings(settings)}", 100) if settings else ""


def _default(value: Any) -> str:
    if value is REQUIRED:
        return "required"
    return f"default {format_value(as_json(value, by_content=False))}"


def _type_name(annotation: Any) -> str:
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is Annotated:
        return _type_name(arguments[0])
    if origin is Literal:
        return " | ".join(map(format_value, arguments))
    if origin in (typing.Union, UnionType):
        return " | ".join(_type_name(choice) for choice in arguments if choice is not NoneType)
    if origin in (tuple, list, set, frozenset) and arguments:
        return f"({_type_name(arguments[0])}, …)"
    return str(getattr(annotation, "__name__", annotation))
