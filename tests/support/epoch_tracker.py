"""A plugin file that times epochs, for `make perf`."""

import time
from collections import defaultdict
from pathlib import Path

from benchmark import Tracker, hookimpl


class Epochs(Tracker):
    """Writes a line for each training, of the times at which its epochs ended."""

    def __init__(self):
        self.ends = defaultdict(list)

    def epoch_finished(self, training, epoch, values):
        self.ends[training.key].append(time.time())

    def training_ended(self, training, finished):
        with Path("epochs").open("a") as log:
            print(*self.ends[training.key], file=log)


@hookimpl
def bench_trackers():
    return {"epochs": Epochs}
