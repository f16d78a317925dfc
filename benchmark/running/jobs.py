"""Does one job, a training or a cell's measurement, in whatever process."""

import errno
import gc
import linecache
import pickle
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any

import torch

from benchmark.planning.cells import Cell
from benchmark.planning.plugin import Plugin
from benchmark.planning.snapshot import Snapshot, Source
from benchmark.running.evaluate import evaluate
from benchmark.running.messages import Failed
from benchmark.training.hardware import choose_threads
from benchmark.training.job import Training
from benchmark.training.model import Workplace
from benchmark.training.replay import Uncapturable
from benchmark.training.train import Monitor, train

OUT_OF_MEMORY = ("out of memory", "can't allocate memory", "CUBLAS_STATUS_ALLOC_FAILED")


@dataclass(frozen=True)
class Workshop:
    """All that a worker needs besides its jobs."""

    sources: Mapping[str, Source]
    live_lines: Mapping[str, list[str]]
    live_settings: Mapping[str, bytes]
    place: Workplace

    def open(self) -> None:
        torch.set_flush_denormal(True)
        if self.place.device.type == "cuda":
            torch.cuda.set_device(self.place.device)
            torch.cuda.set_stream(torch.cuda.Stream())  # The default one can't be captured.
            torch.backends.cudnn.benchmark = True
        for file, lines in self.live_lines.items():
            linecache.cache[file] = (0, None, lines, file)

    def do(self, pickled_job: bytes, monitor: Monitor) -> None:
        """Each job imports its plugins afresh, so that no state of theirs passes to the next."""
        if self.live_lines:
            gc.collect()  # Else cloudpickle would reuse the last job's copy of a given class.
        with Snapshot(self.sources).alone():
            job: Training | Cell = pickle.loads(pickled_job)
            for part in job.components:
                self._import(part.plugin)
            torch.set_num_threads(choose_threads(job.heavy))
            if isinstance(job, Cell):
                evaluate(job, self.place)
            else:
                train(job, self.place, monitor)

    def _import(self, plugin: Plugin) -> None:
        if plugin.provider:
            import_module(plugin.provider)
            return
        for module, values in pickle.loads(self.live_settings[plugin.full_name]).items():
            vars(import_module(module)).update(values)

    def failure(self, error: BaseException, spoils_worker: bool) -> Failed:
        """What is shown starts at the first frame in a plugin. The log has them all."""
        trace = traceback.TracebackException.from_exception(error)
        details = "".join(trace.format())
        files = {*self.live_lines, *(str(source.path) for source in self.sources.values())}
        first = next((n for n, frame in enumerate(trace.stack) if frame.filename in files), -1)
        del trace.stack[:first]
        shown = "".join(trace.format())
        if isinstance(error, Uncapturable):
            return Failed("no CUDA graph", str(error), details, True, uncapturable=True)
        if isinstance(error, MemoryError | torch.OutOfMemoryError) or any(
            text in str(error) for text in OUT_OF_MEMORY
        ):
            return Failed("out of memory", shown, details, True, for_want_of_memory=True)
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            shown = f"Can't write to {self.place.results.root}: {error.strerror}."
            return Failed("the disk is full", shown, details, spoils_worker)
        return Failed(type(error).__name__, shown, details, spoils_worker)


def switches() -> list[tuple[Callable[[Any], object], object]]:
    """PyTorch's global settings, which a plugin may flip: each one's setter and value."""
    backends: Any = torch.backends
    precise = (backends.cuda.matmul, backends.cudnn.conv, backends.mkldnn.matmul)
    attributes = [
        *((backend, "fp32_precision") for backend in precise),
        *((backend, "enabled") for backend in (backends.mkldnn, backends.cudnn)),
        (backends.cudnn, "deterministic"),
    ]
    return [
        *((partial(setattr, owner, name), getattr(owner, name)) for owner, name in attributes),
        (torch.set_default_dtype, torch.get_default_dtype()),
        (torch.use_deterministic_algorithms, torch.are_deterministic_algorithms_enabled()),
        (torch.set_anomaly_enabled, torch.is_anomaly_enabled()),
    ]
