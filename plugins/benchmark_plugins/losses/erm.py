from torch import Tensor
from torch.nn import functional

from benchmark import Batch, Objective, hookimpl


class Erm(Objective):
    """Cross-entropy: plain empirical risk minimization."""

    graph_safe = True

    def forward(self, batch: Batch) -> Tensor:
        return functional.cross_entropy(batch.logits, batch.labels)


@hookimpl
def bench_losses() -> dict[str, type[Objective]]:
    return {"erm": Erm}
