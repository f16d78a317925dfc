"""What `subpopulation` and `in_population` share: train on a source, and measure on a target."""

from abc import abstractmethod

import torch
from torch import Tensor

from benchmark import Context, ImageSet, Metric, Protocol, Recipe, Splits, Stage
from benchmark_plugins.protocols._scores import (
    accuracy,
    geometry,
    level_accuracy,
    note_untested_classes,
    share,
)
from benchmark_plugins.protocols._sides import Side

DRAWS = 10
DEFAULT_PROBE = Recipe(
    epochs=100, lr=0.05, momentum=0, weight_decay=0, schedule="step", step_every=60 / 100
)


class Transfer(Protocol):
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

    @abstractmethod
    def sides(self, data: Splits) -> tuple[Side, Side]:
        """The source and the target."""

    def stages(self, data: Splits) -> list[Stage]:
        return [Stage(self.sides(data)[0].train)]

    def evaluate(self, context: Context) -> dict[str, float]:
        (model,), tree = context.models, context.data.hierarchy
        source, target = self.sides(context.data)
        in_play = sorted({*source.classes, *target.classes})
        note_untested_classes(context, context.data.test.of_classes(in_play))
        features = model.features(target.test)
        source_features = features if source.test is target.test else model.features(source.test)
        source_logits, target_logits = model.logits(source_features), model.logits(features)

        scores = {"source_fine_acc": accuracy(source_logits, source.test.labels)}
        for level in filter(tree.has_level, ("coarse", "coarsest")):
            nodes = tree.level_map(level)
            of_logits, truth = nodes[source.classes], nodes[target.classes][target.test.labels]
            scores[f"target_{level}_acc"] = level_accuracy(target_logits, of_logits, truth)
            if level == "coarse":
                truth = of_logits[source.test.labels]
                scores["source_coarse_acc"] = level_accuracy(source_logits, of_logits, truth)
        shape = geometry(features, target.test.labels, target.test.hierarchy)
        scores |= {f"target_{name}": value for name, value in shape.items()}
        for level in filter(tree.has_level, ("fine", "mid")):
            scores |= _one_shot(context, level, target.train, features, target.test.labels)
        return scores


def _one_shot(
    context: Context, level: str, pool: ImageSet, test_features: Tensor, test_labels: Tensor
) -> dict[str, float]:
    """Top-1 and top-2, each where there are enough classes for it to miss."""
    nodes = pool.hierarchy.level_map(level)
    known = nodes[pool.labels].unique()
    if lacking := len(nodes.unique()) - len(known):
        context.note(f"Left out of the {level} probe for want of a target image: {lacking}.")
    tested = torch.isin(nodes[test_labels], known)
    if len(known) < 2 or not tested.any():
        return {}
    generator = torch.Generator().manual_seed(context.seed)
    members = [(nodes[pool.labels] == node).nonzero()[:, 0] for node in known]
    draws = [rows[torch.randint(len(rows), (DRAWS,), generator=generator)] for rows in members]
    examples = context.models[0].features(pool[torch.stack(draws, 1).flatten()])

    recipe = context.data.dataset.probes.get(level, DEFAULT_PROBE)
    probes = context.fit_probes(examples.reshape(DRAWS, len(known), -1), recipe)
    hits = known[probes(test_features[tested]).topk(2).indices] == nodes[test_labels[tested], None]
    scores = {f"one_shot_{level}_acc": share(hits[..., 0])}
    if len(known) > 2:
        scores[f"one_shot_{level}_top2_acc"] = share(hits.any(-1))
    return scores
