"""A plugin file that counts replays, and gives the CPU graphs with CUDA's rules.

By those, a capture changes no tensor and can read no value. A replay runs the same operations on
the same memory, and no Python of the plugins'. With NO_GRAPHS set, every step is eager.
"""

import os
import signal
from functools import partial
from pathlib import Path

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from benchmark import hookimpl
from benchmark.training.replay import CAPTURES
from benchmark_plugins.datasets.digits import Digits


def tensors(*values):
    return [value for value in tree_leaves(values) if isinstance(value, torch.Tensor)]


def memory(tensor):
    return tensor.untyped_storage()._cdata


class Recording(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.operations, self.before = [], {}

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        if operation in (
            torch.ops.aten._local_scalar_dense.default,
            torch.ops.aten.nonzero.default,
        ):
            raise RuntimeError("operation not permitted when stream is capturing")
        given = tensors(args, kwargs)
        for tensor in given:
            if memory(tensor) not in self.before:
                storage = tensor.untyped_storage()
                self.before[memory(tensor)] = storage, storage.clone()
        result = operation(*args, **(kwargs or {}))
        shared = set(map(memory, given))
        made = {n: it for n, it in enumerate(tensors(result)) if memory(it) not in shared}
        self.operations.append((operation, args, kwargs or {}, made))
        return result

    @torch.no_grad()
    def replay(self):
        for operation, args, kwargs, made in self.operations:
            result = tensors(operation(*args, **kwargs))
            for number, tensor in made.items():
                tensor.data.copy_(result[number])


def capture_on_the_cpu(work):
    with torch.random.fork_rng(devices=[]), Recording() as recording:
        outputs = work()
    for storage, content in recording.before.values():
        storage.copy_(content)
    return outputs, recording.replay


def counted(capture, work):
    outputs, replay = capture(work)

    def replay_and_count():
        replay()
        with Path("replays").open("a") as log:
            log.write(".")
            if str(log.tell()) == os.environ.get("STOP_AT_REPLAY"):
                signal.raise_signal(signal.SIGTERM)

    return outputs, replay_and_count


class Replayed(Digits):
    """Digits, in a worker that has imported this file."""


torch.backends.cudnn.benchmark = False  # Else two runs could choose different kernels.
if "cpu" not in CAPTURES:
    for kind, capture in (CAPTURES | {"cpu": capture_on_the_cpu}).items():
        CAPTURES[kind] = None if "NO_GRAPHS" in os.environ else partial(counted, capture)


@hookimpl
def bench_datasets():
    return {"replayed": Replayed}
