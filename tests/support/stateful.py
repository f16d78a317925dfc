"""Losses with every kind of state, for tests of checkpoints. Loaded with `--plugin`."""

import collections
import os
import random
import time
from pathlib import Path

import numpy as np
import torch

from benchmark import Regularizer, hookimpl


class Stateful(Regularizer):
    """A parameter, a buffer, plain attributes, and draws from all three global generators."""

    def __init__(self, task):
        super().__init__()
        self.centers = torch.nn.Parameter(torch.zeros(task.num_classes, task.feature_dim))
        self.register_buffer("average", torch.zeros(task.feature_dim))
        self.steps, self.recent = 0, collections.deque(maxlen=3)

    def forward(self, batch):
        with Path("steps.txt").open("a") as file:
            file.write(f"{os.getpid()}\n")
        time.sleep(float(os.environ.get("SECONDS_A_STEP", 0)))
        self.steps += 1
        self.recent.append(batch.features.detach().mean())
        self.average.lerp_(batch.features.detach().mean(0), 0.1)
        noise = torch.rand(()) + np.random.randn() + random.gauss(0, 1) + self.steps % 3
        self.log("noise", noise)
        target = self.centers[batch.labels] + 0.1 * (self.average + noise + sum(self.recent))
        return 0.01 * (batch.features - target).square().mean()


@hookimpl
def bench_losses():
    return {"stateful": Stateful}
