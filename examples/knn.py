import torch

from benchmark import Context, Metric, Protocol, Skip, Splits, Stage, hookimpl, unit_rows

IMAGES_AT_ONCE = 256


class Knn(Protocol):
    """Classify each test image by a vote of its `k` nearest training images, by cosine."""

    metrics = (Metric("knn_acc", percent=True),)

    def __init__(self, k: int = 5) -> None:
        self.k = k

    def stages(self, data: Splits) -> list[Stage]:
        if len(data.train) < self.k:
            raise Skip(f"knn needs {self.k} training images")
        return [Stage(data.train)]  # As in `standard`, so the two share their trainings.

    def evaluate(self, context: Context) -> dict[str, float]:
        (model,) = context.models
        train, test = context.data.train, context.data.test
        known = unit_rows(model.features(train))
        parts = model.features(test).split(IMAGES_AT_ONCE)
        nearest = torch.cat([(part @ known.T).topk(self.k).indices for part in parts])
        predicted = train.labels[nearest].mode(1).values
        return {"knn_acc": float((predicted == test.labels).double().mean())}


@hookimpl
def bench_protocols() -> dict[str, type]:
    return {"knn": Knn}
