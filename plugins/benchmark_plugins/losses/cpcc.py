from typing import Literal

import torch
from torch import Tensor

from benchmark import (
    Batch,
    Regularizer,
    Skip,
    Task,
    class_means,
    hookimpl,
    pairwise_distances,
    tree_correlation,
    unit_rows,
)

BALL_MARGIN = 1e-5
DIFFERENCES_AT_ONCE = 1 << 26


class Cpcc(Regularizer):
    """Make distances between class means follow the tree (Zeng et al., 2023).

    The term is 1 - Pearson(distance between means, path length) over the pairs of classes in
    the batch. `levels` picks the levels of the tree that count.
    """

    graph_safe = True
    path_lengths: Tensor

    def __init__(
        self,
        task: Task,
        metric: Literal["l2", "l1", "poincare"] = "l2",
        levels: frozenset[str] | None = None,
    ) -> None:
        super().__init__()
        self.metric = metric
        self.register_buffer("path_lengths", task.hierarchy.path_lengths(levels))

    def check(self) -> None:
        if len(self.path_lengths[self.path_lengths > 0].unique()) < 2:
            raise Skip("cpcc needs a tree in which some classes are closer than others")

    def forward(self, batch: Batch) -> Tensor:
        means, classes, present = class_means(batch.features, batch.labels, len(self.path_lengths))
        in_tree = self.path_lengths[classes[:, None], classes]
        return 1 - tree_correlation(self._distances(means), in_tree, present)

    def _distances(self, means: Tensor) -> Tensor:
        if self.metric == "l1":
            return _manhattan_distances(means)
        if self.metric == "l2":
            return pairwise_distances(means)
        # Every mean lies at radius r, where arcosh(1 + 2d² / (1 - r²)²) = 2 arsinh(d / (1 - r²)).
        chords = (1 - BALL_MARGIN) * pairwise_distances(unit_rows(means))
        return 2 * torch.asinh(chords / (BALL_MARGIN * (2 - BALL_MARGIN)))


def _manhattan_distances(points: Tensor) -> Tensor:
    """Above the diagonal only."""
    count = len(points)
    # On CUDA, pdist's backward pass holds every difference at once.
    parts = points.split(max(1, DIFFERENCES_AT_ONCE // count**2), dim=1)
    first, *rest = (torch.pdist(part, 1) for part in parts)
    rows, columns = torch.triu_indices(count, count, 1, device=points.device)
    return (
        points.new_zeros(count**2)
        .scatter(0, rows * count + columns, sum(rest, first))
        .view(count, -1)
    )


@hookimpl
def bench_losses() -> dict[str, type[Regularizer]]:
    return {"cpcc": Cpcc}
