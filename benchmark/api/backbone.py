"""What a backbone must be."""

from abc import ABC, abstractmethod

from torch import nn


class Backbone(ABC):
    """Builds networks. Its options are the constructor's typed keyword arguments."""

    @abstractmethod
    def encoder(self, channels: int, side: int) -> nn.Module:
        """A fresh module from images [n, channels, side, side] to features [n, feature_dim]."""

    def head(self, feature_dim: int, num_classes: int) -> nn.Module:
        """A fresh module from features to logits."""
        return nn.Linear(feature_dim, num_classes)
