from torch import Tensor, nn
from torch.nn import functional

from benchmark import Batch, Objective, Task, hookimpl


class Mtl(Objective):
    """Multi-task learning: cross-entropy on the classes, and on a second head for coarse ones."""

    graph_safe = True
    coarse: Tensor

    def __init__(self, task: Task) -> None:
        super().__init__()
        self.register_buffer("coarse", task.hierarchy.grouping("coarse"))
        self.coarse_head = nn.Linear(task.feature_dim, len(self.coarse.unique()))

    def forward(self, batch: Batch) -> Tensor:
        fine = functional.cross_entropy(batch.logits, batch.labels)
        coarse_logits = self.coarse_head(batch.features)
        return fine + functional.cross_entropy(coarse_logits, self.coarse[batch.labels])


@hookimpl
def bench_losses() -> dict[str, type[Objective]]:
    return {"mtl": Mtl}
