"""A manifest and its records as ranked tables."""

import statistics
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from benchmark.store.records import Manifest, ManifestRow, Record, Score
from benchmark.store.results import Results


@dataclass(frozen=True)
class Summary:
    mean: float
    spread: float | None
    """The sample standard deviation over seeds; one seed has none."""


@dataclass(frozen=True, eq=False)
class Line:
    """One backbone and loss in a table."""

    row: ManifestRow
    records: dict[int, Record | None]

    @cached_property
    def done(self) -> dict[int, Record]:
        return {seed: r for seed, r in self.records.items() if r and r.status == "done"}

    @property
    def errors(self) -> list[str]:
        return [str(r.error) for r in self.records.values() if r and r.status == "failed"]

    @cached_property
    def summaries(self) -> dict[str, Summary]:
        """By metric. Seeds that survived are never averaged as if they were all."""
        values = defaultdict(list)
        for record in self.done.values():
            for score in record.metrics:
                values[score.name].append(score.value)
        return {
            name: Summary(statistics.fmean(seen), statistics.stdev(seen) if len(seen) > 1 else None)
            for name, seen in values.items()
            if len(seen) == len(self.records)
        }


@dataclass(frozen=True, eq=False)
class Table:
    dataset: str
    protocol: str
    lines: list[Line]

    @cached_property
    def metrics(self) -> list[Score]:
        """One score of each metric, for its name and manner. The first ranks the table."""
        records = [record for line in self.lines for record in line.done.values()]
        records.sort(key=lambda record: -len(record.metrics))
        return list({score.name: score for r in records for score in r.metrics}.values())

    def ranked(self) -> list[tuple[int | None, Line]]:
        """Best first; equal means share a rank. Lines with no mean come last, with no rank."""
        keys = {}
        for metric in self.metrics[:1]:
            sign = -1 if metric.higher_is_better else 1
            # Rounding keeps the order of a sum from breaking a tie.
            keys = {
                line: round(sign * line.summaries[metric.name].mean, 12)
                for line in self.lines
                if metric.name in line.summaries
            }
        ranks: dict[float, int] = {}
        ranked: list[tuple[int | None, Line]] = [
            (ranks.setdefault(keys[line], position), line)
            for position, line in enumerate(sorted(keys, key=keys.__getitem__), 1)
        ]
        return ranked + [(None, line) for line in self.lines if line not in keys]


@dataclass(frozen=True)
class Leaderboard:
    suite: str
    tables: list[Table]

    @property
    def failures(self) -> int:
        """Cells that have failed, or have no record."""
        lines = (line for table in self.tables for line in table.lines)
        return sum(len(line.records) - len(line.done) for line in lines)


def read_leaderboard(results: Results, manifest: Manifest) -> Leaderboard:
    lines = defaultdict(list)
    for row in manifest.rows:
        records = {seed: results.record(key) for seed, key in row.cells.items()}
        lines[row.name.dataset, row.name.protocol].append(Line(row, records))
    return Leaderboard(manifest.suite, [Table(*title, found) for title, found in lines.items()])
