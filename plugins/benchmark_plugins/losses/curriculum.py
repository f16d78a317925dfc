from typing import Annotated

from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from benchmark import Batch, Objective, Phase, Task, hookimpl

COARSE_SHARE = 0.2


class Curriculum(Objective):
    """Train on coarse labels for a fifth of the run, and then on the classes.

    The second part has a new head, optimizer and schedule, and only there do regularizers join.
    `extra` lengthens the whole run by that share: the CPCC paper adds 0.2 or 0.25.
    """

    graph_safe = True
    coarse: Tensor

    def __init__(self, task: Task, extra: Annotated[float, Field(ge=0, le=10)] = 0) -> None:
        super().__init__()
        self.register_buffer("coarse", task.hierarchy.grouping("coarse"))
        self.coarse_head = nn.Linear(task.feature_dim, len(self.coarse.unique()))
        self.phases = (
            Phase((1 + extra) * COARSE_SHARE, regularized=False),
            Phase((1 + extra) * (1 - COARSE_SHARE)),
        )

    def forward(self, batch: Batch) -> Tensor:
        if batch.phase == 0:  # The network's own head gets no gradient, so it stays new.
            coarse_logits = self.coarse_head(batch.features)
            return functional.cross_entropy(coarse_logits, self.coarse[batch.labels])
        return functional.cross_entropy(batch.logits, batch.labels)


@hookimpl
def bench_losses() -> dict[str, type[Objective]]:
    return {"curriculum": Curriculum}
