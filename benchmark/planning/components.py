"""A plugin with its options settled: what a spec resolves to."""

import copy
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from pathlib import Path
from typing import Any

from benchmark.api.loss import Loss, Objective, Task
from benchmark.errors import InputError, unknown
from benchmark.planning import specs
from benchmark.planning.catalog import Catalog
from benchmark.planning.options import CORE_OPTIONS, REQUIRED, Option, options_of
from benchmark.planning.plugin import KINDS, Plugin
from benchmark.store.keys import content_digest, digest


@dataclass(frozen=True, eq=False)
class Component:
    plugin: Plugin
    values: dict[str, Any]
    """Every option, as the plugin or the core gets it."""
    config: dict[str, Any]
    """The name and every option as JSON, with files known by their content and no location."""
    asked: dict[str, Any]
    """`config` without the options that are at their default."""
    spec: str
    """The shortest spec that gives it."""
    code: str
    given: frozenset[str] = frozenset()
    """The options that its spec sets, even to their defaults."""

    def written(self, place: Callable[[Path], str], changes: Mapping[str, Any] = {}) -> str:
        """A spec that gives it again, with each file as `place` writes it."""
        return specs.format_value(self._term(place, changes))

    def _term(self, place: Callable[[Path], str], changes: Mapping[str, Any] = {}) -> specs.Term:
        def plain(value: Any) -> Any:
            if isinstance(value, Component):
                return value._term(place)
            if isinstance(value, tuple | list):
                return list(map(plain, value))
            return place(value) if isinstance(value, Path) else as_json(value)

        given = {name: plain(value) for name, value in self.values.items() if name in self.given}
        return specs.Term(self.spec.partition("(")[0], given | dict(changes))

    @cached_property
    def identity(self) -> str:
        return digest([self.config, self.code])

    def build(self, *leading: Any) -> Any:
        core = [option.name for option in CORE_OPTIONS.get(self.plugin.kind.axis, ())]
        own = {
            name: value.spec if isinstance(value, Component) else value
            for name, value in self.values.items()
            if name not in core
        }
        built = self.plugin.cls(*leading, **copy.deepcopy(own))
        if _config(self.plugin, self.values) != self.config:
            raise InputError(f"a file that {self.spec} reads has changed since the run began")
        return built

    def build_term(self, task: Task) -> tuple[str, float, Loss]:
        return self.plugin.name, self.values["weight"], self.build(task)


def resolve(
    catalog: Catalog, axis: str, text: str, folder: Path, baseline: str
) -> list[tuple[str, tuple[Component, ...]]]:
    """What `text` stands for: each variant's shortest spec and its terms.

    Only a loss has several terms. Its objective comes first, then the rest in a fixed order.
    """
    if text.strip() == "*":
        free = [plugin for plugin in catalog.of_kind(axis) if not needs_arguments(plugin)]
        variants = [specs.parse(catalog.shortest_name(plugin))[0] for plugin in free]
    else:
        variants = specs.parse(text)
    # The variants of a sum share their terms, which are then built and checked once.
    distinct = {id(term): term for terms in variants for term in terms}
    settled = {at: component_of(catalog, axis, term, folder) for at, term in distinct.items()}
    resolved = [[settled[id(term)] for term in terms] for terms in variants]
    if axis == "losses":
        default = _baseline(catalog, baseline)
        return [_whole_loss(terms, default) for terms in resolved]
    if any(len(terms) > 1 for terms in resolved):
        raise InputError(f"{text!r}: only losses add up. Give each {KINDS[axis].name} on its own")
    return [(only.spec, (only,)) for (only,) in resolved]


def spec_of(item: str | type, axis: str, catalog: Catalog) -> str:
    """A class must be in the catalog."""
    if isinstance(item, str):
        return item
    (plugin,) = catalog.offered_by(item)
    if plugin.kind.axis != axis:
        raise InputError(
            f"{item.__name__} is a {plugin.kind.name}, so it can't be among the {axis}"
        )
    return catalog.shortest_name(plugin)


def needs_arguments(plugin: Plugin) -> bool:
    return any(option.default is REQUIRED for option in options_of(plugin).values())


