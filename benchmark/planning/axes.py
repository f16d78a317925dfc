"""A suite's entries as the choices on each axis, with distinct labels."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from benchmark.planning.catalog import Catalog
from benchmark.planning.components import Component, resolve
from benchmark.planning.registry import Entry
from benchmark.planning.specs import format_settings
from benchmark.store.keys import digest


@dataclass(frozen=True, eq=False)
class Choice:
    label: str
    terms: tuple[Component, ...]
    recipe: Mapping[str, Any]
    fingerprint: str = ""
    """Of the data or weights that it reads, once they are loaded."""

    @property
    def component(self) -> Component:
        return self.terms[0]

    @property
    def identity(self) -> str:
        return digest([[term.identity for term in self.terms], self.recipe, self.fingerprint])


def choices_of(
    catalog: Catalog, axis: str, entries: Iterable[Entry], baseline: str
) -> list[Choice]:
    choices = []
    for entry in entries:
        variants = resolve(catalog, axis, entry.spec, entry.folder, baseline)
        for spec, terms in variants:
            choices.append(Choice(_label(entry, spec, len(variants)), terms, entry.recipe))
    return choices


def distinct(choices: Iterable[Choice]) -> list[Choice]:
    """Repeats are dropped. Different choices with one label are told apart.

    That is by the names of their roots if those differ, else by a part of their hash.
    """
    unique = {(choice.label, choice.identity): choice for choice in choices}
    uses = Counter(label for label, _ in unique)
    root_uses = Counter((choice.label, _root_name(choice)) for choice in unique.values())
    told_apart = []
    for (label, identity), choice in unique.items():
        if uses[label] > 1:
            root = _root_name(choice)
            mark = f"[{root}]" if root and root_uses[label, root] == 1 else f"#{identity[:6]}"
            choice = replace(choice, label=f"{label} {mark}")
        told_apart.append(choice)
    return told_apart


def _root_name(choice: Choice) -> str | None:
    named = (value for value in choice.component.values.values() if isinstance(value, Component))
    root = next(named, choice.component).values.get("root") if choice.fingerprint else None
    return root.name if isinstance(root, Path) and root.name.isprintable() else None


def _label(entry: Entry, spec: str, variants: int) -> str:
    if entry.label:
        return entry.label if variants == 1 else f"{entry.label}: {spec}"
    return f"{spec} [{format_settings(entry.recipe)}]" if entry.recipe else spec
