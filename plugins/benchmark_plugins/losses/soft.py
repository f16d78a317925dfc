from pydantic import NonNegativeFloat
from torch import Tensor
from torch.nn import functional

from benchmark import Batch, Objective, Range, Task, hookimpl


class Soft(Objective):
    """Soft labels (Bertinetto et al., 2020): a target that gives near classes some probability.

    The target is softmax(-beta * H / max H), with H the height of the lowest common ancestor.
    `levels` picks the levels of the tree that count.
    """

    graph_safe = True
    ranges = {"beta": Range(2.0, 40, log=True)}  # noqa: RUF012
    heights: Tensor

    def __init__(
        self, task: Task, beta: NonNegativeFloat = 10, levels: frozenset[str] | None = None
    ) -> None:
        super().__init__()
        task.hierarchy.require_groups(levels)
        self.register_buffer("heights", task.hierarchy.common_heights(levels))
        self.scale = beta / int(self.heights.max())

    def forward(self, batch: Batch) -> Tensor:
        target = (-self.scale * self.heights[batch.labels].to(batch.logits.dtype)).log_softmax(1)
        predicted = batch.logits.log_softmax(1)
        return functional.kl_div(predicted, target, reduction="batchmean", log_target=True)


@hookimpl
def bench_losses() -> dict[str, type[Objective]]:
    return {"soft": Soft}
