"""`bench check`, for a plugin's own tests."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from benchmark.checking import examine as examining
from benchmark.checking.report import Finding, Report
from benchmark.library import Plugins, extras_of

__all__ = ["Finding", "Report", "check", "examine"]


def examine(
    plugin: str | Path | type,
    *,
    plugins: Plugins = (),
    dataset: str | type | None = None,
    backbone: str | type | None = None,
    recipe: Mapping[str, Any] | None = None,
) -> list[Report]:
    """A report for each plugin that a spec, a file or a class stands for."""
    asked = examining.Examination([plugin], extras_of(plugins), dataset, backbone, recipe or {})
    return list(examining.examine(asked))


def check(
    plugin: str | Path | type,
    *,
    plugins: Plugins = (),
    dataset: str | type | None = None,
    backbone: str | type | None = None,
    recipe: Mapping[str, Any] | None = None,
) -> None:
    """Raise `AssertionError` if `examine` finds anything."""
    __tracebackhide__ = True
    reports = examine(plugin, plugins=plugins, dataset=dataset, backbone=backbone, recipe=recipe)
    if failed := [report for report in reports if report.findings]:
        raise AssertionError("\n".join(map(str, failed)))
