import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from benchmark import Batch, InputError, Objective, Task, hookimpl, sum_by_node, unit_rows

MARGIN = 3
VALUES_AT_ONCE = 1 << 21


class UnitLinear(nn.Linear):
    """A linear head with no bias, whose rows have length 1."""

    def __init__(self, features: int, classes: int) -> None:
        super().__init__(features, classes, bias=False)

    def forward(self, features: Tensor) -> Tensor:
        return features @ unit_rows(self.weight).T


class Haf(Objective):
    """Hierarchy-aware features (Garg et al., 2022): a head for each level, kept consistent.

    The finest head is the classifier, in place of the backbone's. `levels` picks the levels of
    the tree that count.
    """

    graph_safe = True
    ancestors: Tensor
    parents: Tensor

    def __init__(self, task: Task, levels: frozenset[str] | None = None) -> None:
        super().__init__()
        task.hierarchy.require_groups(levels)
        ancestors = task.hierarchy.ancestors(levels)
        self.width, self.counts = task.feature_dim, (ancestors.amax(1) + 1).tolist()
        self.heads = nn.ModuleList(UnitLinear(self.width, count) for count in self.counts[:-1])
        parents = torch.zeros_like(ancestors[1:]).scatter(1, ancestors[1:], ancestors[:-1])
        self.register_buffer("ancestors", ancestors)
        self.register_buffer("parents", parents)

    def new_classifier(self) -> nn.Module:
        return UnitLinear(self.width, self.counts[-1])

    def forward(self, batch: Batch) -> Tensor:
        if not isinstance(batch.head, UnitLinear):
            raise InputError("haf needs Batch(head=…), with the head from new_classifier()")
        heads = [head for head in (*self.heads, batch.head) if isinstance(head, nn.Linear)]
        softmaxes = [head(batch.features).softmax(1) for head in self.heads]
        softmaxes.append(batch.logits.softmax(1))
        rows = [unit_rows(head.weight) for head in heads]

        total = functional.cross_entropy(batch.logits, batch.labels)
        for level, count in enumerate(self.counts[:-1]):
            parents = self.parents[level, : self.counts[level + 1]]
            own, summed = softmaxes[level], sum_by_node(softmaxes[level + 1], parents, count)
            disagreement = _entropy((own + summed) / 2) - (_entropy(own) + _entropy(summed)) / 2
            children = unit_rows(sum_by_node(rows[level + 1].T, parents, count).T)
            alignment = (rows[level] * children).sum(1)
            margin = _margin(own, self.ancestors[level, batch.labels])
            total = total + disagreement.mean() - alignment.mean() + margin
        return total


def _margin(softmax: Tensor, nodes: Tensor) -> Tensor:
    """The mean of max(0, 3 - JS) over pairs of different nodes. JS never passes log 2."""
    differ = (nodes[:, None] != nodes).to(softmax.dtype)
    # By symmetry, the pairs' mixtures have the total entropy -Σ p · log_mixtures. Held constant,
    # those logs also give its gradient, but for a shift of each row that a softmax ignores. So
    # nothing of size batch² × nodes is kept.
    with torch.no_grad():
        halves, log_mixtures = (softmax + _floor(softmax)) / 2, torch.empty_like(softmax)
        rows = max(1, VALUES_AT_ONCE // softmax.numel())
        for some, weights, out in zip(
            *(x.split(rows) for x in (halves, differ, log_mixtures)), strict=True
        ):
            out.copy_((weights[:, None] @ (some[:, None] + halves).log_())[:, 0])
    divergence = -(softmax * log_mixtures).sum() - differ.sum(1) @ _entropy(softmax)
    return (MARGIN * differ.sum() - divergence) / differ.sum().clamp_min(1)


def _entropy(probabilities: Tensor) -> Tensor:
    return -(probabilities * (probabilities + _floor(probabilities)).log()).sum(-1)


def _floor(values: Tensor) -> float:
    return math.sqrt(torch.finfo(values.dtype).tiny)


@hookimpl
def bench_losses() -> dict[str, type[Objective]]:
    return {"haf": Haf}
