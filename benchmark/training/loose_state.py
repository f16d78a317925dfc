"""What a plugin keeps outside its `state_dict`: a counter, a queue, a fitted attribute."""

from typing import Any

from torch import nn

from benchmark.api.loss import Loss
from benchmark.planning.live_code import LiveCode
from benchmark.training.checkpoint import Unsavable

OF_EVERY_MODULE = {*vars(nn.Module()), "logged"} - {"training"}
PLAIN = (bool, int, float, str, type(None))


def attributes_of(top: nn.Module) -> dict[tuple[str, str], Any]:
    """By the submodule's path and the name. Buffers that a `state_dict` leaves out count too."""
    found: dict[tuple[str, str], Any] = {}
    for path, module in top.named_modules():
        own = {name: value for name, value in vars(module).items() if name not in OF_EVERY_MODULE}
        own |= {name: module._buffers[name] for name in module._non_persistent_buffers_set}
        found |= {(path, name): value for name, value in own.items()}
    return found


class LooseState:
    """Remembers how the attributes began, so that a checkpoint can carry those that changed."""

    def __init__(self, top: nn.Module) -> None:
        self._top = top
        self._attributes, self._classes = self._hashes(), self._class_hashes()

    def changed(self) -> dict[tuple[str, str], Any]:
        if self._class_hashes() != self._classes:
            raise Unsavable("state on a loss's class, or in a global")
        values, now = attributes_of(self._top), self._hashes()
        return {key: values[key] for key in now if now[key] != self._attributes.get(key)}

    def restore(self, values: dict[tuple[str, str], Any]) -> None:
        for (path, name), value in values.items():
            setattr(self._top.get_submodule(path), name, value)

    def _hashes(self) -> dict[tuple[str, str], str]:
        saved = [*self._top.modules(), *self._top.state_dict(keep_vars=True).values()]
        known = {id(part): (part, "saved") for part in saved}
        return {
            key: repr(value) if type(value) in PLAIN else LiveCode(value, set(), known).digest
            for key, value in attributes_of(self._top).items()
        }

    def _class_hashes(self) -> list[str]:
        classes = (type(part) for part in self._top.modules() if isinstance(part, Loss))
        return [LiveCode(cls, {cls.__module__}).digest for cls in classes]
