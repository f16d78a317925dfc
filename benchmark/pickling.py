"""Pickles what goes to a worker."""

import io
import sys
from collections.abc import Callable, Collection
from contextlib import ExitStack
from functools import lru_cache
from importlib import import_module
from types import ModuleType
from typing import Any

import cloudpickle

CACHED = type(lru_cache(int))


def pickled(item: object, by_value: Collection[str] = ()) -> bytes:
    """Code from `__main__` and the modules `by_value` goes as it is in memory, not by name."""
    buffer = io.BytesIO()
    with ExitStack() as registered:
        for module in filter(None, map(sys.modules.get, by_value)):
            cloudpickle.register_pickle_by_value(module)
            registered.callback(cloudpickle.unregister_pickle_by_value, module)
        pickler = _Pickler(buffer)
        pickler.by_value = {"__main__", *by_value}
        pickler.dump(item)
    return buffer.getvalue()


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    by_value: Collection[str]

    def reducer_override(self, item: object) -> Any:
        # A module always goes by name. Left to itself, cloudpickle also fails on torch.classes.
        if isinstance(item, ModuleType) and item.__name__ != "__main__":
            return import_module, (item.__name__,)
        if isinstance(item, CACHED) and item.__module__ in self.by_value:
            return _cached, (item.__wrapped__, item.cache_parameters())
        return super().reducer_override(item)


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> object:
    return lru_cache(**parameters)(function)
