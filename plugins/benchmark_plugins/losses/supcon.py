import torch
from pydantic import PositiveFloat
from torch import Tensor, nn
from torch.nn import functional

from benchmark import Batch, InputError, Objective, Range, Task, hookimpl, unit_rows

PROJECTION = 128
BASE_TEMPERATURE = 0.07


class SupCon(Objective):
    """Supervised contrastive learning on two views of each image (Khosla et al., 2020).

    The head learns alongside, on detached features. Where it is frozen, in a second domain, its
    cross-entropy reaches the features instead.
    """

    graph_safe = True
    ranges = {"temperature": Range(0.03, 0.5, log=True)}  # noqa: RUF012
    views = 2

    def __init__(self, task: Task, temperature: PositiveFloat = 0.1) -> None:
        super().__init__()
        self.temperature, width = temperature, task.feature_dim
        self.projection = nn.Sequential(
            nn.Linear(width, width), nn.ReLU(), nn.Linear(width, PROJECTION)
        )

    def forward(self, batch: Batch) -> Tensor:
        if batch.head is None:
            raise InputError("supcon trains the classifier apart, so it needs Batch(head=…)")
        learns = any(parameter.requires_grad for parameter in batch.head.parameters())
        logits = batch.head(batch.features.detach()) if learns else batch.logits
        contrast = self._contrast(unit_rows(self.projection(batch.features)), batch.labels)
        scale = self.temperature / BASE_TEMPERATURE
        return scale * contrast + functional.cross_entropy(logits, batch.labels)

    def _contrast(self, points: Tensor, labels: Tensor) -> Tensor:
        """With one view, an anchor may have no positive. It is then left out."""
        similarities = points @ points.T / self.temperature
        others = ~torch.eye(len(labels), dtype=torch.bool, device=labels.device)
        positives = (labels[:, None] == labels) & others
        counts = positives.sum(1)
        log_totals = similarities.where(others, torch.finfo(points.dtype).min).logsumexp(1)
        surprise = log_totals - (similarities * positives).sum(1) / counts.clamp_min(1)
        return surprise.where(counts > 0, 0).sum() / (counts > 0).sum().clamp_min(1)


@hookimpl
def bench_losses() -> dict[str, type[Objective]]:
    return {"supcon": SupCon}
