"""A manifest and its records as ranked tables."""

import math
from bisect import bisect_left
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property

from benchmark.errors import unknown
from benchmark.reporting.inference import ALPHA, Estimate, estimate, holm, paired_p, standard_error
from benchmark.store.records import Manifest, ManifestRow, Record, Score
from benchmark.store.results import Results

STRICT_ALPHA = 0.01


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

    @property
    def state(self) -> str:
        """Why it has no scores."""
        return "skipped" if self.row.skipped else "failed" if self.errors else "unfinished"

    @cached_property
    def values(self) -> dict[str, dict[int, float]]:
        """By metric and seed. Seeds that survived are never averaged as if they were all."""
        values: dict[str, dict[int, float]] = defaultdict(dict)
        for seed, record in self.done.items():
            for score in record.metrics:
                values[score.name][seed] = score.value
        return {name: seen for name, seen in values.items() if len(seen) == len(self.records)}

    @cached_property
    def summaries(self) -> dict[str, Estimate]:
        return {name: estimate(list(seen.values())) for name, seen in self.values.items()}

    @property
    def seconds(self) -> float:
        """Of training, for one seed."""
        times = [run.seconds for record in self.done.values() for run in record.trainings]
        return sum(times) / max(1, len(self.done))

    def minus(self, other: "Line", metric: str) -> list[float]:
        own, theirs = self.values[metric], other.values[metric]
        return [own[seed] - theirs[seed] for seed in own if seed in theirs]


@dataclass(frozen=True)
class Difference:
    """From the baseline on the same backbone, paired by seed."""

    estimate: Estimate
    p: float
    """Holm-corrected within the table."""

    @property
    def significant(self) -> bool:
        return self.p < ALPHA


@dataclass(frozen=True, eq=False)
class Table:
    dataset: str
    protocol: str
    variant: str
    """What tells it from another table of this dataset and protocol."""
    lines: list[Line]
    baseline: str | None

    @cached_property
    def metrics(self) -> list[Score]:
        """One score of each metric, for its name and manner. The first ranks the table."""
        records = [record for line in self.lines for record in line.done.values()]
        records.sort(key=lambda record: -len(record.metrics))
        return list({score.name: score for r in records for score in r.metrics}.values())

    @cached_property
    def ranks(self) -> dict[Line, int]:
        """Of the lines that have a mean, best first. Equal means share a rank."""
        keys = {}
        for metric in self.metrics[:1]:
            sign = -1 if metric.higher_is_better else 1
            # Rounding keeps the order of a sum from breaking a tie.
            keys = {
                line: round(sign * line.summaries[metric.name].mean, 12)
                for line in self.lines
                if metric.name in line.summaries
            }
        first: dict[float, int] = {}
        ordered = enumerate(sorted(keys, key=keys.__getitem__), 1)
        return {line: first.setdefault(keys[line], position) for position, line in ordered}

    @property
    def in_order(self) -> list[Line]:
        return [*self.ranks, *(line for line in self.lines if line not in self.ranks)]

    @property
    def has_seeds(self) -> bool:
        return any(len(line.done) > 1 for line in self.ranks)

    @cached_property
    def differences(self) -> dict[Line, Difference]:
        """On the metric that ranks."""
        pairs = {
            line: paired
            for line in self.ranks
            if (base := self._baseline_of(line))
            and (paired := line.minus(base, self.metrics[0].name))
        }
        corrected = holm([paired_p(paired, self._usual_error) for paired in pairs.values()])
        return {
            line: Difference(estimate(paired), p)
            for (line, paired), p in zip(pairs.items(), corrected, strict=True)
        }

    @cached_property
    def leaders(self) -> set[Line]:
        """The best line, and those that can't be told from it.

        The data picks the best, so the correction is for all pairs. Where no difference from the
        baseline is significant it is stricter, so that the two tests together err at about 5%.
        """
        if not self.has_seeds or len(self.ranks) < 2:
            return set()
        best, metric = next(iter(self.ranks)), self.metrics[0].name
        significant = [line for line, found in self.differences.items() if found.significant]
        alpha = STRICT_ALPHA if self.differences and not significant else ALPHA
        apart = [{line, self._baseline_of(line)} for line in significant]
        return {
            line
            for line in self.ranks
            if paired_p(line.minus(best, metric), self._usual_error) * math.comb(len(self.ranks), 2)
            >= alpha
            and {line, best} not in apart
        }

    @cached_property
    def _usual_error(self) -> float:
        """The largest among the lines' differences from the best."""
        best, metric = next(iter(self.ranks)), self.metrics[0].name
        return max(standard_error(line.minus(best, metric)) for line in self.ranks)

    @cached_property
    def _baselines(self) -> dict[str, Line]:
        return {it.row.name.backbone: it for it in self.ranks if it.row.name.loss == self.baseline}

    def _baseline_of(self, line: Line) -> Line | None:
        base = self._baselines.get(line.row.name.backbone)
        return None if base is line else base


@dataclass(frozen=True)
class Leaderboard:
    suite: str
    tables: list[Table]

    @property
    def failures(self) -> int:
        """Cells that have failed, or have no record."""
        lines = (line for table in self.tables for line in table.lines)
        return sum(len(line.records) - len(line.done) for line in lines)

    def mean_ranks(self) -> tuple[dict[str, float], int]:
        """Each loss's, best first, and over how many tables. Each backbone is ranked apart."""
        losses = {line.row.name.loss for table in self.tables for line in table.lines}
        ranks, used = defaultdict(list), set()
        for table in (table for table in self.tables if table.has_seeds):
            by_backbone: dict[str, dict[str, int]] = defaultdict(dict)
            for line, rank in table.ranks.items():
                by_backbone[line.row.name.backbone][line.row.name.loss] = rank
            for group in (group for group in by_backbone.values() if group.keys() == losses):
                used.add(table)
                ordered, ties = sorted(group.values()), Counter(group.values())
                for loss, rank in group.items():
                    ranks[loss].append(bisect_left(ordered, rank) + (ties[rank] + 1) / 2)
        means = {loss: sum(own) / len(own) for loss, own in ranks.items()}
        return dict(sorted(means.items(), key=lambda item: item[1])), len(used)


def read_leaderboard(
    results: Results, manifest: Manifest, baseline: str | None = None
) -> Leaderboard:
    losses = {row.name.loss for row in manifest.rows}
    if baseline and baseline not in losses:
        raise unknown("baseline", baseline, losses)
    groups: dict[tuple[str, str], dict[tuple[int | None, str], list[Line]]] = {}
    for row in manifest.rows:
        line = Line(row, {seed: results.record(key) for seed, key in row.cells.items()})
        alike = groups.setdefault((row.name.dataset, row.name.protocol), {})
        alike.setdefault((row.epochs, _older_data(line)), []).append(line)
    tables = []
    for (dataset, protocol), alike in groups.items():
        lengths = {epochs for epochs, _ in alike}
        for (epochs, data), lines in alike.items():
            marks = [f"{epochs} epochs"] * (len(lengths) > 1) + [f"older data {data}"] * bool(data)
            variant = ", ".join(marks)
            tables.append(Table(dataset, protocol, variant, lines, baseline or manifest.baseline))
    return Leaderboard(manifest.suite, tables)


def _older_data(line: Line) -> str:
    """A kept row was scored on other images, if the data is what has changed."""
    changed = {"data", "the other dataset"}.intersection((line.row.outdated or "").split(", "))
    versions = next(iter(line.done.values())).versions if line.done else {}
    return "".join(versions.get(name, "")[:6] for name in sorted(changed))
