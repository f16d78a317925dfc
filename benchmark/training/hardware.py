"""The choice of device, precision and threads."""

import platform
from collections.abc import Sequence
from functools import cache

import joblib
import torch

from benchmark.errors import InputError, unknown

MOST_THREADS = 16


def choose_devices(names: str | Sequence[str] = "auto") -> list[torch.device]:
    """`auto` is every CUDA GPU if there is one, else MPS, else the CPU. Commas make a list."""
    words = (names if isinstance(names, str) else ",".join(names)).lower().split(",")
    devices = list(dict.fromkeys(found for word in words for found in _named(word.strip())))
    if len({device.type for device in devices}) > 1:
        raise InputError(f"the devices must be of one kind, not {', '.join(map(str, devices))}")
    return devices


def _named(name: str) -> list[torch.device]:
    if name == "cpu":
        return [torch.device(name)]
    # The count alone includes GPUs whose driver is too old for this torch.
    usable = torch.cuda.device_count() if torch.cuda.is_available() else 0
    gpus = [f"cuda:{index}" for index in range(usable)]
    present = [*gpus, *(["mps"] if torch.backends.mps.is_available() else []), "cpu"]
    name = f"cuda:{name}" if name.isdigit() else name
    chosen = {"auto": gpus or present[:1], "cuda": gpus or [name]}.get(name, [name])
    if chosen[0] in present:
        return list(map(torch.device, chosen))
    if name.partition(":")[0] in ("cuda", "mps"):
        raise InputError(f"this machine has no device {name!r}. It has: {', '.join(present)}")
    raise unknown("device", name, ["auto", "cpu", "cuda", "mps"])


def device_name(device: torch.device) -> str:
    if device.type == "cuda":
        return f"cuda ({torch.cuda.get_device_name(device)})"
    return f"{device.type} ({platform.machine()})"


def choose_precision(requested: str, device: torch.device, heavy: bool) -> str:
    """`auto` is bfloat16 where the hardware has it natively and it pays."""
    if requested != "auto":
        return requested
    if device.type == "cuda":
        pays = torch.cuda.get_device_capability(device) >= (8, 0)
    else:
        pays = device.type == "cpu" and heavy and torch.cpu._is_avx512_bf16_supported()
    return "bfloat16" if pays else "float32"


@cache
def cores() -> int:
    """Those that this process may use, under any container or scheduler limit."""
    return int(joblib.cpu_count())


def choose_threads(heavy: bool) -> int:
    """Rounding follows the thread count, so it must not depend on what else is running."""
    return min(cores(), MOST_THREADS) if heavy else 1
