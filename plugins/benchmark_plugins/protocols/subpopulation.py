import torch
from torch import Tensor

from benchmark import Context, ImageSet, Metric, Protocol, Recipe, Skip, Splits, Stage, hookimpl
from benchmark_plugins.protocols._scores import (
    accuracy,
    geometry,
    level_accuracy,
    note_untested_classes,
    share,
)

DRAWS = 10
DEFAULT_PROBE = Recipe(
    epochs=100, lr=0.05, momentum=0, weight_decay=0, schedule="step", step_every=60 / 100
)


class Subpopulation(Protocol):
    """Train on some classes of each coarse class, and test on the others (Zeng et al., 2023).

    `target_coarse_acc` needs no further training. The one-shot scores are those of a linear
    probe fitted on one target image a class, averaged over ten draws.
    """

    metrics = (
        Metric("target_coarse_acc", percent=True),
        Metric("target_coarsest_acc", percent=True),
        Metric("one_shot_fine_acc", percent=True),
        Metric("source_fine_acc", percent=True),
        Metric("source_coarse_acc", percent=True),
        Metric("target_cpcc"),
        Metric("target_silhouette"),
        Metric("one_shot_mid_acc", percent=True),
        Metric("one_shot_fine_top2_acc", percent=True),
        Metric("one_shot_mid_top2_acc", percent=True),
    )

    def stages(self, data: Splits) -> list[Stage]:
        source, _ = _sides(data)
        return [Stage(data.train.of_classes(source))]

    def evaluate(self, context: Context) -> dict[str, float]:
        (model,) = context.models
        data, tree = context.data, context.data.hierarchy
        note_untested_classes(context, data.test)
        source, target = _sides(data)
        source_test, target_test = data.test.of_classes(source), data.test.of_classes(target)
        source_logits = model.logits(model.features(source_test))
        target_features = model.features(target_test)
        target_logits = model.logits(target_features)

        coarse = tree.level_map("coarse")[source]
        scores = {
            "source_fine_acc": accuracy(source_logits, source_test.labels),
            "source_coarse_acc": level_accuracy(source_logits, coarse, coarse[source_test.labels]),
        }
        for level in filter(tree.has_level, ("coarse", "coarsest")):
            nodes = tree.level_map(level)
            truth = nodes[target][target_test.labels]
            scores[f"target_{level}_acc"] = level_accuracy(target_logits, nodes[source], truth)
        shape = geometry(target_features, target_test.labels, target_test.hierarchy)
        scores |= {f"target_{name}": value for name, value in shape.items()}
        for level in filter(tree.has_level, ("fine", "mid")):
            pool = data.train.of_classes(target)
            scores |= _one_shot(context, level, pool, target_features, target_test.labels)
        return scores


def _sides(data: Splits) -> tuple[list[int], list[int]]:
    """The source and target classes."""
    if not data.hierarchy.has_level("coarse"):
        raise Skip("subpopulation needs a tree with a coarse level")
    coarse = data.hierarchy.level_map("coarse")
    target = set(data.target_classes or ())
    if not target:
        for group in coarse.unique():
            members = (coarse == group).nonzero()[:, 0].tolist()
            if len(members) > 1:
                target.update(members[: max(1, 2 * len(members) // 5)])
    source = sorted(set(range(len(coarse))) - target)
    if not target or len(coarse[source].unique()) < 2:
        raise Skip("subpopulation needs sibling classes and at least two coarse classes")
    tested = data.test.class_counts
    if not (tested[source].any() and tested[sorted(target)].any()):
        raise Skip("subpopulation needs test images of both source and target classes")
    return source, sorted(target)


def _one_shot(
    context: Context, level: str, pool: ImageSet, test_features: Tensor, test_labels: Tensor
) -> dict[str, float]:
    """Top-1 and top-2, each where there are enough classes for it to miss."""
    nodes = pool.hierarchy.level_map(level)
    count = int(nodes.max()) + 1
    if count < 2:
        return {}
    generator = torch.Generator().manual_seed(context.seed)
    members = [(nodes[pool.labels] == node).nonzero()[:, 0] for node in range(count)]
    draws = [rows[torch.randint(len(rows), (DRAWS,), generator=generator)] for rows in members]
    examples = context.models[0].features(pool[torch.stack(draws, 1).flatten()])

    recipe = context.data.dataset.probes.get(level, DEFAULT_PROBE)
    probes = context.fit_probes(examples.reshape(DRAWS, count, -1), recipe)
    hits = probes(test_features).topk(2).indices == nodes[test_labels, None]
    scores = {f"one_shot_{level}_acc": share(hits[..., 0])}
    if count > 2:
        scores[f"one_shot_{level}_top2_acc"] = share(hits.any(-1))
    return scores


@hookimpl
def bench_protocols() -> dict[str, type[Protocol]]:
    return {"subpopulation": Subpopulation}
