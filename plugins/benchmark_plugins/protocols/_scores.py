"""Measurements that several protocols make."""

import torch
from torch import Tensor

from benchmark import (
    Context,
    Hierarchy,
    ImageSet,
    class_means,
    pairwise_distances,
    sum_by_node,
    tree_correlation,
)

DISTANCES_AT_ONCE = 1 << 21


def share(hits: Tensor) -> float:
    return int(hits.sum()) / hits.numel()


def accuracy(logits: Tensor, labels: Tensor) -> float:
    return share(logits.argmax(-1) == labels)


def level_accuracy(logits: Tensor, nodes: Tensor, true_nodes: Tensor) -> float:
    """Accuracy of probabilities summed by node. `nodes` gives the node of each logit."""
    return accuracy(sum_by_node(logits.softmax(1), nodes, int(nodes.max()) + 1), true_nodes)


def geometry(features: Tensor, labels: Tensor, tree: Hierarchy) -> dict[str, float]:
    """`cpcc` and `silhouette`, where the tree and the classes present define them."""
    scores = {}
    means, classes, present = class_means(features.double(), labels, tree.num_classes)
    pairs = (present[:, None] & present).triu(1)
    in_tree = tree.path_lengths()[classes[:, None], classes]
    if len(in_tree[pairs].unique()) > 1:
        scores["cpcc"] = float(tree_correlation(pairwise_distances(means), in_tree, present))
    if tree.has_level("coarse"):
        _, groups = tree.level_map("coarse")[labels].unique(return_inverse=True)
        if 1 < int(groups.max()) + 1 < len(groups):
            scores["silhouette"] = _silhouette(features, groups)
    return scores


def note_untested_classes(context: Context, test: ImageSet) -> None:
    if untested := int((test.class_counts == 0).sum()):
        context.note(f"Classes left out of the metrics for want of a test image: {untested}.")


def _silhouette(features: Tensor, groups: Tensor) -> float:
    points = features - features.mean(0)
    members = groups[:, None] == torch.arange(int(groups.max()) + 1)
    weights, sizes = members.float(), members.sum(0)
    chunks = points.split(max(1, DISTANCES_AT_ONCE // len(points)))
    totals = torch.cat([torch.cdist(chunk, points) @ weights for chunk in chunks])
    others = sizes[groups] - 1
    within = totals[members] / others
    nearest = (totals / sizes).masked_fill(members, torch.inf).amin(1)
    # As in scikit-learn, a sample that is alone in its group, or on top of all others, scores 0.
    widths = ((nearest - within) / torch.maximum(nearest, within)).nan_to_num(0)
    return float((widths * (others > 0)).mean())
