from pathlib import Path

from torch import Tensor
from torch.nn import functional

from benchmark import Batch, Regularizer, Skip, Task, hookimpl, load_model


class Distill(Regularizer):
    """Match a teacher's softened predictions (Hinton, Vinyals and Dean, 2015).

    `teacher` is a file from results/models, trained with the same data, image size and
    normalization. It is a Path, so replacing the file reruns this loss's rows.
    """

    graph_safe = True

    def __init__(self, task: Task, teacher: Path, temperature: float = 4) -> None:
        super().__init__()
        self.temperature, self.classes = temperature, task.hierarchy.class_names
        self.teacher = load_model(teacher).requires_grad_(False)  # So it stays in eval mode.

    def check(self) -> None:
        if self.teacher.classes != self.classes:
            raise Skip("distill needs a teacher that was trained on the same classes")

    def forward(self, batch: Batch) -> Tensor:
        student, teacher = (
            (logits / self.temperature).log_softmax(1)
            for logits in (batch.logits, self.teacher(batch.images))
        )
        divergence = functional.kl_div(student, teacher, reduction="batchmean", log_target=True)
        return self.temperature**2 * divergence


@hookimpl
def bench_losses() -> dict[str, type]:
    return {"distill": Distill}
