"""Nested tensors and plain values in one safetensors file. Nothing is pickled."""

import hashlib
import json
import os
import random
from collections import OrderedDict, deque
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from benchmark.store.atomic import replacing

SEQUENCES = {kind.__name__: kind for kind in (list, tuple, set, torch.Size)}
MAPPINGS = {kind.__name__: kind for kind in (dict, OrderedDict)}


class Unsavable(TypeError):
    """The state holds an object that only a pickle could restore."""


class Damaged(ValueError):
    pass


def write(path: Path, state: object) -> None:
    tensors: dict[str, Tensor] = {}
    outline = json.dumps(_outline(state, tensors))
    metadata = {"outline": outline, "sha256": _hash(outline, tensors)}
    with replacing(path) as temporary:
        temporary.write_bytes(safetensors.torch.save(tensors, metadata))
        with temporary.open("rb+") as file:  # Else a power cut could cost the last good one too.
            os.fsync(file.fileno())


def check_savable(value: object) -> None:
    _outline(value, {})


def read(path: Path, device: torch.device) -> Any:
    """Tensors that were on an accelerator go to `device`."""
    try:
        with safetensors.safe_open(path, "pt") as file:
            metadata = file.metadata()
        tensors = safetensors.torch.load(path.read_bytes())
        if _hash(metadata["outline"], tensors) != metadata["sha256"]:
            raise Damaged("its content does not match its hash")
    except (safetensors.SafetensorError, KeyError, TypeError):
        raise Damaged("it is cut short or overwritten") from None
    return _filled(json.loads(metadata["outline"]), tensors, device)


def _outline(value: Any, tensors: dict[str, Tensor]) -> Any:
    kind = type(value)
    if value is None or kind in (bool, int, float, str):
        return value
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biuf":
        return [
            "numpy",
            value.dtype.str,
            _outline(torch.tensor(np.array(value)), tensors),
            kind is np.ndarray,
        ]
    if isinstance(value, Tensor) and value.layout == torch.strided:
        if value.is_leaf and value.requires_grad:
            raise Unsavable("a tensor that takes gradients and is no parameter")
        name = str(len(tensors))
        tensors[name] = value.detach().to("cpu", memory_format=torch.contiguous_format, copy=True)
        return ["tensor", name, value.is_cpu, torch.empty_like(value, device="meta").stride()]
    if isinstance(value, torch.Generator):
        return ["generator", _outline(value.get_state(), tensors), value.device.type == "cpu"]
    if kind is random.Random:
        return ["python generator", _outline(value.getstate(), tensors)]
    if kind is np.random.Generator and type(value.bit_generator) is np.random.PCG64:
        return ["numpy generator", value.bit_generator.state]
    if kind in SEQUENCES.values():
        return [kind.__name__, [_outline(item, tensors) for item in value]]
    if kind is deque:
        return ["deque", _outline(list(value), tensors), value.maxlen]
    if kind in MAPPINGS.values():
        return [kind.__name__, _outline(list(value.items()), tensors)]
    raise Unsavable(f"a {kind.__name__}")


def _filled(outline: Any, tensors: dict[str, Tensor], device: torch.device) -> Any:
    match outline:
        case ["numpy", dtype, content, is_array]:
            array = _filled(content, tensors, device).numpy().astype(dtype)
            return array if is_array else array[()]
        case ["tensor", name, on_cpu, strides]:  # Rounding can follow the layout.
            saved, place = tensors[name], "cpu" if on_cpu else device
            return saved.new_empty_strided(saved.shape, strides, device=place).copy_(saved)
        case ["python generator", state]:
            python = random.Random()
            python.setstate(_filled(state, tensors, device))
            return python
        case ["numpy generator", state]:
            numpy = np.random.default_rng()
            numpy.bit_generator.state = state
            return numpy
        case ["generator", state, on_cpu]:
            generator = torch.Generator("cpu" if on_cpu else device)
            return generator.set_state(_filled(state, tensors, device))
        case ["deque", items, most]:
            return deque(_filled(items, tensors, device), most)
        case [kind, items] if kind in SEQUENCES:
            return SEQUENCES[kind]([_filled(item, tensors, device) for item in items])
        case [kind, items]:
            return MAPPINGS[kind](_filled(items, tensors, device))
    return outline


def _hash(outline: str, tensors: dict[str, Tensor]) -> str:
    hasher = hashlib.sha256(outline.encode())
    for _, tensor in sorted(tensors.items()):
        hasher.update(f"{tensor.dtype}{list(tensor.shape)}".encode())
        hasher.update(tensor.reshape(-1).view(torch.uint8).numpy().data)
    return hasher.hexdigest()
