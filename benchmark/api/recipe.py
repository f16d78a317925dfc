"""How to train."""

import math
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


class Recipe(BaseModel):
    """Training settings. Times are fractions of the run, so a shortened recipe still decays."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    epochs: int = Field(default=30, ge=1, le=100_000)
    batch_size: int = Field(default=128, ge=1)
    optimizer: Literal["sgd", "adamw"] = "sgd"
    lr: float = Field(default=0.05, gt=0)
    momentum: float = Field(default=0.9, ge=0, lt=1)
    weight_decay: float = Field(default=5e-4, ge=0)
    schedule: Literal["step", "cosine", "constant"] = "cosine"
    step_every: float = Field(default=1 / 3, gt=0, le=1)
    step_factor: float = Field(default=0.1, gt=0, le=1)
    warmup: float = Field(default=0.0, ge=0, lt=1)
    grad_clip: float | None = Field(default=None, gt=0)
    image_size: int = Field(default=32, ge=8, le=1024)
    augment: bool = True
    precision: Literal["auto", "float32", "bfloat16"] = "auto"

    def steps_per_epoch(self, images: int) -> int:
        """The last partial batch is dropped, unless it is the only one."""
        return max(1, images // self.batch_size)

    def learning_rate(self, step: int, steps: int) -> float:
        """The rate for step number `step`, counted from 0, in a run of `steps`."""
        progress = step / steps
        factor = min(1, (step + 1) / (self.warmup * steps)) if self.warmup else 1
        if self.schedule == "step":
            # The nudge keeps 25/70 of 70 epochs from rounding to just after epoch 25.
            factor *= self.step_factor ** math.floor(progress / self.step_every + 1e-9)
        elif self.schedule == "cosine":
            past_warmup = max(0, progress - self.warmup) / (1 - self.warmup)
            factor *= (1 + math.cos(math.pi * past_warmup)) / 2
        return self.lr * factor

    def with_epochs_scaled(self, share: float) -> "Recipe":
        return self.model_copy(update={"epochs": max(1, round(self.epochs * share))})
