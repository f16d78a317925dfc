import torch
from pydantic import PositiveFloat
from torch import Tensor
from torch.nn import functional

from benchmark import Batch, Objective, Range, Skip, Task, hookimpl, unit_rows


class Quadruplet(Objective):
    """0.8 * cross-entropy + 0.2 * a quadruplet margin on unit features.

    An anchor should be nearer to its own class than to a sibling class by m1 - m2, and nearer
    to the sibling than to another coarse class by m2. Only anchors that have all three in the
    batch and break both margins count; their share is reported as `anchors_used`.
    """

    graph_safe = True
    ranges = {"m1": Range(0.21, 1), "m2": Range(0.02, 0.2)}  # noqa: RUF012
    coarse: Tensor

    def __init__(self, task: Task, m1: PositiveFloat = 0.25, m2: PositiveFloat = 0.15) -> None:
        super().__init__()
        if m1 <= m2:
            raise ValueError(f"m1 ({m1}) must be larger than m2 ({m2})")
        self.m1, self.m2 = m1, m2
        level = "coarse" if task.hierarchy.has_level("coarse") else "fine"
        self.register_buffer("coarse", task.hierarchy.level_map(level))

    def check(self) -> None:
        if not 1 < len(self.coarse.unique()) < len(self.coarse):
            raise Skip("quadruplet needs sibling classes and at least two coarse classes")

    def forward(self, batch: Batch) -> Tensor:
        cross_entropy = functional.cross_entropy(batch.logits, batch.labels)
        return 0.8 * cross_entropy + 0.2 * self._margin(unit_rows(batch.features), batch.labels)

    def _margin(self, points: Tensor, labels: Tensor) -> Tensor:
        norms = points.square().sum(1)
        # |b|² - 2ab: the anchor's own norm cancels in both hinges.
        distances = torch.addmm(norms, points, points.T, alpha=-2)

        coarse = self.coarse[labels]
        same_class, same_coarse = labels[:, None] == labels, coarse[:, None] == coarse
        with torch.no_grad():
            order = torch.arange(len(labels), device=labels.device, dtype=points.dtype)
            other_of_class = same_class & (order[:, None] != order)
            costs = [
                order.where(other_of_class, torch.inf),
                distances.where(same_coarse & ~same_class, torch.inf),
                distances.where(~same_coarse, torch.inf),
            ]
            lowest, chosen = torch.stack(costs, 1).min(2)
        positive, sibling, negative = distances.gather(1, chosen).unbind(1)

        inner = positive - sibling + self.m1 - self.m2
        outer = sibling - negative + self.m2
        used = lowest.isfinite().all(1) & (inner > 0) & (outer > 0)
        self.log("anchors_used", used.float().mean())
        return ((inner + outer) * used).sum() / (2 * used.sum().clamp_min(1))


@hookimpl
def bench_losses() -> dict[str, type[Objective]]:
    return {"quadruplet": Quadruplet}
