"""A plugin file whose loss is `erm`, in a worker that times its forward, backward and update."""

import os
import time

import numpy as np

from benchmark import hookimpl
from benchmark.training import train
from benchmark.training.optimizer import Optimizer
from benchmark_plugins.losses.erm import Erm


def clock(owner, name):
    function = getattr(owner, name)

    def clocked(*arguments):
        started = time.perf_counter()
        result = function(*arguments)
        total[0] += time.perf_counter() - started
        return result

    setattr(owner, name, clocked)


if train.step.__name__ == "step":  # Each job imports this file afresh.
    total = memoryview(np.memmap(f"{os.getpid()}.seconds", float, "w+", shape=1))
    clock(train, "step")
    clock(Optimizer, "step")


class Clocked(Erm):
    pass


@hookimpl
def bench_losses():
    return {"clocked": Clocked}
