import torch

from benchmark import Context, LinearContract, Metric, Protocol, Skip, Splits, Stage, hookimpl
from benchmark_plugins.protocols._scores import accuracy, note_untested_classes, share
from benchmark_plugins.protocols._two_domains import TwoDomains, old_and_new_classes


class Merged(TwoDomains):
    """Train one encoder on museum pictures, another on market pictures, and merge them.

    The second trains through the first one's frozen head. Each test image goes through both,
    and the features that break the first encoder's contract less go to the head. Read
    `routing_acc` beside `merged_acc`; `oracle_acc` is the score with perfect routing.
    """

    metrics = (
        Metric("merged_acc", percent=True),
        Metric("routing_acc", percent=True),
        Metric("oracle_acc", percent=True),
        Metric("museum_acc", percent=True),
        Metric("market_acc", percent=True),
    )

    def stages(self, data: Splits) -> list[Stage]:
        old, _ = old_and_new_classes(data)
        if not data.test.class_counts[old].any():
            raise Skip("merged needs test images of the classes that it trains on")
        return super().stages(data)

    def evaluate(self, context: Context) -> dict[str, float]:
        museum, market = context.models
        fitted_on = museum.features(context.stages[0].images)
        router = LinearContract(fitted_on.shape[1])
        router.fit(fitted_on)

        old, _ = old_and_new_classes(context.data)
        test = context.data.test.of_classes(old)
        note_untested_classes(context, test)
        pictures = [test.in_domain(stage.images.domain) for stage in context.stages]
        by_museum = torch.cat([museum.features(drawn) for drawn in pictures])
        by_market = torch.cat([market.features(drawn) for drawn in pictures])
        labels = test.labels.repeat(2)
        is_market = torch.arange(len(labels)) >= len(test)

        to_market = router(by_market) < router(by_museum)
        merged = museum.logits(by_market.where(to_market[:, None], by_museum))
        oracle = museum.logits(by_market.where(is_market[:, None], by_museum))
        return {
            "merged_acc": accuracy(merged, labels),
            "museum_acc": accuracy(merged[~is_market], test.labels),
            "market_acc": accuracy(merged[is_market], test.labels),
            "routing_acc": share(to_market == is_market),
            "oracle_acc": accuracy(oracle, labels),
        }


@hookimpl
def bench_protocols() -> dict[str, type[Protocol]]:
    return {"merged": Merged}
