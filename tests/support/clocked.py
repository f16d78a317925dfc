"""A plugin file whose loss is `erm`, in a worker that times its forward, backward and update."""

import time
from pathlib import Path

from benchmark import hookimpl
from benchmark.training import train
from benchmark.training.optimizer import Optimizer
from benchmark_plugins.losses.erm import Erm


def clock(owner, name):
    function = getattr(owner, name)

    def clocked(*arguments):
        started = time.perf_counter()
        result = function(*arguments)
        print(time.perf_counter() - started, file=log, flush=True)
        return result

    setattr(owner, name, clocked)


if train.step.__name__ == "step":  # Each job imports this file afresh.
    log = Path("steps").open("a")  # noqa: SIM115
    clock(train, "step")
    clock(Optimizer, "step")


class Clocked(Erm):
    pass


@hookimpl
def bench_losses():
    return {"clocked": Clocked}
