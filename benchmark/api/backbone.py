"""What a backbone must be."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

from torch import nn


class Backbone(ABC):
    """Builds networks. Its options are the constructor's typed keyword arguments."""

    graph_safe: ClassVar[bool] = False
    """As for a loss, of its encoder and head."""

    normalization: tuple[Sequence[float], Sequence[float]] | None = None
    """The mean and std that pretrained weights expect. With three values, grey comes as RGB."""

    def pretrained_weights(self, may_download: bool) -> Path | None:
        """The file that the encoder starts from. Results follow its content, and are marked."""
        return None

    @abstractmethod
    def encoder(self, channels: int, side: int) -> nn.Module:
        """A fresh module from images [n, channels, side, side] to features [n, feature_dim]."""

    def head(self, feature_dim: int, num_classes: int) -> nn.Module:
        """A fresh module from features to logits."""
        return nn.Linear(feature_dim, num_classes)
