"""Reads a class tree from a table with a column for each level, or from a list of edges."""

import csv
import graphlib
import io
import pathlib
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import dropwhile, pairwise, zip_longest
from operator import not_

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
    rows = max(tables, key=lambda rows: _matches(map(_last, rows.values()), names))
    used = {number: row for number, row in rows.items() if names.find(_last(row))}
    for table in tables[: len(SEPARATORS)]:
        for at, column in enumerate(zip_longest(*table.values(), fillvalue=""), 1):
            if _matches(column, names) > _matches(map(_last, used.values()), names):
                raise InputError(
                    f"{path} has the classes in column {at}, between others. Keep only the "
                    "levels' columns, with the classes first or last"
                )
    if not used:
        raise InputError(f"no column of {path} has a class ({', '.join(sorted(classes)[:3])})")

    edges = {number: cells for number, row in rows.items() if len(cells := _filled(row)) == 2}
    if 2 * len(edges) > len(rows) and _chained(edges, names):
        tree = _from_edges(edges, names, classes)
        tree.problems += _stray_rows(rows, edges)
    else:
        tree = _from_columns(rows, used, names)
    if not tree.problems and not any(path for places in tree.places.values() for path in places):
        tree.problems.append("no class has a parent. Give each level a column")
    tree.problems = [f"{path}, {problem}" for problem in tree.problems]
    return tree


def _rows(text: str, separator: str) -> Rows:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    rows = {n: [cell.strip() for cell in row[: 2 * DEEPEST]] for n, row in enumerate(reader, 1)}
    return {n: row for n, row in rows.items() if any(row) and not row[0].startswith("#")}


def level_name(text: str) -> str:
    return re.sub(r"\W+", "_", loose(text))


def _filled(row: list[str]) -> list[str]:
    return [cell for cell in row if cell]


def _last(row: list[str]) -> str:
    return _filled(row)[-1]


def _matches(cells: Iterable[str], names: Spellings) -> int:
    return len(set(map(names.find, set(cells))) - {None})


def _chained(edges: Rows, names: Spellings) -> bool:
    """Whether a child is also a parent. If not, two columns are just two levels."""
    pairs = [pair for row in edges.values() if len(set(pair := tuple(map(loose, row)))) == 2]
    links = {parent for parent, _ in pairs} & {child for _, child in pairs}
    # Classes and their groups are often both numbered from 0.
    return any(not (link.isdigit() and names.find(link)) for link in links)


def _stray_rows(rows: Rows, edges: Rows) -> Iterator[str]:
    """Rows that are no edge, but name nodes. A title may name one."""
    nodes, first = {loose(cell) for edge in edges.values() for cell in edge}, min(edges)
    for number in sorted(rows.keys() - edges.keys()):
        cells = _filled(rows[number])
        words = re.split(r"[\s,;|]+", " ".join(cells))
        named = nodes.intersection(map(loose, cells + words))
        if len(named) > (number < first) and not (len(cells) == 1 and loose(cells[0]) in nodes):
            yield f"row {number}: write just a parent and a child, separated as in the other rows"


def _from_columns(rows: Rows, used: Rows, names: Spellings) -> TreeFile:
    tree = TreeFile()
    by_column = enumerate(zip_longest(*used.values(), fillvalue=""))
    columns = [at for at, cells in by_column if any(cells)]
    for number, row in used.items():
        name, cells = names.find(_last(row)), [loose(row[at]) for at in columns if at < len(row)]
        assert name
        if cells[0]:
            tree.places[name].setdefault(_ancestors(cells), number)
        else:
            tree.troubled.add(name)
            tree.problems.append(f"row {number}: the top level of {name!r} is empty")
    tree.problems += _tangles(tree.places.values())

    uses = Counter(loose(cell) for row in rows.values() for cell in row)
    for row in (row for number, row in rows.items() if number < min(used)):
        header = [loose(row[at]) if at < len(row) else "" for at in columns]
        if all(cell and uses[cell] == 1 for cell in header):
            tree.levels = list(map(level_name, header[:-1]))
            break
    return tree


def _ancestors(cells: list[str]) -> Path:
    """A class ends its row early where it lacks levels. A group stands in for those above it."""
    above = list(dropwhile(not_, reversed(cells)))[1:]
    groups: list[str] = []
    for cell in dropwhile(not_, above):
        groups.append(cell or groups[-1])
    return tuple(reversed(groups))


def _tangles(places: Iterable[dict[Path, int]]) -> list[str]:
    """Groups with two parents, and cycles."""
    at_level: dict[tuple[int, str], dict[str, int]] = defaultdict(dict)
    by_name: dict[str, dict[str, int]] = defaultdict(dict)
    for path, row in (place for some in places for place in some.items()):
        for depth, (parent, child) in enumerate(pairwise(path)):
            at_level[depth, child].setdefault(parent, row)
            if parent != child and not child.isdigit():
                by_name[child].setdefault(parent, row)
    problems: list[str] = []
    _take_out_cycles(by_name, problems)
    return problems + [
        f"{_second_parent(child, parents)}. Give different groups different names, and keep only "
        "the levels' columns, in order"
        for (_, child), parents in at_level.items()
        if len(parents) > 1
    ]


def _second_parent(child: str, parents: dict[str, int]) -> str:
    listed = ", ".join(f"{parent!r} (row {row})" for parent, row in parents.items())
    return f"{child!r} has more than one parent: {listed}"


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
            tree.problems.append(_second_parent(top, parents[top]))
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
