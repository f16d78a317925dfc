"""One plugin, and how it is taken from a module's hooks or from a bare class."""

import difflib
import inspect
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import pluggy

from benchmark.api import hooks
from benchmark.api.backbone import Backbone
from benchmark.api.dataset import Dataset
from benchmark.api.loss import Objective, Regularizer
from benchmark.api.protocol import Protocol
from benchmark.api.tracker import Tracker
from benchmark.errors import InputError, unknown
from benchmark.planning.specs import plain_name

GIVEN_PACKAGE = "main"


@dataclass(frozen=True)
class Kind:
    name: str
    axis: str
    bases: tuple[type, ...]


KINDS = {
    kind.axis: kind
    for kind in (
        Kind("dataset", "datasets", (Dataset,)),
        Kind("backbone", "backbones", (Backbone,)),
        Kind("loss", "losses", (Objective, Regularizer)),
        Kind("protocol", "protocols", (Protocol,)),
        Kind("tracker", "trackers", (Tracker,)),
    )
}
HOOKS = {f"bench_{axis}": kind for axis, kind in KINDS.items()}


class BadHook(InputError):
    """A module's hook is misspelled, unmarked or absent."""


@dataclass(frozen=True)
class Plugin:
    kind: Kind
    name: str
    cls: type
    package: str
    """Its distribution's name, or its file's."""
    version: str | None
    """Its distribution's; a file has none."""
    provider: str | None
    """The module that holds its hook; a class given in Python has none."""
    aliases: tuple[str, ...] = ()

    @cached_property
    def spellings(self) -> set[str]:
        """The plain names that find it."""
        names = (self.name, *self.aliases)
        return {plain_name(text) for name in names for text in (name, f"{self.package}.{name}")}

    @property
    def full_name(self) -> str:
        return f"{self.package}.{self.name}"

    @property
    def origin(self) -> str:
        if self.provider is None:
            return f"class {self.cls.__name__}"
        return f"{self.package}.py" if self.version is None else f"{self.package} {self.version}"

    @property
    def help(self) -> str:
        return inspect.cleandoc(self.cls.__doc__ or "")


def offered_by(holder: object, provider: str, package: str, version: str | None) -> list[Plugin]:
    # A manager for each holder keeps one plugin's fault from taking down the others.
    manager = pluggy.PluginManager(hooks.PROJECT)
    manager.add_hookspecs(hooks)
    manager.register(holder)
    marked = {hook.name: hook for hook in manager.get_hookcallers(holder) or ()}
    for name in {*marked, *dir(holder)}:
        if name in marked and name not in HOOKS:
            raise BadHook(unknown("hook", name, HOOKS))
        unmarked = name not in marked and difflib.get_close_matches(name, HOOKS, 1, 0.85)
        if unmarked and callable(getattr(holder, name)):
            renamed = "" if name in HOOKS else f" and named {unmarked[0]}"
            raise BadHook(f"{name}() must be marked @hookimpl{renamed}")
    if not marked:
        raise BadHook(
            "it offers no plugin. It needs a function such as bench_losses(), "
            "marked @hookimpl, that returns {name: class}"
        )
    return [
        Plugin(HOOKS[name], first, cls, package, version, provider, tuple(aliases))
        for name, hook in marked.items()
        for cls, (first, *aliases) in _names_by_class(HOOKS[name], hook())
    ]


def of_class(cls: object, taken: set[str]) -> Plugin:
    """It is named as in a spec: MyLoss is my_loss. A namesake gets a number."""
    kinds = [k for k in KINDS.values() if isinstance(cls, type) and issubclass(cls, k.bases)]
    if not isinstance(cls, type) or not kinds:
        bases = ", ".join(base.__name__ for kind in KINDS.values() for base in kind.bases)
        got = cls.__name__ if isinstance(cls, type) else f"an instance of {type(cls).__name__}"
        raise InputError(f"give a spec, or a class that derives from one of {bases}; not {got}")
    stem = re.sub(r"(?<=[a-z\d])(?=[A-Z])", "_", cls.__name__).lower()
    names = (stem, *(f"{stem}_{number + 2}" for number in range(len(taken))))
    name = next(name for name in names if name not in taken)
    _check(kinds[0], name, cls)
    return Plugin(kinds[0], name, cls, GIVEN_PACKAGE, None, None)


def _names_by_class(kind: Kind, offers: list[object]) -> Iterator[tuple[type, list[str]]]:
    for offer in offers or [None]:
        if not isinstance(offer, dict):
            raise BadHook(f"bench_{kind.axis}() must return a dict of classes by name")
        names = defaultdict(list)
        for name, cls in offer.items():
            _check(kind, name, cls)
            names[cls].append(name)
        yield from names.items()


def _check(kind: Kind, name: object, cls: object) -> None:
    if not isinstance(name, str) or not re.fullmatch(r"(?!\d+$)\w+(-\w+)*", name):
        raise InputError(f"{name!r} can't name a {kind.name}: use letters, digits, '_' and '-'")
    if not isinstance(cls, type) or not issubclass(cls, kind.bases):
        bases = " or ".join(base.__name__ for base in kind.bases)
        raise InputError(f"the {kind.name} {name!r} must be a subclass of {bases}")
    if missing := sorted(getattr(cls, "__abstractmethods__", ())):
        raise InputError(f"the {kind.name} {name!r} must define {', '.join(missing)}")
