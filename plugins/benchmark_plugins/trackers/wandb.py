from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from benchmark import InputError, Subject, Tracker, hookimpl


class Wandb(Tracker):
    """Sends learning curves and scores to Weights & Biases. It needs the extra `wandb`.

    Each training and each cell is a run, grouped by suite. With `offline=true` they stay in
    wandb/ in the suite's folder, for `wandb sync`.
    """

    def __init__(
        self, project: str = "latentbench", entity: str | None = None, offline: bool = False
    ) -> None:
        if not find_spec("wandb"):
            raise InputError("it needs the extra `wandb`: pip install wandb")
        self.project, self.entity, self.offline = project, entity, offline
        self.runs: dict[str, Any] = {}

    def run_started(self, suite: str, results: Path) -> None:
        self.suite, self.folder = suite, results / suite

    def training_started(self, training: Subject) -> None:
        self.runs[training.key] = self._run("training", training)

    def epoch_finished(self, training: Subject, epoch: int, values: Mapping[str, float]) -> None:
        self.runs[training.key].log(dict(values), step=epoch)

    def training_ended(self, training: Subject, finished: bool) -> None:
        self.runs.pop(training.key).finish(exit_code=int(not finished))

    def cell_finished(self, cell: Subject, scores: Mapping[str, float]) -> None:
        with self._run("cell", cell) as run:
            run.log(dict(scores))

    def _run(self, kind: str, subject: Subject) -> Any:
        import wandb

        return wandb.init(
            project=self.project,
            entity=self.entity,
            dir=self.folder,
            name=subject.name,
            group=self.suite,
            job_type=kind,
            config={**subject.config, "key": subject.key},
            mode="offline" if self.offline else None,
            reinit="create_new",
            settings=wandb.Settings(silent=True, console="off"),
        )


@hookimpl
def bench_trackers() -> dict[str, type[Tracker]]:
    return {"wandb": Wandb}
