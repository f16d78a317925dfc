import torch
from pydantic import NonNegativeFloat
from torch import Tensor

from benchmark import Batch, Objective, Range, Skip, Task, ancestor_log_probabilities, hookimpl


class Hxe(Objective):
    """Hierarchical cross-entropy (Bertinetto et al., 2020).

    Sums -log p(node | its parent) along the path to the label, each weighted by
    exp(-alpha * depth). `levels` picks the levels of the tree that count.
    """

    graph_safe = True
    ranges = {"alpha": Range(0.05, 1.5, log=True)}  # noqa: RUF012
    ancestors: Tensor

    def __init__(
        self, task: Task, alpha: NonNegativeFloat = 0.4, levels: frozenset[str] | None = None
    ) -> None:
        super().__init__()
        self.alpha = alpha
        ancestors = task.hierarchy.ancestors(levels)
        root = torch.zeros_like(ancestors[:1])
        self.register_buffer("ancestors", torch.cat([root, ancestors]))

    def check(self) -> None:
        if torch.equal(self.ancestors[1], self.ancestors[-1]):
            raise Skip("hxe needs a tree that groups some classes together")

    def forward(self, batch: Batch) -> Tensor:
        logits = batch.logits
        log_mass = ancestor_log_probabilities(logits, batch.labels, self.ancestors)
        # A shallow leaf repeats itself at the levels that it lacks, where it adds log 1.
        surprise = (log_mass[:-1] - log_mass[1:]).mean(1)
        depths = torch.arange(1, len(log_mass), device=logits.device, dtype=logits.dtype)
        return (surprise * (-self.alpha * depths).exp()).sum()


@hookimpl
def bench_losses() -> dict[str, type[Objective]]:
    return {"hxe": Hxe}
