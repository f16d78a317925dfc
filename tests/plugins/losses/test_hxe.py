import math

import torch
from hypothesis import given

from benchmark import Batch, Hierarchy, make_loss
from generated import cases


def slow_hxe(case, alpha):
    def log_mass(row, node):
        below = [i for i, path in enumerate(case.tree.paths) if path[: len(node)] == node]
        return case.logits[row, below].logsumexp(0)

    total = 0
    for row, label in enumerate(case.labels):
        path = case.tree.paths[label]
        for depth in range(1, len(path) + 1):
            conditional = log_mass(row, path[:depth]) - log_mass(row, path[: depth - 1])
            total = total - math.exp(-alpha * depth) * conditional
    return total / len(case.labels)


@given(cases())
def test_agrees_with_a_walk_down_the_tree(case):
    case.assert_agree(case.loss("hxe(alpha=0.3)")(case.batch()), slow_hxe(case, 0.3))


def test_levels_leave_the_others_out():
    paths = [[f"g{i % 2}", f"m{i % 4}", f"c{i}"] for i in range(8)]
    deep = Hierarchy.from_paths(paths, levels=["coarse", "mid"])
    shallow = Hierarchy.from_paths([path[1:] for path in paths])
    batch = Batch(torch.zeros(8, 1), torch.arange(64.0).view(8, 8).sin(), torch.arange(8))
    thinned = make_loss("hxe(levels=mid)", hierarchy=deep, feature_dim=1)(batch)
    assert thinned == make_loss("hxe", hierarchy=shallow, feature_dim=1)(batch)
