"""Runs the grid that its one argument describes, in JSON."""

import json
import sys

import torch

from plain import datasets
from plain.protocols import Experiments

if __name__ == "__main__":
    grid = json.loads(sys.argv[1])
    torch.backends.cudnn.benchmark = True
    data = datasets.load(grid["dataset"], grid["root"], grid["recipe"]["image_size"])
    for seed in range(grid["seeds"]):
        for loss in grid["losses"]:
            torch.manual_seed(seed)
            experiments = Experiments(*data, grid["backbone"], loss, grid["recipe"], grid["fill"])
            for protocol in grid["protocols"]:
                print(loss, protocol, seed, getattr(experiments, protocol)())
