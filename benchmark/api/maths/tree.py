"""Sums over a class tree, and agreement with it. Memory stays within batch × classes."""

import torch
from torch import Tensor

from benchmark.api.maths.geometry import masked_pearson


def sum_by_node(values: Tensor, nodes: Tensor, count: int) -> Tensor:
    """Adds up the columns of `values` [n, classes] that share a node: [n, count]."""
    return values.new_zeros(len(values), count).index_add(1, nodes, values)


def ancestor_log_probabilities(logits: Tensor, labels: Tensor, ancestors: Tensor) -> Tensor:
    """log p of each label's node at each level: [levels, n]. `ancestors` is [levels, classes]."""
    below = ancestors[:, labels, None] == ancestors[:, None]
    return logits.log_softmax(1).where(below, -torch.inf).logsumexp(2)


def tree_correlation(distances: Tensor, path_lengths: Tensor, present: Tensor) -> Tensor:
    """CPCC: Pearson's correlation of two square matrices, over the pairs that are `present`."""
    return masked_pearson(distances, path_lengths, (present[:, None] & present).triu(1))
