from torch import Tensor

from benchmark import Batch, LinearContract, Regularizer, Task, hookimpl


class Contract(Regularizer):
    """Keep the linear relations between latent units that an earlier encoder had (Domain-IL).

    With two domains it is fitted on the first encoder and constrains the second. With one it
    is fitted half-way and constrains the rest of the training, which extends the study.
    With `alone=true` it is then the only term: the study's "contract only".
    """

    graph_safe = True
    fit_at = 0.5

    def __init__(self, task: Task, alone: bool = False) -> None:
        super().__init__()
        self.alone = alone
        self.contract = LinearContract(task.feature_dim)

    def fit(self, features: Tensor, labels: Tensor) -> None:
        self.contract.fit(features)

    def forward(self, batch: Batch) -> Tensor:
        violations: Tensor = self.contract(batch.features)
        return violations.mean()


@hookimpl
def bench_losses() -> dict[str, type[Regularizer]]:
    return {"contract": Contract}
