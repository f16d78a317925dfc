import torch
from torch import Tensor

from benchmark import Batch, Objective, Task, ancestor_log_probabilities, hookimpl


class SumLoss(Objective):
    """Cross-entropy on the classes, plus that on their probabilities summed by coarse class."""

    graph_safe = True
    ancestors: Tensor

    def __init__(self, task: Task) -> None:
        super().__init__()
        tree = task.hierarchy
        levels = [tree.grouping("coarse"), tree.level_map("fine")]
        self.register_buffer("ancestors", torch.stack(levels))

    def forward(self, batch: Batch) -> Tensor:
        return -ancestor_log_probabilities(batch.logits, batch.labels, self.ancestors).mean(1).sum()


@hookimpl
def bench_losses() -> dict[str, type[Objective]]:
    return {"sumloss": SumLoss}
