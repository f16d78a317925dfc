import torch
from pydantic import PositiveInt

from benchmark import Context, DatasetSpec, ImageSet, Metric, Protocol, Splits, Stage, hookimpl
from benchmark_plugins.protocols import _outlier_scores as scoring
from benchmark_plugins.protocols._sides import Side, subpopulations


class Ood(Protocol):
    """Tell test images from outliers, by Gaussian, Mahalanobis and kNN scores on the features.

    The outliers are the test set of the dataset `outliers`, or of the one that the dataset names.
    With neither, it trains on the source of `subpopulation`, and the target classes are the
    outliers. `k` is the neighbour whose distance counts.
    """

    metrics = tuple(
        Metric(f"{score}{name}", higher_is_better=name == "auroc", percent=True)
        for name in ("auroc", "fpr95")
        for score in ("", "mahalanobis_", "knn_")
    )

    def __init__(self, outliers: DatasetSpec | None = None, k: PositiveInt = 50) -> None:
        self.outliers, self.k = outliers, k

    def other_dataset(self, data: Splits) -> str | None:
        return self.outliers or data.dataset.outliers

    def held_out_classes(self, data: Splits) -> list[int]:
        _, target = self._sides(data)
        return target.classes if target else []

    def stages(self, data: Splits) -> list[Stage]:
        return [Stage(self._sides(data)[0].train)]

    def evaluate(self, context: Context) -> dict[str, float]:
        (model,), (known, target) = context.models, self._sides(context.data)
        outliers = target.test if target else _unseen(context.other).in_domain(known.test.domain)
        source = "the target classes" if target else self.other_dataset(context.data)
        context.note(f"Outliers: {len(outliers):,} images of {source}.")

        train, labels = model.features(known.train), known.train.labels
        features = torch.cat([model.features(known.test), model.features(outliers)])
        gaussian, mahalanobis, small = scoring.gaussian_and_mahalanobis(train, labels, features)
        if small:
            context.note(
                f"Classes on the pooled covariance, having fewer images than features: {small}."
            )
        if len(train) < self.k:
            context.note(f"There are only {len(train)} training images, so that is k.")
        knn = scoring.nearest_neighbour(train, features, min(self.k, len(train)))

        scores = {}
        for prefix, values in (("", gaussian), ("mahalanobis_", mahalanobis), ("knn_", knn)):
            parts = values.split([len(known.test), len(outliers)])
            scores[f"{prefix}auroc"] = scoring.auroc(*parts)
            scores[f"{prefix}fpr95"] = scoring.fpr95(*parts)
        return scores

    def _sides(self, data: Splits) -> tuple[Side, Side | None]:
        if self.other_dataset(data) is None:
            return subpopulations(data, "ood with no outliers=")
        return Side.standard(data, "ood"), None


def _unseen(other: Splits) -> ImageSet:
    """A set with no classes has no test set of its own."""
    return other.test if other.hierarchy.num_classes > 1 else other.train + other.test


@hookimpl
def bench_protocols() -> dict[str, type[Protocol]]:
    return {"ood": Ood}
