"""What a dataset must be."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import torch
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field
from torch import Tensor

from benchmark.api.files import Files
from benchmark.api.folders import File
from benchmark.api.hierarchy import Hierarchy
from benchmark.api.recipe import Recipe

Domain = Literal["plain", "museum", "market"]
Numbers = NDArray[Any] | Tensor | Sequence[int]
Images = NDArray[Any] | Tensor | Sequence[File]


class Crop(BaseModel):
    """Train on random crops of the whole picture, like torchvision's `RandomResizedCrop`."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    least_area: float = Field(default=0.08, gt=0, le=1)
    most_aspect: float = Field(default=4 / 3, ge=1)
    test: float = Field(default=224 / 256, ge=0.25, le=1)
    """The side of the central crop for testing, as a share of the picture's shorter side."""


@dataclass(frozen=True)
class Data:
    """A dataset's content.

    Images are uint8, [n, height, width] or [n, 1 or 3, height, width]. Or they are image files of
    any size, which are decoded when needed and never all held in memory.
    """

    train_images: Images
    train_labels: Numbers
    test_images: Images
    test_labels: Numbers
    hierarchy: Hierarchy
    target_classes: Sequence[int] | None = None
    """The dataset's own target side, for protocols that shift the subpopulation."""
    new_classes: Sequence[int] | None = None
    """The dataset's own classes to set aside, for two-domain protocols."""
    notes: Sequence[str] = ()
    """Caveats for the leaderboard, such as that this is not the official set."""
    standard_classes: Sequence[int] | None = None
    """The classes of protocols that set none aside, if not all."""
    train_groups: Numbers | None = None
    test_groups: Numbers | None = None
    """Near copies share a number, so that no protocol tests on one after training on another."""


class Dataset(ABC):
    """Loads images. Its options are the constructor's typed keyword arguments."""

    recipe: Recipe = Recipe()
    mean: Sequence[float] = (0.0,)
    std: Sequence[float] = (1.0,)
    """One value, or one a channel, for plain pixels in [0, 1]. Styled ones go to [-1, 1]."""
    domain: Domain = "plain"
    """The domain of single-domain protocols."""
    background: tuple[int, int] | None = None
    """The lowest and highest luma of a plain background, which the styles replace."""
    fill: float = 0.75
    """The share of a styled image's side that the picture takes."""
    fit: Literal["crop", "pad"] = "crop"
    """How a picture becomes a square: by its centre, or with white margins."""
    crop: Crop | None = None
    """For plain pictures, in place of `fit` and before `augment`."""
    outliers: str | None = None
    """The spec of a dataset whose images are of none of these classes."""
    known_copies: int = 0
    """How many test images of a published split are training images too, for `bench check`."""
    needs_root: bool = False
    """Whether `root=` is required."""
    second_domain_share: float = 1.0
    """The epochs of a second domain, as a share of the recipe's."""
    probes: Mapping[str, Recipe] = {}
    """Recipes for one-shot probes, by level."""

    @abstractmethod
    def load(self, files: Files) -> Data:
        """Read the whole dataset."""

    def augment(self, images: Tensor, generator: torch.Generator) -> Tensor:
        """Augment a float batch in [0, 1] on its device, drawing from `generator` alone."""
        return images
