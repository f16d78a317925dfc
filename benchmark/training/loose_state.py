"""A module's whole state: its `state_dict`, and counters, queues and flags that lie outside it."""

from collections import Counter, deque
from collections.abc import Iterator
from types import GeneratorType
from typing import Any

import numpy as np
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves

from benchmark.api.loss import Loss
from benchmark.planning.live_code import LiveCode
from benchmark.training.checkpoint import Unsavable, check_savable

OF_EVERY_MODULE = {*vars(nn.Module()), "logged"} - {"training"}
PLAIN = (bool, int, float, str, type(None))

Attributes = dict[tuple[str, str], Any]
"""By the submodule's path and the name."""


def attributes_of(top: nn.Module) -> Attributes:
    """Buffers that a `state_dict` leaves out count too."""
    found: Attributes = {}
    for path, module in top.named_modules():
        own = {name: value for name, value in vars(module).items() if name not in OF_EVERY_MODULE}
        own |= {name: module._buffers[name] for name in module._non_persistent_buffers_set}
        found |= {(path, name): value for name, value in own.items()}
    return found


class LooseState:
    """Remembers how a module began, so that a checkpoint can carry what has changed.

    Where that could not be restored exactly, `state` raises `Unsavable`.
    """

    def __init__(self, top: nn.Module) -> None:
        self._top, self._trouble = top, ""
        try:
            self._attributes, self._frame = self._hashes(), self._frame_now()
        except Exception as error:  # A plugin may hold anything, and must still train.
            self._trouble = f"something that can't be examined ({error})"

    def state(self) -> list[Any]:
        if self._trouble:
            raise Unsavable(self._trouble)
        for what, now in self._frame_now().items():
            if now != self._frame[what]:
                raise Unsavable(what)
        flags = [part.requires_grad for part in self._top.parameters()]
        return [self._top.state_dict(), self._changed(), flags]

    def marks(self) -> object:
        """Equal at two times if tensors have only been updated in place, and nothing else has."""
        if self._trouble:
            return object()
        loose = tree_leaves(list(attributes_of(self._top).values()))
        # Storages compare by identity. While they are held, no new one can take their place.
        places = [
            (it.untyped_storage(), it.requires_grad)
            for it in (*self._top.parameters(), *self._top.buffers(), *loose)
            if isinstance(it, Tensor) and not it.is_sparse
        ]
        return self._hashes(), self._frame_now(), places

    def restore(self, state: list[Any]) -> None:
        saved, changed, flags = state
        parameters = dict(self._top.named_parameters(remove_duplicate=False))
        for key, value in saved.items():
            path, _, name = key.rpartition(".")
            if isinstance(value, Tensor) and key not in parameters and name != "_extra_state":
                self._fit_buffer(path, name, value)
        self._top.load_state_dict(saved)
        for (path, name), value in changed.items():
            setattr(self._top.get_submodule(path), name, value)
        for part, flag in zip(self._top.parameters(), flags, strict=True):
            part.requires_grad_(flag)

    def _fit_buffer(self, path: str, name: str, value: Tensor) -> None:
        """It may have been made late, or have grown or changed its type."""
        module = self._top.get_submodule(path)
        now = module._buffers.get(name)
        if now is None or any(getattr(now, it) != getattr(value, it) for it in ("shape", "dtype")):
            module.register_buffer(name, value)

    def _changed(self) -> Attributes:
        values, hashes, changed = attributes_of(self._top), self._hashes(), {}
        registered = [*self._top.parameters(), *self._top.state_dict(keep_vars=True).values()]
        everything = [*values.values(), *{id(part): part for part in registered}.values()]
        uses = Counter(place for value in everything for place in _places(value))
        for key, value in values.items():
            if hashes[key] == self._attributes.get(key) and not isinstance(value, GeneratorType):
                continue
            try:
                check_savable(value)
            except Unsavable as error:
                if (
                    type(self._top.get_submodule(key[0])).get_extra_state
                    is nn.Module.get_extra_state
                ):
                    raise Unsavable(f"{error} in self.{key[1]}") from None
                continue  # It looks after that itself.
            if any(uses[place] > 1 for place in _places(value)):
                raise Unsavable(f"self.{key[1]} in memory that something else shares")
            changed[key] = value
        return changed

    def _hashes(self) -> dict[tuple[str, str], str]:
        saved = [*self._top.modules(), *self._top.state_dict(keep_vars=True).values()]
        known = {id(part): (part, "saved") for part in saved}
        return {
            key: repr(value) if type(value) in PLAIN else LiveCode(value, set(), known).digest
            for key, value in attributes_of(self._top).items()
        }

    def _frame_now(self) -> dict[str, object]:
        """What must stay as it began, by the words for a change."""
        modules = list(self._top.modules())
        classes = (type(part) for part in modules if isinstance(part, Loss))
        hooks = [len(v) for it in modules for k, v in vars(it).items() if k.endswith("_hooks")]
        return {
            "state on a loss's class, or in a global": [
                LiveCode(cls, {cls.__module__}).digest for cls in classes
            ],
            "a layer that was added during training": len(
                list(self._top.named_modules(remove_duplicate=False))
            ),
            "a hook that was added during training": hooks,
        }


def _places(value: Any) -> Iterator[int]:
    """The memory in `value` that can be changed in place."""
    if isinstance(value, Tensor) and not value.is_sparse:
        yield value.untyped_storage()._cdata
    elif isinstance(value, np.ndarray):
        yield id(value if value.base is None else value.base)
    elif isinstance(value, list | dict | set | deque | tuple):
        yield from [] if isinstance(value, tuple) else [id(value)]
        for item in value.values() if isinstance(value, dict) else value:
            yield from _places(item)
