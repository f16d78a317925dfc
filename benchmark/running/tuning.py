"""`bench tune`: the same search for every loss, on validation data."""

import json
import logging
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from benchmark.api.loss import Range
from benchmark.errors import InputError
from benchmark.planning.cells import Row
from benchmark.planning.components import Component
from benchmark.planning.plan import make_plan
from benchmark.planning.registry import Entry, load_registry
from benchmark.planning.request import Request
from benchmark.reporting.leaderboard import Leaderboard
from benchmark.running.run import Manner, run
from benchmark.store.results import Results

FIRST_SEED = 1_000_000  # No run has that many seeds, so the final one's are fresh.
LR_FACTOR = 10

log = logging.getLogger(__name__)


@dataclass
class Search:
    """For one loss. A parameter is `lr`, or a term's position and option."""

    row: Row
    study: Any

    @property
    def label(self) -> str:
        """A rate in the label that planning made is only where the search began."""
        return re.sub(r"(?<=[\[ ])lr=(?=[^\[]*\]$)", "from lr=", self.row.name.loss)

    def ranges(self) -> Iterator[tuple[str, Range, float]]:
        """Each with the value that it has now. An option that the spec sets is left alone."""
        lr = self.row.recipe.lr
        yield "lr", Range(lr / LR_FACTOR, lr * LR_FACTOR, log=True), lr
        for at, term in enumerate(self.row.loss):
            for option, span in term.plugin.cls.ranges.items():  # type: ignore[attr-defined]
                if option not in term.values:
                    raise InputError(
                        f"{term.plugin.name} has a range for {option}, but no such option"
                    )
                if option not in term.given:
                    yield f"{at}.{option}", span, term.values[option]

    def suggest(self, trial: Any) -> Entry:
        for name, span, _ in self.ranges():
            whole = isinstance(span.low, int) and isinstance(span.high, int)
            draw = trial.suggest_int if whole else trial.suggest_float
            draw(name, span.low, span.high, log=span.log)
        entry = self.entry(trial.params)
        # In full, since the suite's own recipe lies under it.
        return replace(entry, recipe={**self.row.recipe.model_dump(), **entry.recipe})

    def entry(self, parameters: dict[str, float]) -> Entry:
        """Rounded, so that the spec that is shown is the one that ran."""
        values = {k: v if isinstance(v, int) else float(f"{v:.3g}") for k, v in parameters.items()}
        terms = [
            term.written(
                str, {k.partition(".")[2]: v for k, v in values.items() if k.startswith(f"{at}.")}
            )
            for at, term in enumerate(self.row.loss)
        ]
        return Entry("+".join(terms), self.label, self.row.overrides | {"lr": values["lr"]})


def tune(request: Request, trials: int, results: Path, manner: Manner) -> str:
    """A registry with a suite for each dataset, backbone and protocol."""
    try:
        import optuna
    except ImportError:
        raise InputError("bench tune needs the extra `tune`: pip install optuna") from None
    optuna.logging.set_verbosity(optuna.logging.WARNING)

    registry = load_registry(request.registry)
    seeds, request = request.seeds or 1, replace(request, validation=True, first_seed=FIRST_SEED)
    with Results(results).marking():
        plan = make_plan(replace(request, seeds=1), Results(results).cache)
    groups: dict[tuple[Component, ...], list[Search]] = defaultdict(list)
    for name, cells in plan.rows.items():
        if not cells:
            log.warning("%s is skipped: %s.", name, plan.skipped[name])
            continue
        sampler = optuna.samplers.TPESampler(seed=0, n_startup_trials=max(2, min(10, trials // 3)))
        search = Search(
            row := cells[0].row, optuna.create_study(sampler=sampler, direction="maximize")
        )
        ranges = list(search.ranges())
        search.study.enqueue_trial({name: now for name, span, now in ranges if span.holds(now)})
        groups[row.dataset, row.backbone, row.protocol].append(search)
    if not groups:
        raise InputError("every row is skipped, so there is nothing to tune")

    suites = {}
    for number, (parts, searches) in enumerate(groups.items(), 1):
        specs = [part.written(str) for part in parts]
        axes = dict(zip(("datasets", "backbones", "protocols"), specs, strict=True))
        for done in range(trials):
            log.info("Trial %d of %d: %s", done + 1, trials, ", ".join(it.spec for it in parts))
            asked = [search.study.ask() for search in searches]
            losses = [search.suggest(trial) for search, trial in zip(searches, asked, strict=True)]
            grid: dict[str, Any] = {axis: [spec] for axis, spec in axes.items()} | {
                "losses": losses
            }
            once = replace(request, axes=grid, seeds=seeds, recipe={}, name="tuning", baseline=None)
            merits = _merits(run(once, results, "bench tune", replace(manner, outdated="rerun")))
            for search, trial in zip(searches, asked, strict=True):
                search.study.tell(trial, merits.get(search.label, -float("inf")))
        if lost := [it.row.name.loss for it in searches if it.study.best_value == -float("inf")]:
            raise InputError(f"every trial of {', '.join(lost)} failed: see the logs above")
        chosen = [search.entry(search.study.best_params) for search in searches]
        suites["tuned" if len(groups) == 1 else f"tuned-{number}"] = axes, chosen

    files = [
        str(path.resolve())
        for path in (*registry.plugins, *request.plugins)
        if isinstance(path, Path)
    ]
    lines = [f"# The best of {trials} trials for each loss, on validation data."]
    lines += [f"default = {_toml(next(iter(suites)))}", f"baseline = {_toml(registry.baseline)}"]
    lines.append(f"plugins = {_toml(files)}")
    for suite, (axes, chosen) in suites.items():
        lines += [
            "",
            f"[suites.{suite}]",
            *(f"{axis} = {_toml([spec])}" for axis, spec in axes.items()),
        ]
        tables = ({"label": it.label, "spec": it.spec, "recipe": it.recipe} for it in chosen)
        lines += ["losses = [", *(f"    {_toml(table)}," for table in tables), "]"]
        lines.append(f"seeds = {registry.suite(request.suite).seeds}")
    return "\n".join(lines) + "\n"


def _merits(leaderboard: Leaderboard) -> dict[str, float]:
    """By loss, on the metric that ranks; higher is better."""
    merits = {}
    for table in leaderboard.tables:
        for line in table.ranks:
            metric = table.metrics[0]
            mean = line.summaries[metric.name].mean
            merits[line.row.name.loss] = mean if metric.higher_is_better else -mean
    return merits


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {_toml(item)}" for key, item in value.items()) + " }"
    return json.dumps("none" if value is None else value, ensure_ascii=False)
