"""Loads the datasets that a plan needs."""

import copy
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import platformdirs

from benchmark.api.files import Files
from benchmark.api.folders import File, Folder
from benchmark.data.backdrops import backdrop
from benchmark.data.loading import Loaded, Pixels, load
from benchmark.data.validation import for_validation
from benchmark.errors import InputError, MissingData, Skip
from benchmark.planning import specs
from benchmark.planning.catalog import Catalog
from benchmark.planning.components import Component, component_of
from benchmark.planning.specs import plain_name
from benchmark.planning.stages import blaming, staged


def load_dataset(
    component: Component,
    catalog: Catalog,
    data_dir: Path | None,
    scratch: Path | None,
    dry_run: bool = False,
) -> tuple[Loaded, Pixels]:
    downloads = (data_dir or platformdirs.user_cache_path("latentbench")) / component.plugin.name
    values = component.values
    files = Files(values["root"], downloads, scratch, dry_run)
    try:
        with blaming(component, catalog):
            backdrops = {}
            for domain in ("museum", "market"):
                if path := values[f"{domain}_backdrop"]:
                    backdrops[domain] = File(Folder.open(path.parent).store, path.name).read()
                    backdrop(domain, 8, backdrops[domain])
            return load(component.build(), files, values["per_class"], backdrops)
    except Skip as skip:
        raise InputError(f"dataset {component.spec}: {skip}") from None


@dataclass
class Shelf:
    """Loads each dataset once, and keeps its pixels."""

    catalog: Catalog
    data_dir: Path | None
    scratch: Path | None
    dry_run: bool = False
    validation: bool = False
    _views: dict[tuple[Loaded, Component], Loaded] = field(default_factory=dict)
    pixels: dict[Loaded, Pixels] = field(default_factory=dict)
    _loaded: dict[tuple[str, Path | None], Loaded | MissingData] = field(default_factory=dict)
    _others: dict[tuple[Loaded, Component], Loaded | None] = field(default_factory=dict)

    def load(self, component: Component) -> Loaded:
        key = (component.identity, component.values["root"])
        if key not in self._loaded:
            try:
                places = (self.data_dir, self.scratch, self.dry_run)
                data, pixels = load_dataset(component, self.catalog, *places)
                self._loaded[key], self.pixels[data] = data, pixels
            except MissingData as error:
                self._loaded[key] = error
        if isinstance(found := self._loaded[key], MissingData):
            raise found
        return found

    def named_by(self, protocol: Component) -> list[Loaded]:
        """The datasets in its options."""
        return [self.load(v) for v in protocol.values.values() if isinstance(v, Component)]

    def seen_by(self, dataset: Component, protocol: Component) -> Loaded:
        """With validation, that is without the test set and the protocol's held-out classes."""
        data = self.load(dataset)
        if self.validation and (data, protocol) not in self._views:
            with blaming(protocol, self.catalog):
                held_out = protocol.build().held_out_classes(copy.deepcopy(data.splits))
            self._views[data, protocol] = self._cut(data, frozenset(map(int, held_out)))
        return self._views.get((data, protocol), data)

    def _cut(self, data: Loaded, held_out: frozenset[int]) -> Loaded:
        view = for_validation(data, held_out)
        self.pixels[view] = self.pixels[data]
        return view

    def other(self, dataset: Component, protocol: Component) -> Loaded | None:
        """The protocol's second dataset, prepared as the first one is."""
        data = self.seen_by(dataset, protocol)
        if (data, protocol) not in self._others:
            with blaming(protocol, self.catalog):
                spec = staged(protocol, data)[0].other_dataset(data.splits)
                other = self.find(spec, dataset, protocol) if spec else None
            if other:
                other = self._cut(other, frozenset()) if self.validation else other
                pixels, other = self.pixels[other], other.seen_as(data)
                self.pixels[other] = pixels
            self._others[data, protocol] = other
        return self._others[data, protocol]

    def find(self, spec: str, dataset: Component, protocol: Component) -> Loaded:
        for value in protocol.values.values():
            if isinstance(value, Component) and value.spec == spec:
                return self.load(value)
        ((term,),) = specs.parse(spec)
        arguments = {"per_class": dataset.values["per_class"], **term.arguments}
        other = component_of(self.catalog, "datasets", replace(term, arguments=arguments), Path())
        for root in _places_for(other.plugin.name, dataset.values["root"]):
            with suppress(MissingData):
                return self.load(replace(other, values=other.values | {"root": root}))
        return self.load(other)


def _places_for(name: str, root: Path | None) -> Iterator[Path]:
    """A user who has one set often has the other in the same folder, or beside it by name."""
    if root is not None:
        named = re.compile(rf"{re.escape(plain_name(name))}(?!\d)")
        with suppress(OSError):
            yield from sorted(p for p in root.parent.iterdir() if named.match(plain_name(p.name)))
        if root.is_dir():
            yield root
