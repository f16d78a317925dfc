"""The two encoders of the Domain-IL study, which `merged` and `zero_shot` both measure."""

import numpy as np

from benchmark import Protocol, Skip, Splits, Stage

FEWEST_NEW_CLASSES = 3


def old_and_new_classes(data: Splits) -> tuple[list[int], list[int]]:
    """The classes to train on, and those set aside: the dataset's own, or a fixed tenth."""
    count = data.hierarchy.num_classes
    # NumPy keeps RandomState's stream the same in every release.
    drawn = np.random.RandomState(0).permutation(count)[: max(FEWEST_NEW_CLASSES, count // 10)]
    new = sorted(data.new_classes or drawn.tolist())
    old = sorted(set(range(count)) - set(new))
    if len(old) < 2:
        raise Skip(f"two-domain protocols need at least {FEWEST_NEW_CLASSES + 2} classes")
    return old, new


class TwoDomains(Protocol):
    def held_out_classes(self, data: Splits) -> list[int]:
        return old_and_new_classes(data)[1]

    def stages(self, data: Splits) -> list[Stage]:
        old, _ = old_and_new_classes(data)
        first, second = data.train.of_classes(old).deal(keep_groups=False)
        if len(second) < 2:
            raise Skip("two-domain protocols need two training images in each domain")
        museum = Stage(first.in_domain("museum"))
        share = data.dataset.second_domain_share
        return [museum, Stage(second.in_domain("market"), after=museum, epoch_share=share)]
