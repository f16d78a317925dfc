"""The `slurm` table of the registry."""

from typing import Annotated

from pydantic import BaseModel, Field

OneLine = Annotated[str, Field(pattern=r"^[^\r\n]+$")]


class Resources(BaseModel):
    """For each task."""

    partition: OneLine | None = None
    account: OneLine | None = None
    qos: OneLine | None = None
    constraint: OneLine | None = None
    gpus: int = Field(default=1, ge=0)
    cpus: int = Field(default=4, ge=1)
    memory_gb: float = Field(default=16, gt=0)
    minutes: int = Field(default=240, ge=3)
    """A task is warned 90 s before this limit, and then queues again."""
    requeues: int = Field(default=50, ge=0)
    tasks: int = Field(default=100, ge=1)
    """The most tasks in one array."""
    at_once: int = Field(default=100, ge=1)
    setup: list[str] = []
    """Shell lines that run first, such as `module load`."""
    sbatch: dict[OneLine, OneLine | int | bool] = {}
    """Any other options of sbatch."""
