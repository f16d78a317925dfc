from torch import Tensor

from benchmark import Context, Metric, Protocol, Splits, Stage, hookimpl
from benchmark_plugins.protocols._scores import (
    accuracy,
    geometry,
    level_accuracy,
    note_untested_classes,
    share,
)
from benchmark_plugins.protocols._sides import Side

TOP = (1, 5, 20)
MISTAKES = ("mistake_severity", *(f"distance_at_{k}" for k in TOP))


class Standard(Protocol):
    """Train on everything; measure accuracy at each level and how the features follow the tree."""

    metrics = (
        Metric("fine_acc", percent=True),
        Metric("coarse_acc", percent=True),
        Metric("cpcc"),
        Metric("mid_acc", percent=True),
        Metric("coarsest_acc", percent=True),
        Metric("silhouette"),
        Metric("balanced_acc", percent=True),
        *(Metric(name, higher_is_better=False) for name in MISTAKES),
        Metric("crm_fine_acc", percent=True),
        *(Metric(f"crm_{name}", higher_is_better=False) for name in MISTAKES),
    )

    def stages(self, data: Splits) -> list[Stage]:
        return [Stage(Side.standard(data, "standard").train)]

    def evaluate(self, context: Context) -> dict[str, float]:
        (model,) = context.models
        test = Side.standard(context.data, "standard").test
        tree = test.hierarchy
        note_untested_classes(context, test)
        features = model.features(test)
        logits = model.logits(features)
        context.portray(features, test)

        hits = test.labels[logits.argmax(1) == test.labels].bincount(minlength=tree.num_classes)
        scores = {
            "fine_acc": accuracy(logits, test.labels),
            "balanced_acc": float((hits.double() / test.class_counts).nanmean()),
        }
        for level in filter(tree.has_level, ("mid", "coarse", "coarsest")):
            nodes = tree.level_map(level)
            scores[f"{level}_acc"] = level_accuracy(logits, nodes, nodes[test.labels])
        if tree.has_groups():
            scores |= _mistakes(logits, test.labels, tree.common_heights())
        return scores | geometry(features, test.labels, tree)


def _mistakes(logits: Tensor, labels: Tensor, heights: Tensor) -> dict[str, float]:
    """By the logits, and by conditional risk minimization: the least expected height first."""
    scores, risks = {}, logits.softmax(1).double() @ heights.double()
    for prefix, merits in (("", logits), ("crm_", -risks)):
        top = merits.topk(min(max(TOP), len(heights))).indices
        distances = heights[labels[:, None], top].double()
        wrong = top[:, 0] != labels
        if prefix:
            scores["crm_fine_acc"] = share(~wrong)
        if wrong.any():
            scores[f"{prefix}mistake_severity"] = float(distances[wrong, 0].mean())
        for k in (k for k in TOP if k <= len(heights)):
            scores[f"{prefix}distance_at_{k}"] = float(distances[:, :k].mean())
    return scores


@hookimpl
def bench_protocols() -> dict[str, type[Protocol]]:
    return {"standard": Standard}
