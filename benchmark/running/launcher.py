"""Starts worker processes. It imports no torch, so that one can start while its parent does."""

import os
import subprocess
import sys
from typing import Self

# With the garbage collector held back, torch takes a quarter less time to import.
WORKER = (
    "import gc; gc.disable(); from benchmark.running.worker import main; "
    "gc.freeze(); gc.enable(); main()"
)
WORKER_ENVIRONMENT = {
    # glibc would hand each large tensor back to the kernel, and fault it in again next step.
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(4 << 30),
    "OPENBLAS_NUM_THREADS": "1",
    "PYTHONHASHSEED": "0",
    "PYTORCH_ENABLE_MPS_FALLBACK": "1",
}


class Launcher:
    """Fresh interpreters, not forks, so the caller needs no `__main__` guard.

    All get the environment that it was made in. With `head_start`, the first starts at once.
    """

    def __init__(self, head_start: bool = False) -> None:
        path = {"PYTHONPATH": os.pathsep.join(sys.path)}
        self._environment = WORKER_ENVIRONMENT | os.environ | path
        self._spare = self._started() if head_start else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._spare:
            with self._spare as unused:
                unused.kill()

    def take(self) -> "subprocess.Popen[bytes]":
        spare, self._spare = self._spare, None
        return spare if spare and spare.poll() is None else self._started()

    def _started(self) -> "subprocess.Popen[bytes]":
        return subprocess.Popen(
            [sys.executable, "-P", "-X", "faulthandler", "-c", WORKER],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=self._environment,
            start_new_session=True,  # Ctrl-C is for the parent, which then stops its workers.
        )
