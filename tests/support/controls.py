"""Plugins that rig the two-domain protocols, so that the right score is known."""

from dataclasses import replace

import numpy as np

from benchmark import Stage, hookimpl
from benchmark_plugins.datasets.digits import Digits
from benchmark_plugins.protocols.merged import Merged
from benchmark_plugins.protocols.zero_shot import ZeroShot


class Shuffled(Digits):
    def load(self, files):
        data, shuffle = super().load(files), np.random.default_rng(0).permutation
        return replace(
            data, train_labels=shuffle(data.train_labels), test_labels=shuffle(data.test_labels)
        )


class OneEncoder:
    def stages(self, data):
        museum = Stage(super().stages(data)[0].images)
        return [museum, museum]


class MergedWithItself(OneEncoder, Merged):
    pass


class ZeroShotToItself(OneEncoder, ZeroShot):
    pass


@hookimpl
def bench_datasets():
    return {"shuffled": Shuffled}


@hookimpl
def bench_protocols():
    return {"merged_with_itself": MergedWithItself, "zero_shot_to_itself": ZeroShotToItself}
