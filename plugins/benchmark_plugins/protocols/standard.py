from benchmark import Context, ImageSet, Metric, Protocol, Skip, Splits, Stage, hookimpl
from benchmark_plugins.protocols._scores import (
    accuracy,
    geometry,
    level_accuracy,
    note_untested_classes,
)


class Standard(Protocol):
    """Train on everything; measure accuracy at each level and how the features follow the tree."""

    metrics = (
        Metric("fine_acc", percent=True),
        Metric("mid_acc", percent=True),
        Metric("coarse_acc", percent=True),
        Metric("coarsest_acc", percent=True),
        Metric("cpcc"),
        Metric("silhouette"),
        Metric("balanced_acc", percent=True),
    )

    def stages(self, data: Splits) -> list[Stage]:
        train, test = _in_play(data)
        if not len(test):
            raise Skip("standard needs test images of the classes that it trains on")
        return [Stage(train)]

    def evaluate(self, context: Context) -> dict[str, float]:
        (model,) = context.models
        _, test = _in_play(context.data)
        tree = test.hierarchy
        note_untested_classes(context, test)
        features = model.features(test)
        logits = model.logits(features)

        hits = test.labels[logits.argmax(1) == test.labels].bincount(minlength=tree.num_classes)
        scores = {
            "fine_acc": accuracy(logits, test.labels),
            "balanced_acc": float((hits.double() / test.class_counts).nanmean()),
        }
        for level in filter(tree.has_level, ("mid", "coarse", "coarsest")):
            nodes = tree.level_map(level)
            scores[f"{level}_acc"] = level_accuracy(logits, nodes, nodes[test.labels])
        return scores | geometry(features, test.labels, tree)


def _in_play(data: Splits) -> tuple[ImageSet, ImageSet]:
    classes = data.standard_classes or range(data.hierarchy.num_classes)
    return data.train.of_classes(classes), data.test.of_classes(classes)


@hookimpl
def bench_protocols() -> dict[str, type[Protocol]]:
    return {"standard": Standard}
