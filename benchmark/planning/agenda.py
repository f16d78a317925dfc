"""What is left to do of a plan, given what is stored, and which finished cells it would redo."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from benchmark.planning.cells import Cell
from benchmark.planning.plan import Plan
from benchmark.store.keys import digest, slot_of
from benchmark.store.records import ManifestRow, Record
from benchmark.store.results import Results
from benchmark.training.job import Training


@dataclass
class Agenda:
    rows: list[ManifestRow] = field(default_factory=list)
    cells: dict[str, Cell] = field(default_factory=dict)
    """Cells to measure."""
    trainings: dict[str, Training] = field(default_factory=dict)
    """Trainings to run, each after the one that it depends on."""
    outdated: list[tuple[Cell, Record]] = field(default_factory=list)
    """Those of `cells` that were finished under other code or data, with their latest record."""

    def changes(self) -> str:
        return _changes(self.outdated)

    def outdated_seconds(self) -> float:
        """How long the work that would be redone took."""
        measuring = sum(record.seconds for _, record in self.outdated)
        replaced = {
            old.key: old.seconds
            for cell, record in self.outdated
            for old in record.trainings
            if all(new.key != old.key or new.key in self.trainings for new in cell.trainings)
        }
        return measuring + sum(replaced.values())


def make_agenda(plan: Plan, results: Results, keep_outdated: bool) -> Agenda:
    planned = {cell.key for cells in plan.rows.values() for cell in cells}
    other_versions = defaultdict(list)
    for key in results.record_keys():
        if key not in planned:
            other_versions[slot_of(key)].append(key)

    agenda = Agenda()
    for name, cells in plan.rows.items():
        about: dict[str, Any] = {"name": name, **plan.about[name]}
        unfinished = [cell for cell in cells if not results.finished(cell.key)]
        older = [
            (cell, record)
            for cell in (cells if unfinished else [])
            for key in other_versions.get(slot_of(cell.key), [])
            if (record := results.finished(key))
        ]
        redone = {cell: record for cell, record in sorted(older, key=_age) if cell in unfinished}
        if keep_outdated and redone:
            kept = _fullest_version(older)
            keys = {cell.seed: record.key for cell, record in kept}
            agenda.rows.append(ManifestRow(**about, cells=keys, outdated=_changes(kept)))
            continue
        keys = {cell.seed: cell.key for cell in cells}
        agenda.rows.append(ManifestRow(**about, cells=keys, skipped=plan.skipped.get(name)))
        agenda.outdated += redone.items()
        agenda.cells |= {cell.key: cell for cell in unfinished}

    needed = {t.key: t for cell in agenda.cells.values() for t in cell.trainings}
    agenda.trainings = {key: t for key, t in needed.items() if not t.stored(results)}
    return agenda


def _age(pair: tuple[Cell, Record]) -> str:
    return pair[1].provenance["time"]


def _fullest_version(older: list[tuple[Cell, Record]]) -> list[tuple[Cell, Record]]:
    """Seeds are never pooled across versions: the one with most seeds, then the latest."""
    by_version = defaultdict(list)
    for cell, record in older:
        by_version[digest([record.versions, record.config | {"seed": None}])].append((cell, record))
    return max(by_version.values(), key=lambda pairs: (len(pairs), max(map(_age, pairs))))


def _changes(outdated: Iterable[tuple[Cell, Record]]) -> str:
    changed = {
        name
        for cell, record in outdated
        for name, version in cell.row.versions.items()
        if record.versions.get(name) != version
    }
    return ", ".join(sorted(changed)) or "a plugin's defaults"
