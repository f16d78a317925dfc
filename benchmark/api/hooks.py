"""The hooks through which plugins, built-in or not, offer their classes by name."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    from benchmark.api.backbone import Backbone
    from benchmark.api.dataset import Dataset
    from benchmark.api.loss import Loss
    from benchmark.api.protocol import Protocol
    from benchmark.api.tracker import Tracker

PROJECT = "benchmark"
hookspec = pluggy.HookspecMarker(PROJECT)
hookimpl = pluggy.HookimplMarker(PROJECT)


@hookspec
def bench_datasets() -> dict[str, type[Dataset]] | None:
    """Return `Dataset` subclasses by name."""


@hookspec
def bench_backbones() -> dict[str, type[Backbone]] | None:
    """Return `Backbone` subclasses by name."""


@hookspec
def bench_losses() -> dict[str, type[Loss]] | None:
    """Return `Objective` and `Regularizer` subclasses by name."""


@hookspec
def bench_protocols() -> dict[str, type[Protocol]] | None:
    """Return `Protocol` subclasses by name."""


@hookspec
def bench_trackers() -> dict[str, type[Tracker]] | None:
    """Return `Tracker` subclasses by name. Their methods are the event hooks."""
