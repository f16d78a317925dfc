import re
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from benchmark import InputError, Subject, Tracker, hookimpl


class TensorBoard(Tracker):
    """Writes learning curves and scores for TensorBoard. It needs the extra `tensorboard`.

    They go to `folder`, by default tensorboard/ in the suite's folder.
    """

    def __init__(self, folder: str | None = None) -> None:
        if not find_spec("tensorboard"):
            raise InputError("it needs the extra `tensorboard`: pip install tensorboard")
        self.folder = folder
        self.writers: dict[str, Any] = {}

    def run_started(self, suite: str, results: Path) -> None:
        self.top = (
            Path(self.folder).expanduser() if self.folder else results / suite / "tensorboard"
        )

    def training_started(self, training: Subject) -> None:
        self.writers[training.key] = self._writer("trainings", training)

    def epoch_finished(self, training: Subject, epoch: int, values: Mapping[str, float]) -> None:
        for name, value in values.items():
            self.writers[training.key].add_scalar(f"train/{name}", value, epoch)

    def training_ended(self, training: Subject, finished: bool) -> None:
        self.writers.pop(training.key).close()

    def cell_finished(self, cell: Subject, scores: Mapping[str, float]) -> None:
        with self._writer("cells", cell) as writer:
            for name, value in scores.items():
                writer.add_scalar(f"score/{name}", value, 0)

    def _writer(self, kind: str, subject: Subject) -> Any:
        from torch.utils.tensorboard import SummaryWriter

        name = re.sub(r"[^\w+=.-]+", "_", subject.name)[:150]
        return SummaryWriter(str(self.top / kind / f"{name}_{subject.key[-8:]}"))


@hookimpl
def bench_trackers() -> dict[str, type[Tracker]]:
    return {"tensorboard": TensorBoard}
