"""Generated trees and batches, and slow, obvious versions of what the losses build on."""

import os
from dataclasses import dataclass

import torch
from hypothesis import reject
from hypothesis import strategies as st

from benchmark import Batch, Hierarchy, Skip, make_loss


@st.composite
def trees(draw):
    """Up to four levels, with leaves at different depths and names that repeat."""
    branches = draw(st.lists(st.lists(st.sampled_from("abc"), max_size=3), min_size=1, max_size=9))
    return Hierarchy.from_paths([[*branch, f"c{index}"] for index, branch in enumerate(branches)])


@dataclass
class Case:
    tree: Hierarchy
    features: torch.Tensor
    logits: torch.Tensor
    labels: list[int]

    def loss(self, spec):
        try:
            loss = make_loss(spec, hierarchy=self.tree, feature_dim=self.features.shape[1])
        except Skip:
            reject()
        return loss.to(self.features.dtype)

    def batch(self, **more):
        return Batch(self.features, self.logits, torch.tensor(self.labels), **more)

    def head_for(self, loss):
        own = loss.new_classifier() or torch.nn.Linear(
            self.features.shape[1], self.tree.num_classes
        )
        return own.to(self.features.dtype)

    def nodes_at(self, depth):
        """For each class, the number of its node there."""
        nodes = [path[:depth] for path in self.tree.paths]
        return [list(dict.fromkeys(nodes)).index(node) for node in nodes]

    def cross_entropy(self):
        log_p = self.logits.log_softmax(1)
        return -sum(log_p[row, label] for row, label in enumerate(self.labels)) / len(self.labels)

    def gradients(self, value):
        inputs = [self.features, self.logits]
        return torch.autograd.grad(value, inputs, retain_graph=True, materialize_grads=True)

    def assert_agree(self, fast, slow):
        torch.testing.assert_close(fast, slow, rtol=1e-7, atol=1e-7)
        torch.testing.assert_close(self.gradients(fast), self.gradients(slow), rtol=1e-6, atol=1e-6)


@st.composite
def cases(draw, dtype=torch.float64):
    """A batch on a tree; often a degenerate one."""
    tree = draw(trees())
    generator = torch.Generator().manual_seed(draw(st.integers(0, 10_000)))
    size = draw(st.sampled_from([24, 40, 7, 3, 2, 1]))
    labels = torch.randint(tree.num_classes, (size,), generator=generator)
    features = torch.randn(size, 5, generator=generator, dtype=dtype)
    logits = torch.randn(size, tree.num_classes, generator=generator, dtype=dtype)
    match draw(st.sampled_from(["plain"] * 4 + ["one class", "equal", "zero", "huge logits"])):
        case "one class":
            labels = labels[:1].repeat(size)
        case "equal":
            features = features[:1].repeat(size, 1)
        case "zero":
            features = torch.zeros_like(features)
        case "huge logits":
            logits = 1e4 * logits.sign()
    return Case(tree, features.requires_grad_(), logits.requires_grad_(), labels.tolist())


def path_length(one, other):
    nodes = [{path[: depth + 1] for depth in range(len(path))} for path in (one, other)]
    return len(nodes[0] ^ nodes[1])


def common_height(tree, one, other):
    common = tuple(os.path.commonprefix([one, other]))  # noqa: RUF071
    return max(len(path) for path in tree.paths if path[: len(common)] == common) - len(common)


def pearson_term(distances, in_tree):
    """1 where the correlation is undefined."""
    if len(set(in_tree)) < 2:
        return 1
    return 1 - torch.stack([torch.stack(distances), torch.tensor(in_tree)]).corrcoef()[0, 1]
