"""A plugin's options: its constructor's typed keyword arguments, and those the core adds."""

import inspect
import typing
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from pydantic import ConfigDict, NonNegativeFloat, PositiveInt, TypeAdapter, ValidationError

from benchmark.api.protocol import DatasetSpec
from benchmark.errors import InputError
from benchmark.planning.plugin import Plugin
from benchmark.planning.specs import Term, format_value
from benchmark.planning.validation import bad_value

REQUIRED: Any = inspect.Parameter.empty
_COERCION = ConfigDict(
    allow_inf_nan=False, coerce_numbers_to_str=True, arbitrary_types_allowed=True
)


@dataclass(frozen=True)
class Option:
    name: str
    annotation: Any
    default: Any

    def coerce(self, value: Any, folder: Path) -> Any:
        """`value` as the option's type, with its paths made absolute from `folder`."""
        if isinstance(value, Term):
            raise InputError(f"{self.name} takes a plain value, not {format_value(value)}")
        try:
            coerced = self._adapter.validate_python(value)
        except ValidationError as error:
            if isinstance(value, tuple) or not error.errors()[0]["type"].endswith(_SEQUENCE_ERRORS):
                raise bad_value(self.name, value, error) from None
            return self.coerce((value,), folder)
        if self.annotation is Any and isinstance(coerced, str):
            coerced = {"true": True, "false": False}.get(coerced.lower(), coerced)
        takes_paths = Path in typing.get_args(self.annotation)
        if takes_paths and isinstance(coerced, str) and (folder / coerced).exists():
            coerced = Path(coerced)  # `str | Path` must be keyed by content too.
        return self._located(coerced, folder)

    @property
    def names_a_dataset(self) -> bool:
        return DatasetSpec in (self.annotation, *typing.get_args(self.annotation))

    @cached_property
    def coerced_default(self) -> Any:
        with suppress(ValidationError):
            return self._adapter.validate_python(self.default)
        return self.default

    @cached_property
    def _adapter(self) -> TypeAdapter[Any]:
        return TypeAdapter(self.annotation, config=_COERCION)

    def _located(self, value: Any, folder: Path) -> Any:
        if type(value) in (tuple, list, set, frozenset):
            return type(value)(self._located(item, folder) for item in value)
        if not isinstance(value, Path):
            return value
        path = folder / value.expanduser()
        if not path.exists():
            raise InputError(f"{self.name}: there is no file or folder {path}")
        return path.resolve()


_SEQUENCE_ERRORS = ("tuple_type", "set_type", "list_type", "sequence_str", "is_instance_of")

CORE_OPTIONS = {
    "datasets": (
        Option("root", Path | None, None),
        Option("per_class", PositiveInt | None, None),
        Option("museum_backdrop", Path | None, None),
        Option("market_backdrop", Path | None, None),
    ),
    "losses": (Option("weight", NonNegativeFloat, 1.0),),
}


def own_options(plugin: Plugin) -> list[Option]:
    constructor = plugin.cls.__init__  # type: ignore[misc]
    parameters = list(inspect.signature(constructor).parameters.values())[1:]
    if plugin.kind.axis == "losses":
        if not parameters or (parameters[0].name != "task" and parameters[0].default != REQUIRED):
            raise InputError(f"the constructor of the loss {plugin.name} must take `task` first")
        parameters = parameters[1:]
    return [
        Option(parameter.name, _annotation(constructor, parameter), parameter.default)
        for parameter in parameters
        if parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
    ]


def options_of(plugin: Plugin) -> dict[str, Option]:
    options = {option.name: option for option in own_options(plugin)}
    for option in CORE_OPTIONS.get(plugin.kind.axis, ()):
        if option.name in options:
            raise InputError(
                f"every {plugin.kind.name} gets {option.name}= from latentbench, "
                f"so {plugin.name} must give its own option another name"
            )
        options[option.name] = option
    if plugin.kind.axis == "datasets" and getattr(plugin.cls, "needs_root", False):
        options["root"] = Option("root", Path, REQUIRED)
    return options


def _annotation(constructor: Any, parameter: inspect.Parameter) -> Any:
    if parameter.annotation is REQUIRED:
        plain = type(parameter.default) in (bool, float, str) or isinstance(parameter.default, Path)
        return type(parameter.default) if plain else Any
    # One at a time, since `task`'s annotation may be importable only for a type checker.
    holder = SimpleNamespace(__annotations__={"it": parameter.annotation})
    scope = getattr(inspect.unwrap(constructor), "__globals__", {})
    try:
        return typing.get_type_hints(holder, scope, include_extras=True)["it"]
    except NameError as error:
        raise InputError(f"can't read the type of the option {parameter.name}: {error}") from None
