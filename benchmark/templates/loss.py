import torch
from torch import Tensor

from benchmark import Batch, Regularizer, Task, hookimpl


# A Regularizer is added to cross-entropy, or to the objective in a spec such as hxe+mine.
# To replace cross-entropy, derive from Objective and use batch.logits.
class MineLoss(Regularizer):
    """Pull each feature toward a learned center of its class."""

    # Typed keyword arguments are options: mine(scale=0.1). Every loss also gets weight=.
    def __init__(self, task: Task, scale: float = 0.01) -> None:
        super().__init__()
        self.scale = scale
        # Parameters train with the network. Keep other tensors with register_buffer, such as
        # task.hierarchy.path_lengths(), so that they move to the device and are saved.
        self.centers = torch.nn.Parameter(torch.zeros(task.num_classes, task.feature_dim))

    # The batch has features, logits, labels, images, indices, progress (0 to 1) and head.
    def forward(self, batch: Batch) -> Tensor:
        distance = (batch.features - self.centers[batch.labels]).square().sum(1).mean()
        self.log("distance", distance)  # Its mean goes under the table.
        return self.scale * distance


@hookimpl
def bench_losses() -> dict[str, type]:
    return {"mine": MineLoss}
