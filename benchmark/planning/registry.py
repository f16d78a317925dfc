"""Reads `registry.toml`."""

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field

from benchmark.api.recipe import Recipe
from benchmark.errors import InputError, unknown
from benchmark.planning.specs import plain_name
from benchmark.planning.validation import validated
from benchmark.slurm.resources import Resources

AXES = ("datasets", "backbones", "losses", "protocols")
FILE_NAME = "registry.toml"

_OneOrMore = Annotated[
    list[Any], BeforeValidator(lambda given: given if isinstance(given, list) else [given])
]


class _EntryTable(BaseModel):
    spec: str
    label: str | None = Field(default=None, pattern=r"^[^\x00-\x1f\x7f]+$")
    recipe: dict[str, Any] = {}


class _SuiteTable(BaseModel):
    datasets: _OneOrMore
    backbones: _OneOrMore
    losses: _OneOrMore
    protocols: _OneOrMore
    seeds: int = Field(default=3, ge=1, strict=True)
    recipe: dict[str, Any] = {}
    slurm: dict[str, Any] = {}


class _File(BaseModel):
    default: str | None = None
    baseline: str | None = None
    plugins: list[str] = []
    trackers: list[str] = []
    slurm: dict[str, Any] = {}
    suites: dict[str, dict[str, Any]] = {}


@dataclass(frozen=True)
class Entry:
    """One item on an axis of a suite."""

    spec: str
    label: str | None = None
    recipe: Mapping[str, Any] = field(default_factory=dict)
    folder: Path = Path()
    """What the spec's paths are relative to."""


@dataclass(frozen=True)
class Suite:
    name: str
    axes: Mapping[str, tuple[Entry, ...]]
    seeds: int
    recipe: Mapping[str, Any]
    slurm: Mapping[str, Any]


@dataclass(frozen=True)
class Registry:
    default: str
    baseline: str
    plugins: tuple[Path, ...]
    suites: Mapping[str, Suite]
    trackers: Sequence[str] = ()
    slurm: Mapping[str, Any] = field(default_factory=dict)

    def suite(self, name: str | None) -> Suite:
        name = name or self.default
        alike = [suite for suite in self.suites if plain_name(suite) == plain_name(name)]
        if not alike:
            raise unknown("suite", name, self.suites)
        return self.suites[name if name in alike else alike[-1]]


def built_in_registry() -> Registry:
    package = Path(__file__).parents[1]
    # A wheel has it in the package; a checkout has it at the top.
    built_in = next(file for top in (package, package.parent) if (file := top / FILE_NAME).exists())
    return _read(built_in, Registry("", "", (), {}))


def load_registry(path: Path | None) -> Registry:
    """`path`, else the one in the working folder. Its suites are added to the built-in ones."""
    defaults = built_in_registry()
    if path is None and not Path(FILE_NAME).is_file():
        return defaults
    return _read(path or Path(FILE_NAME), defaults)


def checked_recipe(overrides: Mapping[str, Any]) -> dict[str, Any]:
    """The overrides, each coerced to its key's type. TOML has no null, so it says "none"."""
    values = {key: None if value == "none" else value for key, value in overrides.items()}
    return validated(Recipe, values, "recipe key").model_dump(exclude_unset=True)


@contextmanager
def _within(place: object) -> Iterator[None]:
    try:
        yield
    except (InputError, OSError, UnicodeError, tomllib.TOMLDecodeError) as error:
        raise InputError(f"{place}: {getattr(error, 'strerror', None) or error}") from None


def _read(path: Path, inherited: Registry) -> Registry:
    with _within(path):
        file = validated(_File, tomllib.loads(path.read_text("utf-8-sig")), "registry key")
        suites = {name: _suite(name, table, path.parent) for name, table in file.suites.items()}
        plugins = tuple(path.parent / Path(name).expanduser() for name in file.plugins)
        default = inherited.default if file.default is None else file.default
        baseline = inherited.baseline if file.baseline is None else file.baseline
        registry = Registry(
            default,
            baseline,
            plugins,
            {**inherited.suites, **suites},
            file.trackers,
            _resources(file.slurm),
        )
        registry.suite(default)
    return registry


def _suite(name: str, values: Mapping[str, Any], folder: Path) -> Suite:
    with _within(f"suite {name}"):
        table = validated(_SuiteTable, values, "suite key")
        axes = {axis: tuple(_entry(item, folder) for item in getattr(table, axis)) for axis in AXES}
        if empty := [axis for axis, entries in axes.items() if not entries]:
            raise InputError(f"{empty[0]} is empty")
        return Suite(name, axes, table.seeds, checked_recipe(table.recipe), _resources(table.slurm))


def _resources(values: Mapping[str, Any]) -> dict[str, Any]:
    return validated(Resources, values, "slurm key").model_dump(exclude_unset=True)


def _entry(item: Any, folder: Path) -> Entry:
    table = validated(_EntryTable, item if isinstance(item, dict) else {"spec": item}, "entry key")
    return Entry(table.spec, table.label, checked_recipe(table.recipe), folder)
