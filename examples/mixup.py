import torch
from torch import Tensor
from torch.nn import functional

from benchmark import Batch, Objective, Task, hookimpl


class Mixup(Objective):
    """Train on blends of two images, with the same blend of their labels (Zhang et al., 2018)."""

    def __init__(self, task: Task, alpha: float = 0.2) -> None:
        super().__init__()
        self.blend = torch.distributions.Beta(alpha, alpha)

    def transform_images(self, images: Tensor, labels: Tensor) -> Tensor:
        # Each image keeps the larger share, so that `labels` still suit any regularizer.
        drawn = float(self.blend.sample())
        self.share = max(drawn, 1 - drawn)
        self.partners = torch.randperm(len(images), device=images.device)
        return images[self.partners].lerp(images, self.share)

    def forward(self, batch: Batch) -> Tensor:
        own = functional.cross_entropy(batch.logits, batch.labels)
        other = functional.cross_entropy(batch.logits, batch.labels[self.partners])
        return self.share * own + (1 - self.share) * other


@hookimpl
def bench_losses() -> dict[str, type]:
    return {"mixup": Mixup}
