from dataclasses import replace

from benchmark import Protocol, Skip, Splits, hookimpl
from benchmark_plugins.protocols._sides import Side
from benchmark_plugins.protocols._transfer import Transfer


class InPopulation(Transfer):
    """The control for `subpopulation`: source and target are halves of the same classes.

    It trains on one half of each class's training images, draws the one-shot examples from the
    other, and tests on the whole test set.
    """

    def sides(self, data: Splits) -> tuple[Side, Side]:
        whole = Side.standard(data, "in_population")
        source, target = whole.train.deal()
        if len(target.labels.unique()) < 2:
            raise Skip("in_population needs two classes with two different training images each")
        return replace(whole, train=source), replace(whole, train=target)


@hookimpl
def bench_protocols() -> dict[str, type[Protocol]]:
    return {"in_population": InPopulation}
