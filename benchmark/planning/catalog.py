"""Finds the plugins: installed ones by entry point, local ones by file."""

import inspect
import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib import import_module
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path

import pluggy

from benchmark.api import hooks
from benchmark.api.backbone import Backbone
from benchmark.api.dataset import Dataset
from benchmark.api.loss import Objective, Regularizer
from benchmark.api.protocol import Protocol
from benchmark.errors import InputError, describe, unknown
from benchmark.planning.snapshot import Snapshot
from benchmark.planning.sources import Sources
from benchmark.planning.specs import plain_name

log = logging.getLogger(__name__)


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
    )
}


@dataclass(frozen=True)
class Plugin:
    kind: Kind
    name: str
    cls: type
    package: str
    """Its distribution's name, or its file's."""
    version: str | None
    """Its distribution's; a file has none."""
    provider: str
    """The module that holds its hook."""
    aliases: tuple[str, ...] = ()

    @property
    def full_name(self) -> str:
        return f"{self.package}.{self.name}"

    @property
    def origin(self) -> str:
        return f"{self.package}.py" if self.version is None else f"{self.package} {self.version}"

    @property
    def help(self) -> str:
        return inspect.cleandoc(self.cls.__doc__ or "")


class Catalog:
    def __init__(self, files: Iterable[Path] = ()) -> None:
        self.plugins: list[Plugin] = []
        self.sources = Sources()
        self._digests: dict[Plugin, str] = {}
        Snapshot(self.sources.local).install()
        for entry in sorted(entry_points(group=hooks.PROJECT), key=lambda entry: entry.value):
            try:
                self._add_installed(entry)
            except Exception as error:
                log.warning("The plugin %s failed to load: %s", entry.value, describe(error, []))
        for path in dict.fromkeys(file.resolve() for file in files):
            self._add_file(path)

    def of_kind(self, axis: str) -> list[Plugin]:
        found = (plugin for plugin in self.plugins if plugin.kind.axis == axis)
        return sorted(found, key=lambda plugin: plugin.name)

    def matches(self, axis: str, name: str) -> list[Plugin]:
        return [
            plugin
            for plugin in self.of_kind(axis)
            if any(
                plain_name(name) in (plain_name(own), plain_name(f"{plugin.package}.{own}"))
                for own in (plugin.name, *plugin.aliases)
            )
        ]

    def find(self, axis: str, name: str) -> Plugin:
        kind, found = KINDS[axis].name, self.matches(axis, name)
        if not found:
            raise unknown(kind, name, map(self.shortest_name, self.of_kind(axis)))
        if len(found) > 1:
            choices = " or ".join(f"{plugin.full_name} ({plugin.origin})" for plugin in found)
            raise InputError(f"several plugins offer the {kind} {name!r}. Write {choices}")
        return found[0]

    def shortest_name(self, plugin: Plugin) -> str:
        unique = len(self.matches(plugin.kind.axis, plugin.name)) == 1
        return plugin.name if unique else plugin.full_name

    def code_digest(self, plugin: Plugin) -> str:
        if plugin not in self._digests:
            self._digests[plugin] = self.sources.code_digest(plugin.cls, plugin.provider)
        return self._digests[plugin]

    def describe(self, error: BaseException) -> str:
        """An exception in one line, with its place in the plugins' code."""
        return describe(error, (source.path for source in self.sources.read.values()))

    def _add_installed(self, entry: EntryPoint) -> None:
        holder = entry.load()
        package, version = (entry.dist.name, entry.dist.version) if entry.dist else (entry.name, "")
        self.sources.add_package(entry.module)
        self.plugins += list(_offered(holder, entry.module, package, version))

    def _add_file(self, path: Path) -> None:
        if not path.is_file():
            raise InputError(f"there is no plugin file {path}")
        try:
            module = self.sources.add_file(path)
            package = re.sub(r"[^\w-]", "_", path.stem)
            offered = list(_offered(import_module(module), module, package, None))
        except Exception as error:
            cause = error if isinstance(error, InputError) else self.describe(error)
            raise InputError(f"can't load the plugin {path}: {cause}") from None
        if not offered:
            raise InputError(
                f"{path} offers no plugin. It needs a function such as bench_losses(), "
                "marked @hookimpl, that returns {name: class}"
            )
        self.plugins += offered


def _offered(holder: object, provider: str, package: str, version: str | None) -> Iterator[Plugin]:
    # A manager for each holder keeps one plugin's fault from taking down the others.
    manager = pluggy.PluginManager(hooks.PROJECT)
    manager.add_hookspecs(hooks)
    manager.register(holder)
    for hook in manager.get_hookcallers(holder) or ():
        if not hook.has_spec():
            raise unknown("hook", hook.name, (f"bench_{axis}" for axis in KINDS))
        kind = KINDS[hook.name.removeprefix("bench_")]
        for offer in hook():
            if not isinstance(offer, dict):
                raise InputError(f"{hook.name}() must return a dict of classes by name")
            names = defaultdict(list)
            for name, cls in offer.items():
                _check(kind, name, cls)
                names[cls].append(name)
            for cls, (name, *aliases) in names.items():
                yield Plugin(kind, name, cls, package, version, provider, tuple(aliases))


def _check(kind: Kind, name: object, cls: object) -> None:
    if not isinstance(name, str) or not re.fullmatch(r"(?!\d+$)\w+(-\w+)*", name):
        raise InputError(f"{name!r} can't name a {kind.name}: use letters, digits, '_' and '-'")
    if not isinstance(cls, type) or not issubclass(cls, kind.bases):
        bases = " or ".join(base.__name__ for base in kind.bases)
        raise InputError(f"the {kind.name} {name!r} must be a subclass of {bases}")
    if missing := sorted(getattr(cls, "__abstractmethods__", ())):
        raise InputError(f"the {kind.name} {name!r} must define {', '.join(missing)}")