def _baseline(catalog: Catalog, text: str) -> Component:
    terms = [term for variant in specs.parse(text) for term in variant]
    first = component_of(catalog, "losses", terms[0], Path())
    if len(terms) > 1 or not issubclass(first.plugin.cls, Objective):
        raise InputError(f"the baseline must be one objective, not {text!r}")
    return first


def _whole_loss(terms: list[Component], baseline: Component) -> tuple[str, tuple[Component, ...]]:
    objectives = [term for term in terms if issubclass(term.plugin.cls, Objective)]
    others = sorted((term for term in terms if term not in objectives), key=_order)
    if len(objectives) > 1:
        names = " and ".join(term.spec for term in objectives)
        raise InputError(f"a loss has one objective, but {names} both train the classifier")
    if len({term.identity for term in others}) < len(others):
        raise InputError(f"{'+'.join(term.spec for term in terms)} has the same term twice")
    objective = objectives[0] if objectives else baseline
    implied = others and objective.identity == baseline.identity
    shown = others if implied else [objective, *others]
    return "+".join(term.spec for term in shown), (objective, *others)


def _order(term: Component) -> tuple[str, str]:
    return term.plugin.name, term.identity


def component_of(catalog: Catalog, axis: str, term: specs.Term, folder: Path) -> Component:
    plugin = catalog.find(axis, term.name)
    options = catalog.options_of(plugin)
    try:
        for name in term.arguments:
            if name not in options:
                raise unknown("option", name, options)
        values = {name: _value(option, term, folder, catalog) for name, option in options.items()}
    except InputError as error:
        raise InputError(f"{plugin.kind.name} {plugin.name}: {error}") from None
    config = _config(plugin, values)
    chosen = {
        name: value
        for name, value in _identifying(plugin, values).items()
        if name in term.arguments and value != options[name].coerced_default
    }
    asked = {
        "name": plugin.name if plugin.version is None else plugin.full_name,
        "options": {name: config["options"][name] for name in chosen},
    }
    shown = {name: as_json(value, by_content=False) for name, value in chosen.items()}
    spec = specs.format_term(catalog.shortest_name(plugin), shown)
    return Component(
        plugin, values, config, asked, spec, catalog.code_digest(plugin), frozenset(term.arguments)
    )


def _value(option: Option, term: specs.Term, folder: Path, catalog: Catalog) -> Any:
    if option.names_a_dataset and (given := term.arguments.get(option.name)) is not None:
        text = specs.format_value(given) if not isinstance(given, str) else given
        named = [(given,)] if isinstance(given, specs.Term) else specs.parse(text)
        if [len(terms) for terms in named] != [1]:
            raise InputError(f"{option.name} must name one dataset, not {text}")
        return component_of(catalog, "datasets", named[0][0], folder)
    if option.name in term.arguments:
        return option.coerce(term.arguments[option.name], folder)
    if option.default is REQUIRED:
        raise InputError(
            f"the option {option.name} is required, as in {term.name}({option.name}=…)"
        )
    default = option.coerced_default
    return option.coerce(default, Path()) if isinstance(default, Path) else default


def _identifying(plugin: Plugin, values: dict[str, Any]) -> dict[str, Any]:
    """A dataset is known by its fingerprint, so its `root` is left out."""
    is_dataset = plugin.kind.axis == "datasets"
    return {name: value for name, value in values.items() if not (is_dataset and name == "root")}


def _config(plugin: Plugin, values: dict[str, Any]) -> dict[str, Any]:
    options = {name: as_json(value) for name, value in _identifying(plugin, values).items()}
    return {"name": plugin.name, "options": options}


def as_json(value: Any, by_content: bool = True) -> Any:
    if isinstance(value, Path):
        return f"sha256:{content_digest(value)}" if by_content else value.name
    if isinstance(value, Component):
        return value.config if by_content else specs.parse(value.spec)[0][0]
    if isinstance(value, Enum):
        return as_json(value.value, by_content)
    if isinstance(value, tuple | list | set | frozenset):
        items = [as_json(item, by_content) for item in value]
        return sorted(items, key=repr) if isinstance(value, set | frozenset) else items
    if value is None or isinstance(value, bool | int | float | str):
        return value
    # No spec can spell any other value, so it is a default, which the code's hash covers.
    return f"<{type(value).__name__}>"
