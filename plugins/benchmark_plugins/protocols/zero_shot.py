from benchmark import Context, ImageSet, Metric, Protocol, Skip, Splits, Stage, hookimpl
from benchmark_plugins.protocols._scores import accuracy
from benchmark_plugins.protocols._two_domains import TwoDomains, old_and_new_classes


class ZeroShot(TwoDomains):
    """Learn new classes in one domain, and recognize them in the other.

    It uses the two frozen encoders of `merged`. A fresh head learns classes that neither has
    seen from museum features, and is tested on market features; then the reverse.
    """

    metrics = (Metric("zero_shot_acc", percent=True), Metric("zero_shot_reverse_acc", percent=True))

    def stages(self, data: Splits) -> list[Stage]:
        if min(map(len, _new_images(data))) < 2:
            raise Skip("zero_shot needs two images of the new classes in each domain")
        return super().stages(data)

    def evaluate(self, context: Context) -> dict[str, float]:
        halves = _new_images(context.data)
        museum, market = (
            (model.features(half.in_domain(stage.images.domain)), half.labels)
            for model, stage, half in zip(context.models, context.stages, halves, strict=True)
        )
        classes = halves[0].hierarchy.num_classes
        from_museum = context.fit_head(*museum, classes)
        from_market = context.fit_head(*market, classes)
        return {
            "zero_shot_acc": accuracy(from_museum(market[0]), market[1]),
            "zero_shot_reverse_acc": accuracy(from_market(museum[0]), museum[1]),
        }


def _new_images(data: Splits) -> tuple[ImageSet, ImageSet]:
    _, new = old_and_new_classes(data)
    return (data.train + data.test).of_classes(new).deal()


@hookimpl
def bench_protocols() -> dict[str, type[Protocol]]:
    return {"zero_shot": ZeroShot}
