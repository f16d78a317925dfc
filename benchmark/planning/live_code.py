"""Hashes a class as it is in memory, for those that `benchmark.run` is given."""

import copyreg
import dis
import hashlib
import linecache
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from enum import Enum
from functools import cached_property
from importlib.util import resolve_name
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import torch

from benchmark.pickling import CACHED, pickled
from benchmark.store.keys import content_digest, digest

# What Python and pickling write into a class, and what only describes it.
BOOKKEEPING = (
    *("__dict__", "__doc__", "__firstlineno__", "__module__", "__slotnames__", "__weakref__"),
    *("__annotations__", "__annotations_cache__", "__annotate_func__", "_abc_impl"),
    *("__dataclass_fields__", "__dataclass_params__"),
)


class LiveCode:
    """Follows all that cloudpickle sends a worker for a class: methods, globals and closures.

    What lies in another module goes by name, and is listed in `modules` to be hashed as a file.
    """

    def __init__(
        self, value: object, by_value: set[str], known: Mapping[int, tuple[object, str]] = {}
    ) -> None:
        """`known` has the hashes to take for some objects, by their `id`."""
        self._by_value = by_value
        self._open: list[int] = []
        self._done = dict(known)
        self.modules: set[str] = set()
        self.lines: dict[str, list[str]] = {}
        """The text behind its code, by file name, for tracebacks."""
        self.digest = self._digest(value)

    def _digest(self, value: Any) -> str:
        if value is None or type(value) in (bool, int, float, complex, str, type(...)):
            return repr(value)
        if id(value) in self._open:
            return f"cycle {self._open.index(id(value))}"
        if id(value) not in self._done:
            self._open.append(id(value))
            self._done[id(value)] = value, digest([type(value).__name__, self._parts(value)])
            self._open.pop()
        return self._done[id(value)][1]

    def _parts(self, value: Any) -> list[str]:
        if type(value) in (bytes, bytearray):
            return [hashlib.sha256(value).hexdigest()]
        if type(value) in (set, frozenset):
            return sorted(map(self._digest, value))
        return list(map(self._digest, self._content(value)))

    def _content(self, value: Any) -> list[Any]:
        if type(value) in (tuple, list):
            return list(value)
        if type(value) in (dict, type(type.__dict__)):
            return list(value.items())
        if isinstance(value, ModuleType):
            self.modules.update(m for m in sys.modules if f"{m}.".startswith(f"{value.__name__}."))
            return [value.__name__]
        if isinstance(value, type | FunctionType) and self._goes_by_name(value):
            self.modules.add(value.__module__)
            return [value.__module__, value.__qualname__]
        if isinstance(value, type):
            own = sorted(item for item in vars(value).items() if item[0] not in BOOKKEEPING)
            return [value.__name__, value.__bases__, own]
        if isinstance(value, FunctionType):
            return self._function(value)
        if isinstance(value, torch.Tensor):
            raw = torch.empty(value.shape, dtype=value.dtype).copy_(value.detach().to_dense())
            return [
                str(value.dtype),
                list(value.shape),
                value.requires_grad,
                raw.view(-1).view(torch.uint8).numpy().tobytes(),
            ]
        return self._wrapped(value) or self._reduced(value)

    def _goes_by_name(self, value: type | FunctionType) -> bool:
        found: Any = sys.modules.get(value.__module__)
        for name in value.__qualname__.split("."):
            found = getattr(found, name, None)
        built_in = value.__module__ == "builtins"
        sent = any(f"{value.__module__}.".startswith(f"{name}.") for name in self._by_value)
        return built_in or (found is value and not sent)

    def _function(self, function: FunctionType) -> list[Any]:
        names: set[str] = set()
        code = self._code(function.__code__, names, function.__globals__)
        used = [
            (name, function.__globals__[name]) for name in sorted(names & set(function.__globals__))
        ]
        cells = []
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # It is empty.
                cells.append(cell.cell_contents)
        return [code, used, cells, function.__defaults__, function.__kwdefaults__, vars(function)]

    def _code(self, code: CodeType, names: set[str], scope: Mapping[str, Any]) -> list[Any]:
        """Its instructions, without their lines and file. Adds the globals it reads to `names`."""
        self.lines[code.co_filename] = linecache.getlines(code.co_filename)
        steps: list[tuple[str, Any]] = []
        for step in dis.get_instructions(code):
            operand = code.co_consts[step.arg or 0] if step.opcode in dis.hasconst else step.argval
            if step.opname in ("LOAD_GLOBAL", "LOAD_NAME", "STORE_GLOBAL"):
                names.add(operand)
            elif step.opname == "IMPORT_NAME":
                level, taken = steps[-2][1], steps[-1][1] or ()
                module = resolve_name("." * level + operand, scope.get("__package__"))
                self.modules.update([module, *(f"{module}.{name}" for name in taken)])
            elif isinstance(operand, CodeType):
                operand = self._code(operand, names, scope)
            if step.opname not in ("NOP", "EXTENDED_ARG"):
                steps.append((step.opname, operand))
        counts = (code.co_argcount, code.co_kwonlyargcount, code.co_flags & 0xC)
        return [steps, code.co_varnames, code.co_freevars, counts, code.co_exceptiontable]

    def _wrapped(self, value: Any) -> list[Any]:
        if isinstance(value, Enum):
            return [type(value), value.name, value.value]
        if isinstance(value, property):
            return [value.fget, value.fset]
        if isinstance(value, cached_property):
            return [value.func]
        if isinstance(value, Path) and value.is_file():
            return [content_digest(value)]
        return [value.__wrapped__] if isinstance(value, staticmethod | classmethod | CACHED) else []

    def _reduced(self, value: Any) -> list[Any]:
        reducer = copyreg.dispatch_table.get(type(value))
        try:
            reduced = reducer(value) if reducer else value.__reduce_ex__(4)
        except TypeError:
            return [str(value)]  # Such as stderr. If pickling can't send it either, that says so.
        if isinstance(reduced, str):
            return [getattr(value, "__module__", None), reduced]
        return [list(part) if isinstance(part, Iterator) else part for part in reduced]


def settings_of(modules: Iterable[str]) -> dict[str, dict[str, object]]:
    """The data in modules that run from their files, since a user may set `config.SCALE = 2`."""
    settings: dict[str, dict[str, object]] = defaultdict(dict)
    for module in sorted(set(modules) & set(sys.modules)):
        for name, value in vars(sys.modules[module]).items():
            if not (name.startswith("__") or callable(value) or isinstance(value, ModuleType)):
                with suppress(Exception):  # What can't be sent is made anew by the import.
                    pickled(value)
                    settings[module][name] = value
    return dict(settings)
