import torch
from pydantic import NonNegativeFloat
from torch import Tensor

from benchmark import (
    Batch,
    Regularizer,
    Task,
    class_means,
    hookimpl,
    pairwise_distances,
    tree_correlation,
    unit_rows,
)

LARGEST_NORM = 0.996


class HypStructure(Regularizer):
    """CPCC in the Poincaré ball, over all nodes of the tree in the batch (Sinha et al., 2024).

    A node's prototype is the hyperbolic mean of the samples below it. `centering` weighs the
    distance of the root's from the origin. `levels` picks the levels of the tree that count.
    """

    graph_safe = True
    ancestors: Tensor
    a_class_below: Tensor
    depths: Tensor
    common_depths: Tensor

    def __init__(
        self, task: Task, centering: NonNegativeFloat = 0.01, levels: frozenset[str] | None = None
    ) -> None:
        super().__init__()
        tree, self.centering = task.hierarchy, centering
        tree.require_groups(levels)
        ancestors = tree.ancestors(levels)
        ancestors = torch.cat([torch.zeros_like(ancestors[:1]), ancestors])  # The root first.
        self.counts = (ancestors.amax(1) + 1).tolist()
        classes = torch.arange(task.num_classes).expand_as(ancestors)
        below = torch.zeros_like(ancestors).scatter_reduce(1, ancestors, classes, "amax")
        self.register_buffer("ancestors", ancestors)
        self.register_buffer("a_class_below", below)
        self.register_buffer("depths", tree.depths(levels))
        self.register_buffer("common_depths", tree.common_depths(levels))

    def forward(self, batch: Batch) -> Tensor:
        lifted, labels, by_level = _on_the_hyperboloid(batch.features), batch.labels, []
        for depth, count in enumerate(self.counts):
            means, nodes, present = class_means(lifted, self.ancestors[depth, labels], count)
            below = self.a_class_below[depth, nodes]
            is_node = self.depths[below] >= depth  # Not a shallow leaf standing for itself.
            by_level.append((means, below, torch.full_like(below, depth), present & is_node))
        means, below, depths, present = map(torch.cat, zip(*by_level, strict=True))

        klein = means[:, 1:] / means[:, :1].clamp_min(1)
        # A mean lies no further out than its samples, whatever the rounding says.
        least = ((1 - LARGEST_NORM**2) / (1 + LARGEST_NORM**2)) ** 2 / 2
        root = (1 - klein.square().sum(1)).clamp_min(least).sqrt()
        prototypes = klein / (1 + root[:, None])
        stretch = ((1 + root) / (2 * root)).sqrt()  # 1 / sqrt(1 - |prototype|²)
        distances = 2 * torch.asinh(pairwise_distances(prototypes) * stretch[:, None] * stretch)

        shared = self.common_depths[below[:, None], below].minimum(depths[:, None].minimum(depths))
        in_tree = depths[:, None] + depths - 2 * shared
        off_center = _norms(prototypes[:1]).sum()
        return 1 - tree_correlation(distances, in_tree, present) + self.centering * off_center


def _on_the_hyperboloid(features: Tensor) -> Tensor:
    """Each sample's Lorentz factor, and then its Klein coordinates times that factor."""
    radii = _norms(features).tanh().clamp(max=LARGEST_NORM)
    parts = [1 + radii.square(), 2 * radii * unit_rows(features)]
    return torch.cat(parts, 1) / (1 - radii.square())


def _norms(points: Tensor) -> Tensor:
    norms: Tensor = torch.linalg.vector_norm(points, dim=1, keepdim=True)
    return norms


@hookimpl
def bench_losses() -> dict[str, type[Regularizer]]:
    return {"hypstructure": HypStructure}
