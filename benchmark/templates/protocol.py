import torch

from benchmark import Context, Metric, Protocol, Splits, Stage, hookimpl


class MineProtocol(Protocol):
    """Classify each test image by the nearest class mean of the training features."""

    # The first metric ranks the table. percent=True shows a fraction as a percentage.
    metrics = (Metric("nearest_mean_acc", percent=True),)

    # The trainings that you need. This one is that of `standard`, so the two share it.
    # Raise Skip("reason") if the data can't support your protocol.
    def stages(self, data: Splits) -> list[Stage]:
        return [Stage(data.train)]

    # context.models has one frozen model for each stage.
    def evaluate(self, context: Context) -> dict[str, float]:
        (model,) = context.models
        train, test = context.data.train, context.data.test
        features = model.features(train)
        sums = torch.zeros(train.hierarchy.num_classes, features.shape[1])
        means = sums.index_add(0, train.labels, features) / train.class_counts[:, None]
        predicted = torch.cdist(model.features(test), means).argmin(1)
        return {"nearest_mean_acc": float((predicted == test.labels).float().mean())}


@hookimpl
def bench_protocols() -> dict[str, type]:
    return {"mine": MineProtocol}
