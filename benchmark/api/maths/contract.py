"""The contract of the Domain-IL study, fitted exactly."""

import torch
from torch import Tensor, nn


class LinearContract(nn.Module):
    """Predicts each latent unit from all the others, by least squares with a bias.

    Calling it gives each sample's violation: the mean squared error of those predictions.
    `ridge`, a share of the mean variance, keeps dead and duplicate units solvable.
    """

    mean: Tensor
    to_residuals: Tensor

    def __init__(self, feature_dim: int, ridge: float = 1e-6) -> None:
        super().__init__()
        self.ridge = ridge
        self.register_buffer("mean", torch.zeros(feature_dim))
        self.register_buffer("to_residuals", torch.zeros(feature_dim, feature_dim))

    @torch.no_grad()
    def fit(self, features: Tensor) -> None:
        samples = features.cpu().double()  # Some accelerators have no float64.
        mean = samples.mean(0)
        centered = samples - mean
        covariance = centered.T @ centered / len(samples)
        scale = float(covariance.diagonal().mean()) or 1.0
        precision = torch.linalg.inv(covariance / scale + self.ridge * torch.eye(len(mean)))
        self.mean.copy_(mean.to(self.mean.dtype))
        self.to_residuals.copy_((precision / precision.diagonal()).to(self.mean.dtype))

    def forward(self, features: Tensor) -> Tensor:
        return ((features - self.mean) @ self.to_residuals).square().mean(1)
