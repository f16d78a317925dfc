"""Finds the plugins: installed ones by entry point, local ones by file, and given classes."""

import logging
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path

from benchmark.api import hooks
from benchmark.errors import InputError, describe, unknown
from benchmark.pickling import pickled
from benchmark.planning.live_code import LiveCode, settings_of
from benchmark.planning.options import options_of
from benchmark.planning.plugin import KINDS, Plugin, of_class, offered_by
from benchmark.planning.snapshot import Snapshot
from benchmark.planning.sources import Sources
from benchmark.planning.specs import plain_name
from benchmark.store.keys import digest

Extra = Path | type
"""A plugin file, or a plugin's class."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Failure:
    """A module that gave no plugins."""

    source: str
    error: BaseException
    cause: str

    def __str__(self) -> str:
        return f"The plugin {self.source} failed to load: {self.cause}"


class Catalog:
    def __init__(self, extras: Iterable[Extra] = (), quiet: bool = False) -> None:
        self.plugins: list[Plugin] = []
        self.of_extra: dict[Extra, list[Plugin] | Failure] = {}
        self.failures: list[Failure] = []
        self.sources = Sources()
        self.live_lines: dict[str, list[str]] = {}
        """The text behind the given classes, by file name."""
        self.live_settings: dict[str, bytes] = {}
        """For each given class, the pickled data of its helper modules."""
        self.options_of = cache(options_of)
        self._by_value = {"__main__"}
        self._digests: dict[Plugin, str] = {}

        for entry in sorted(entry_points(group=hooks.PROJECT), key=lambda entry: entry.value):
            with self._noting_failure(entry.value):
                self._add_installed(entry)
        for extra in dict.fromkeys(extras):
            if isinstance(extra, Path):
                self.add_file(extra)
            else:
                self._add_class(extra)
        for failure in [] if quiet else self.failures:
            log.warning("%s", failure)

    def of_kind(self, axis: str) -> list[Plugin]:
        found = (plugin for plugin in self.plugins if plugin.kind.axis == axis)
        return sorted(found, key=lambda plugin: plugin.name)

    def offered_by(self, extra: Extra) -> list[Plugin]:
        found = self.of_extra[extra]
        if isinstance(found, Failure):
            raise InputError(str(found)) from found.error
        return found

    def matches(self, axis: str, name: str) -> list[Plugin]:
        plain = plain_name(name)
        return [p for p in self.plugins if p.kind.axis == axis and plain in p.spellings]

    def find(self, axis: str, name: str) -> Plugin:
        kind, found = KINDS[axis].name, self.matches(axis, name)
        if not found:
            raise self.unknown(kind, name, map(self.shortest_name, self.of_kind(axis)))
        if len(found) > 1:
            choices = " or ".join(f"{plugin.full_name} ({plugin.origin})" for plugin in found)
            raise InputError(f"several plugins offer the {kind} {name!r}. Write {choices}")
        return found[0]

    def unknown(self, what: str, name: str, valid: Iterable[str]) -> InputError:
        """The name may be that of a plugin that failed to load."""
        error = InputError("\n".join(map(str, [unknown(what, name, valid), *self.failures])))
        error.__cause__ = self.failures[-1].error if self.failures else None
        return error

    def shortest_name(self, plugin: Plugin) -> str:
        unique = len(self.matches(plugin.kind.axis, plugin.name)) == 1
        return plugin.name if unique else plugin.full_name

    def code_digest(self, plugin: Plugin) -> str:
        if plugin not in self._digests and plugin.provider:
            self._digests[plugin] = self.sources.code_digest(plugin.cls, plugin.provider)
        elif plugin not in self._digests:
            live = LiveCode(plugin.cls, self._by_value)
            helpers = self.sources.helpers(live.modules)
            settings = settings_of(filter(self.sources.is_users, helpers))
            parts = [live.digest, LiveCode(settings, self._by_value).digest]
            self._digests[plugin] = digest([parts, self.sources.essences(helpers)])
            self.live_settings[plugin.full_name] = self.pickled(settings)
            self.live_lines |= live.lines
        return self._digests[plugin]

    def pickled(self, item: object) -> bytes:
        """Given classes go as they are in memory, whatever their files say."""
        return pickled(item, self._by_value)

    def describe(self, error: BaseException) -> str:
        """An exception in one line, with its place in the plugins' code."""
        files = (str(source.path) for source in self.sources.read.values())
        return describe(error, [*files, *self.live_lines])

    @contextmanager
    def _noting_failure(self, source: str) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:  # A script's argparse exits.
            cause = str(error) if isinstance(error, InputError) else self.describe(error)
            self.failures.append(Failure(source, error, cause))

    def _add_installed(self, entry: EntryPoint) -> None:
        holder = entry.load()
        package, version = (entry.dist.name, entry.dist.version) if entry.dist else (entry.name, "")
        self.sources.add_package(entry.module)
        self.plugins += offered_by(holder, entry.module, package, version)

    def add_file(self, path: Path) -> None:
        if path in self.of_extra:
            return
        if not path.is_file():
            meant = Path(f"{path}.py")
            hint = f". Did you mean {meant}?" if meant.is_file() else ""
            raise InputError(f"there is no plugin file {path}{hint}")
        if not any(isinstance(extra, Path) for extra in self.of_extra):
            Snapshot(self.sources.local).install()
        offered = None
        with self._noting_failure(str(path)):
            module = self.sources.add_file(path.resolve())
            # The registry may list it too, or a package may have installed it.
            offered = [plugin for plugin in self.plugins if plugin.provider == module] or None
            if not offered:
                package = re.sub(r"[^\w-]", "_", path.resolve().stem)
                offered = offered_by(import_module(module), module, package, None)
                self.plugins += offered
        self.of_extra[path] = self.failures[-1] if offered is None else offered

    def _add_class(self, cls: type) -> None:
        known = [plugin for plugin in self.plugins if plugin.cls is cls]
        if not known:
            known = [of_class(cls, {p.name for p in self.plugins if p.provider is None})]
            self.plugins += known
            if getattr(sys.modules.get(cls.__module__), cls.__qualname__, None) is cls:
                self._by_value.add(cls.__module__)
            try:
                self.pickled(cls)
            except Exception as error:
                raise InputError(f"{cls.__name__} can't be sent to a worker: {error}") from None
        self.of_extra[cls] = known[:1]
