"""What a dataset must be."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import torch
from numpy.typing import NDArray
from torch import Tensor

from benchmark.api.files import Files
from benchmark.api.hierarchy import Hierarchy
from benchmark.api.recipe import Recipe

Domain = Literal["plain", "museum", "market"]


@dataclass(frozen=True)
class Data:
    """A dataset's content. Images are uint8, [n, height, width] or [n, 1 or 3, height, width]."""

    train_images: NDArray[Any] | Tensor
    train_labels: NDArray[Any] | Tensor
    test_images: NDArray[Any] | Tensor
    test_labels: NDArray[Any] | Tensor
    hierarchy: Hierarchy
    target_classes: Sequence[int] | None = None
    """The dataset's own target side, for protocols that shift the subpopulation."""
    new_classes: Sequence[int] | None = None
    """The dataset's own classes to set aside, for two-domain protocols."""
    notes: Sequence[str] = ()
    """Caveats for the leaderboard, such as that this is not the official set."""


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
