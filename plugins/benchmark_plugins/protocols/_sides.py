"""Which classes a protocol trains on, and which it holds back."""

from dataclasses import dataclass

from benchmark import ImageSet, Skip, Splits


@dataclass(frozen=True)
class Side:
    classes: list[int]
    train: ImageSet
    test: ImageSet

    @classmethod
    def of(cls, data: Splits, classes: list[int]) -> "Side":
        return cls(classes, data.train.of_classes(classes), data.test.of_classes(classes))

    @classmethod
    def standard(cls, data: Splits, protocol: str) -> "Side":
        """All classes, unless the dataset says otherwise."""
        side = cls.of(data, list(data.standard_classes or range(data.hierarchy.num_classes)))
        if not len(side.test):
            raise Skip(f"{protocol} needs test images of the classes that it trains on")
        return side


def subpopulations(data: Splits, protocol: str) -> tuple[Side, Side]:
    """The source and the target: the dataset's own, or a cut through each coarse class."""
    if not data.hierarchy.has_level("coarse"):
        raise Skip(f"{protocol} needs a tree with a coarse level")
    coarse = data.hierarchy.level_map("coarse")
    target = set(data.target_classes or ())
    if not target:
        for group in coarse.unique():
            members = (coarse == group).nonzero()[:, 0].tolist()
            if len(members) > 1:
                target.update(members[: max(1, 2 * len(members) // 5)])
    source = sorted(set(range(len(coarse))) - target)
    if not target or len(coarse[source].unique()) < 2:
        raise Skip(f"{protocol} needs sibling classes and at least two coarse classes")
    sides = Side.of(data, source), Side.of(data, sorted(target))
    if not all(len(side.test) for side in sides):
        raise Skip(f"{protocol} needs test images of both source and target classes")
    return sides
