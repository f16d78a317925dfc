import torch
from torch import Tensor
from torch.nn import functional

from benchmark import Batch, Regularizer, Task, hookimpl, unit_rows


class Prototypes(Regularizer):
    """Classify each feature by its cosine to a moving average of each class.

    The averages mean little at first, so the weight rises linearly over the share `ramp` of the
    training.
    """

    graph_safe = True
    prototypes: Tensor

    def __init__(
        self, task: Task, momentum: float = 0.9, temperature: float = 0.1, ramp: float = 0.5
    ) -> None:
        super().__init__()
        self.momentum, self.temperature, self.ramp = momentum, temperature, ramp
        self.register_buffer("prototypes", torch.zeros(task.num_classes, task.feature_dim))

    def forward(self, batch: Batch) -> Tensor:
        assert batch.progress is not None
        points = unit_rows(batch.features)
        cosines = points @ unit_rows(self.prototypes).T
        self._update(points.detach(), batch.labels)
        weight = (batch.progress / max(self.ramp, 1e-9)).clamp(max=1)
        self.log("weight", weight)
        return weight * functional.cross_entropy(cosines / self.temperature, batch.labels)

    def _update(self, points: Tensor, labels: Tensor) -> None:
        """A class that is not in the batch has a step of zero, so all shapes stay fixed."""
        sums = torch.zeros_like(self.prototypes).index_add_(0, labels, points)
        present = torch.zeros_like(sums[:, 0]).index_fill_(0, labels, 1)
        self.prototypes.lerp_(unit_rows(sums), (1 - self.momentum) * present[:, None])


@hookimpl
def bench_losses() -> dict[str, type]:
    return {"prototypes": Prototypes}
