"""Reads a class tree from a table with a column for each level, or from a list of edges."""

import csv
import graphlib
import io
import pathlib
import re
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import pairwise

from benchmark import InputError
from benchmark_plugins.datasets._class_folders import DEEPEST, Path, Spellings, loose

MOST_BYTES = 20 << 20
SEPARATORS = (",", ";", "\t", "|", " ")

Rows = dict[int, list[str]]
"""Cells by row number, from the root's end to the class's."""


@dataclass
class TreeFile:
    places: dict[str, dict[Path, int]] = field(default_factory=lambda: defaultdict(dict))
    """For each class, the ancestors that the file gives it, with the row that does."""
    levels: list[str] | None = None
    problems: list[str] = field(default_factory=list)
    troubled: set[str] = field(default_factory=set)
    """Classes that have no place for a reason in `problems`."""


def read_tree(path: pathlib.Path, classes: Collection[str]) -> TreeFile:
    """The folders' names tell the separator and the direction. Other classes' rows are pruned."""
    if not path.is_file() or path.stat().st_size > MOST_BYTES:
        raise InputError(f"{path} must be a text file of at most {MOST_BYTES >> 20} MiB")
    names = Spellings(classes)
    try:
        text = path.read_text("utf-8-sig")
        tables = [_rows(text, separator) for separator in SEPARATORS]
    except (UnicodeError, csv.Error):
        raise InputError(f'{path} is not text in UTF-8. Save it as "CSV UTF-8"') from None
    except OSError as error:
        raise InputError(f"can't read {path}: {error.strerror}") from None
    tables += [{number: row[::-1] for number, row in rows.items()} for rows in tables]
    rows = max(tables, key=lambda rows: _fit(rows, names))
    used = {number: row for number, row in rows.items() if names.find(_last(row))}
    if not used:
        examples = ", ".join(sorted(classes)[:3])
        raise InputError(
            f"neither the first nor the last column of {path} has a class ({examples})"
        )

    edges = {number: cells for number, row in rows.items() if len(cells := _filled(row)) == 2}
    if all(len(_filled(row)) <= 2 for row in used.values()) and _chained(edges):
        tree = _from_edges(edges, names, classes)
    else:
        tree = _from_columns(rows, used, names)
    tree.problems = [f"{path}, {problem}" for problem in tree.problems]
    return tree


def _rows(text: str, separator: str) -> Rows:
    """All as wide as the widest, so that they stay in line when reversed."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    rows = {n: [cell.strip() for cell in row[: 2 * DEEPEST]] for n, row in enumerate(reader, 1)}
    width = max(map(len, rows.values()), default=0)
    return {n: row + [""] * (width - len(row)) for n, row in rows.items() if any(row)}


def _filled(row: list[str]) -> list[str]:
    return [cell for cell in row if cell]


def _last(row: list[str]) -> str:
    return _filled(row)[-1]


def _fit(rows: Rows, names: Spellings) -> int:
    return len({names.find(_last(row)) for row in rows.values()} - {None})


def _chained(edges: Rows) -> bool:
    """Whether a child is also a parent. If not, two columns are just two levels."""
    pairs = [pair for row in edges.values() if len(set(pair := tuple(map(loose, row)))) == 2]
    return bool({parent for parent, _ in pairs} & {child for _, child in pairs})


def _from_columns(rows: Rows, used: Rows, names: Spellings) -> TreeFile:
    tree = TreeFile()
    columns = [at for at, cells in enumerate(zip(*used.values(), strict=True)) if any(cells)]
    for number, row in used.items():
        name = names.find(_last(row))
        assert name
        if row[columns[0]]:
            tree.places[name].setdefault(tuple(map(loose, _filled(row)[:-1])), number)
        else:
            tree.troubled.add(name)
            tree.problems.append(f"row {number}: the top level of {name!r} is empty")

    full = [
        path for places in tree.places.values() for path in places if len(path) == len(columns) - 1
    ]
    for depth, (upper, lower) in enumerate(pairwise(zip(*full, strict=True))):
        if len(set(zip(upper, lower, strict=True))) == len(set(upper)) > len(set(lower)):
            tree.problems.append(
                f"level {depth + 1}: {upper[0]!r} is above {lower[0]!r}, but its column is the "
                "finer one. Keep only the levels' columns, in order"
            )

    uses = Counter(loose(cell) for row in rows.values() for cell in row)
    for row in (row for number, row in rows.items() if number < min(used)):
        header = [loose(row[at]) for at in columns]
        if all(cell and uses[cell] == 1 for cell in header):
            tree.levels = [re.sub(r"\W+", "_", cell) for cell in header[:-1]]
            break
    return tree


def _from_edges(edges: Rows, names: Spellings, classes: Collection[str]) -> TreeFile:
    tree = TreeFile()
    parents: dict[str, dict[str, int]] = defaultdict(dict)
    for number, row in edges.items():
        parent, child = (names.find(cell) or loose(cell) for cell in row)
        parents[child].setdefault(parent, number)
    looping = _take_out_cycles(parents, tree.problems)

    for name in classes:
        line = [name]
        while len(parents[line[-1]]) == 1 and line[-1] not in looping and len(line) <= DEEPEST:
            line += parents[line[-1]]
        top = line[-1]
        if len(parents[top]) > 1:
            listed = ", ".join(f"{parent!r} (row {row})" for parent, row in parents[top].items())
            tree.problems.append(f"{top!r} has more than one parent: {listed}")
        elif len(line) > DEEPEST:
            tree.problems.append(f"{name!r} is over the limit of {DEEPEST} levels deep")
        if parents[top] or top in looping:
            tree.troubled.add(name)
        elif len(line) > 1:
            tree.places[name][tuple(map(loose, line[:0:-1]))] = parents[name][line[1]]
    tree.problems = list(dict.fromkeys(tree.problems))
    return tree


def _take_out_cycles(parents: dict[str, dict[str, int]], problems: list[str]) -> set[str]:
    graph, looping = dict(parents), set()
    while len(problems) < DEEPEST:  # Each search goes over the whole graph.
        try:
            graphlib.TopologicalSorter(graph).prepare()
            break
        except graphlib.CycleError as error:
            cycle = error.args[1]
            rows = ", ".join(str(parents[child][parent]) for parent, child in pairwise(cycle))
            problems.append(f"rows {rows}: a cycle, {' > '.join(cycle)}")
            looping.update(cycle)
            graph |= {node: {} for node in cycle}
    return looping
