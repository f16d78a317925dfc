"""The leaderboard as one page that needs no network."""

import json
from collections.abc import Iterator
from importlib import resources
from statistics import fmean
from typing import Any

import jinja2

from benchmark.reporting import pictures
from benchmark.reporting.leaderboard import Leaderboard, Line, Table
from benchmark.reporting.notes import legend_of, notes_of
from benchmark.reporting.sheets import View, figure, title_of
from benchmark.reporting.wording import duration
from benchmark.store.results import Results

MOST_PICTURED, MOST_CURVE_POINTS = 40, 100


def to_html(leaderboard: Leaderboard, results: Results, view: View, may_embed: bool) -> str:
    text = resources.files("benchmark.reporting").joinpath("page.html").read_text("utf-8")
    template = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True
    ).from_string(text)
    ranks, count = leaderboard.mean_ranks()
    tables = view.tables(leaderboard)
    samples = {
        view.label(table.dataset): path
        for table in tables
        if (name := table.lines[0].row.samples) and (path := results.figure_path(name)).is_file()
    }
    losses = dict.fromkeys(line.row.name.loss for table in tables for line in table.lines)
    hues = {loss: round(215 + 137.5 * number) % 360 for number, loss in enumerate(losses)}
    return template.render(
        suite=leaderboard.suite,
        ranks=[
            (view.label(loss), rank, hues[loss]) for loss, rank in ranks.items() if loss in hues
        ],
        ranked_tables=count,
        tables=[_table(table, results, view, hues, may_embed) for table in tables],
        samples={name: pictures.data_url(path.read_bytes()) for name, path in samples.items()},
    )


def _table(
    table: Table, results: Results, view: View, hues: dict[str, int], may_embed: bool
) -> dict[str, Any]:
    lines, metrics = view.lines(table), view.metrics_of(table)
    bars = dict(_bars(lines, metrics[0].name)) if metrics else {}
    compared = bool(table.differences) and metrics[:1] == table.metrics[:1]
    rows = []
    for number, line in enumerate(lines):
        first, pictured = next(iter(line.done.values()), None), number < MOST_PICTURED
        difference, name = table.differences.get(line), line.row.name
        path = first and results.figure_path(f"{first.key}.npz")
        rows.append(
            {
                "line": line,
                "rank": table.ranks.get(line) if table.has_seeds else None,
                "leads": line in table.leaders,
                "backbone": view.label(name.backbone),
                "loss": view.label(name.loss),
                "hue": hues[name.loss],
                "scores": [(it := line.summaries.get(m.name), figure(it, m)) for m in metrics],
                "bar": bars.get(line),
                "difference": difference,
                "change": difference and figure(difference.estimate, table.metrics[0], "+"),
                "time": duration(line.seconds),
                "config": first
                and json.dumps({**first.config, "seed": [*line.records]}, ensure_ascii=False),
                "portrait": pictures.portrait(path, may_embed) if path and pictured else None,
            }
        )
    return {
        "title": title_of(table, view),
        "metrics": [(view.metric(metric), metric.higher_is_better) for metric in metrics],
        "baseline": view.label(str(table.baseline)) if compared else None,
        "rows": rows,
        "several_backbones": len({row["backbone"] for row in rows}) > 1,
        "curves": list(_curves(rows[:MOST_PICTURED])),
        "notes": legend_of(table, view.label, view.metric, len(lines))
        + notes_of(table, lines, view.label),
    }


def _bars(lines: list[Line], metric: str) -> Iterator[tuple[Line, list[float]]]:
    """Each interval's ends and middle, in percent of the span of them all."""
    found = {line: line.summaries[metric] for line in lines if metric in line.summaries}
    spans = {k: [v.mean + side * (v.margin or 0) for side in (-1, 0, 1)] for k, v in found.items()}
    values = [value for span in spans.values() for value in span]
    low, high = min(values, default=0), max(values, default=0)
    for line, span in spans.items():
        yield line, [round(4 + 92 * (value - low) / (high - low or 1), 1) for value in span]


def _curves(rows: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """For each stage, each row's training loss by epoch, averaged over seeds."""
    runs = [(row, [r.trainings for r in row["line"].done.values()]) for row in rows]
    for stage in range(max((len(seeds[0]) for _, seeds in runs if seeds), default=0)):
        curves = [
            (row, [fmean(epoch) for epoch in zip(*(it[stage].curve for it in seeds), strict=False)])
            for row, seeds in runs
            if seeds and stage < len(seeds[0])
        ]
        values, epochs = [v for _, curve in curves for v in curve], max(len(c) for _, c in curves)
        if epochs > 1:
            low, high, stride = min(0, *values), max(values), epochs // MOST_CURVE_POINTS + 1
            across, down = 300 / (epochs - 1), 120 / (high - low or 1)
            paths = [
                (
                    row,
                    [f"{across * n:.0f},{down * (high - v):.1f}" for n, v in enumerate(curve)][
                        ::stride
                    ],
                )
                for row, curve in curves
            ]
            yield {"stage": stage + 1, "low": low, "high": high, "epochs": epochs, "paths": paths}
