"""Finds methods and attributes that were meant to override the base class's, and don't."""

import difflib
from collections.abc import Iterator
from types import CodeType

from torch import nn

from benchmark.checking.report import Report
from benchmark.planning.plugin import Plugin

LIKENESS = 0.8


def check_spelling(plugin: Plugin, report: Report) -> None:
    own = [cls for cls in plugin.cls.__mro__ if cls not in plugin.kind.bases[0].__mro__]
    defined = {name for cls in own for name in vars(cls)}
    hooks = set(dir(plugin.kind.bases[0])) - set(dir(nn.Module)) - defined
    hooks = {name for name in hooks if not name.startswith("_")}
    functions = (getattr(value, "fget", value) for cls in own for value in vars(cls).values())
    used = {name for each in functions for name in _names(getattr(each, "__code__", None))}
    for name in sorted(defined - used):
        for meant in difflib.get_close_matches(name.lower(), hooks, 1, LIKENESS):
            report.add("misspelled-hook", f"Nothing uses `{name}`.", f"Rename it to `{meant}`.")


def _names(code: object) -> Iterator[str]:
    if isinstance(code, CodeType):
        yield from code.co_names
        for inner in code.co_consts:
            yield from _names(inner)
