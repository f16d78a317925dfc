"""Stand-ins for a GPU, which show on any machine what would go wrong on one."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

PRETEND = torch.device("cpu", 1)
MOVE = ("to", "type_as", "cpu", "type", "tensor", "as_tensor")
# These take tensors from both places, and the result stays with the first.
CROSS = ("copy_", "__set__", "_has_compatible_shallow_copy_type", "expand_as", "view_as")
INDEX = ("__getitem__", "__setitem__")


class LeftOnTheCpu(RuntimeError):
    pass


class PretendDevice(TorchFunctionMode):
    """Real values on the CPU, with a GPU's rule that an operation takes tensors from one place.

    Unlike `meta`, it runs code that reads values, so it suits a plugin that is not `graph_safe`.
    """

    def __init__(self, tensors: Iterable[Tensor], generator: torch.Generator | None = None) -> None:
        super().__init__()
        self._storages: dict[int, torch.UntypedStorage] = {}
        self._generator = generator
        self.uploads = 0
        for tensor in tensors:
            self.put(tensor)

    def put(self, tensor: Tensor) -> None:
        with suppress(NotImplementedError):
            self._storages[tensor.untyped_storage()._cdata] = tensor.untyped_storage()

    def holds(self, tensor: Tensor) -> bool:
        """A tensor with no storage, as in `vmap`, gets the benefit of the doubt."""
        with suppress(NotImplementedError):
            return tensor.untyped_storage()._cdata in self._storages
        return True

    def __torch_function__(
        self,
        function: Callable[..., Any],
        types: object,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        kwargs, name = kwargs or {}, getattr(function, "__name__", "")
        given = tree_leaves([args, kwargs])
        tensors = [value for value in given if isinstance(value, Tensor)]
        there = any(map(self.holds, tensors))
        if there and function == Tensor.device.__get__:
            return PRETEND
        if there and name in ("numpy", "__array__") and not kwargs.get("force"):
            raise LeftOnTheCpu("NumPy gets a tensor from the device, with no .cpu() first")

        if name in CROSS or (name in INDEX and self.holds(args[0])):
            there = self.holds(args[0])
        elif there and name not in MOVE and any(t.ndim and not self.holds(t) for t in tensors):
            raise LeftOnTheCpu(f"{name.strip('_')} gets a tensor that is still on the CPU")
        destination = self._destination(name, args, kwargs)
        result = function(*args, **kwargs)
        if name in MOVE and destination is not None and isinstance(result, Tensor):
            self.uploads += destination and not (tensors and self.holds(tensors[0]))
            result = result.clone()
        there = there if destination is None else destination
        if self._generator and any(value is self._generator for value in given) and not there:
            raise LeftOnTheCpu(f"{name} draws on the CPU from a generator that is on the device")
        for value in tree_leaves(result) if there else ():
            if isinstance(value, Tensor):
                self.put(value)
        return result

    def _destination(
        self, name: str, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> bool | None:
        """Whether the call asks for the device, for the CPU, or for neither."""
        if name == "cpu" or (name == "type" and isinstance(args[-1], type)):
            return False
        for value in [kwargs.get("device"), *(args[1:] if name in ("to", "type_as") else ())]:
            if isinstance(value, Tensor):
                return self.holds(value)
            if isinstance(value, str | torch.device):
                return torch.device(value) == PRETEND
        return None


class MetaTrace(TorchDispatchMode):
    """Lists what a CUDA graph would capture. Use it with tensors on `meta`, which have no values.

    So reading a value raises, as does a shape that depends on one.
    """

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.operations: list[str] = []

    def __torch_dispatch__(
        self,
        operation: Callable[..., Any],
        types: object,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        described = []
        for value in tree_leaves([args, kwargs]):
            if isinstance(value, Tensor) and value.is_cpu and value.ndim:
                raise LeftOnTheCpu(f"{operation} gets a tensor that is still on the CPU")
            if isinstance(value, Tensor):
                value = value.item() if value.is_cpu else value.shape
            described.append(value)
        self.operations.append(f"{operation}{described}")
        return operation(*args, **(kwargs or {}))
