"""A whole loss: the weighted sum of its terms."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from benchmark.api.loss import Batch, Loss


class LossSum(nn.Module):
    """Call it with a `Batch`. Terms that set `fit_at` join once `fit` has been called."""

    def __init__(self, terms: Sequence[tuple[str, float, Loss]]) -> None:
        super().__init__()
        self.weighted = list(terms)
        self.terms = nn.ModuleList(term for _, _, term in terms)
        self.active = [term.fit_at is None for _, _, term in terms]

    def forward(self, batch: Batch) -> Tensor:
        values = []
        for (name, weight, term), active in zip(self.weighted, self.active, strict=True):
            if active:
                value = term(batch)
                if not isinstance(value, Tensor) or value.ndim:
                    got = list(value.shape) if isinstance(value, Tensor) else type(value).__name__
                    raise TypeError(f"the loss {name} must return a scalar tensor, not {got}")
                values.append(value if weight == 1 else weight * value)
        return sum(values[1:], values[0])

    def transform(self, images: Tensor, labels: Tensor) -> Tensor:
        """The images for the encoder. Call it before each `forward`."""
        for (name, _, term), active in zip(self.weighted, self.active, strict=True):
            if active:
                before, images = images, term.transform(images, labels)
                if not isinstance(images, Tensor) or len(images) != len(before):
                    raise TypeError(f"{name}.transform must return one image for each label")
        return images

    @property
    def transforms(self) -> bool:
        return any(type(term).transform is not Loss.transform for _, _, term in self.weighted)

    def next_fit(self) -> float | None:
        """The share of the run at which the next inactive term wants to be fitted."""
        return min((term.fit_at or 0 for _, term in self._waiting()), default=None)

    def fit(self, features: Tensor, labels: Tensor, before: float = 1.0) -> None:
        """Fit and activate the waiting terms that are due `before` that share of the run."""
        for index, term in self._waiting():
            if (term.fit_at or 0) < before:
                term.fit(features, labels)
                self.active[index] = True

    def take_logged(self) -> dict[str, Tensor]:
        logged: dict[str, Tensor] = {}
        for name, _, term in self.weighted:
            logged |= {f"{name}.{key}": value for key, value in term.logged.items()}
            term.logged.clear()
        return logged

    def get_extra_state(self) -> Tensor:
        return torch.tensor(self.active)

    def set_extra_state(self, state: Tensor) -> None:
        self.active = state.tolist()

    def _waiting(self) -> list[tuple[int, Loss]]:
        return [(i, term) for i, (_, _, term) in enumerate(self.weighted) if not self.active[i]]
