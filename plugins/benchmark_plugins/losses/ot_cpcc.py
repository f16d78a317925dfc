from torch import Tensor

from benchmark import (
    Batch,
    Regularizer,
    Task,
    class_means,
    hookimpl,
    pairwise_distances,
    tree_correlation,
)


class OtCpcc(Regularizer):
    """CPCC with a transport distance between classes: the FastFT variant (Zeng et al., 2025).

    Each class spreads its samples, in batch order, evenly over [0, 1]. Two classes are as far
    apart as their samples at the same point are on average. `levels` is as in `cpcc`.
    """

    graph_safe = True
    path_lengths: Tensor

    def __init__(self, task: Task, levels: frozenset[str] | None = None) -> None:
        super().__init__()
        task.hierarchy.require_groups(levels)
        self.register_buffer("path_lengths", task.hierarchy.path_lengths(levels))

    def forward(self, batch: Batch) -> Tensor:
        labels, count = batch.labels, len(self.path_lengths)
        same = labels[:, None] == labels
        sizes, ranks = same.sum(1), same.tril(-1).sum(1)
        # In units of 1 / (n m), for classes of n and m. The two means below divide by that.
        starts, ends = ranks[:, None] * sizes, (ranks[:, None] + 1) * sizes
        overlaps = (ends.minimum(ends.T) - starts.maximum(starts.T)).clamp_min(0)
        to_samples, _, _ = class_means(overlaps * pairwise_distances(batch.features), labels, count)
        apart, classes, present = class_means(to_samples.T, labels, count)
        return 1 - tree_correlation(apart, self.path_lengths[classes[:, None], classes], present)


@hookimpl
def bench_losses() -> dict[str, type[Regularizer]]:
    return {"ot_cpcc": OtCpcc}
