"""A whole loss: the weighted sum of its terms."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import torch
from torch import Tensor, nn

from benchmark.api.loss import Batch, Loss, Objective, Phase

ONE_FOR_EACH_IMAGE = ("features", "logits", "labels", "images", "indices")


class LossSum(nn.Module):
    """Call it with a `Batch`. Terms that set `fit_at` join once `fit` has been called."""

    def __init__(self, terms: Sequence[tuple[str, float, Loss]]) -> None:
        super().__init__()
        self.weighted = list(terms)
        self.terms = nn.ModuleList(term for _, _, term in terms)
        self.active = [term.fit_at is None for _, _, term in terms]
        self.views = max(term.views for _, _, term in terms)
        self.transforms = any(
            type(term).transform_images is not Loss.transform_images for _, _, term in terms
        )

    @property
    def phases(self) -> Sequence[Phase]:
        return self._objective.phases

    def new_classifier(self) -> nn.Module | None:
        return self._objective.new_classifier()

    def forward(self, batch: Batch) -> Tensor:
        values = []
        for name, weight, term in self._in_play(batch.phase):
            value = term(_first_views(batch, term.views))
            if not isinstance(value, Tensor) or value.ndim:
                got = list(value.shape) if isinstance(value, Tensor) else type(value).__name__
                raise TypeError(f"the loss {name} must return a scalar tensor, not {got}")
            values.append(value if weight == 1 else weight * value)
        return sum(values[1:], values[0])

    def transform_images(
        self, images: Tensor, labels: Tensor, views: int = 1, phase: int = 0
    ) -> Tensor:
        """The images for the encoder. Call it before each `forward`."""
        for name, _, term in self._in_play(phase):
            rows = len(labels) // views * min(views, term.views)
            changed = term.transform_images(images[:rows], labels[:rows])
            if not isinstance(changed, Tensor) or len(changed) != rows:
                raise TypeError(f"{name}.transform_images must return one image for each label")
            images = changed if rows == len(labels) else torch.cat([changed, images[rows:]])
        return images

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
        self.active[:] = state.tolist()

    def _waiting(self) -> list[tuple[int, Loss]]:
        return [(i, term) for i, (_, _, term) in enumerate(self.weighted) if not self.active[i]]

    @property
    def _objective(self) -> Objective:
        return next(term for term in self.terms if isinstance(term, Objective))

    def _in_play(self, phase: int) -> list[tuple[str, float, Loss]]:
        terms = list(compress(self.weighted, self.active))
        if alone := [entry for entry in terms if entry[2].alone]:
            return alone
        regularized = self.phases[phase].regularized
        return [entry for entry in terms if regularized or isinstance(entry[2], Objective)]


def _first_views(batch: Batch, views: int) -> Batch:
    if batch.views <= views:
        return batch
    rows = len(batch.labels) // batch.views * views
    given = {name: getattr(batch, name) for name in ONE_FOR_EACH_IMAGE}
    cut = {name: value[:rows] for name, value in given.items() if value is not None}
    return replace(batch, views=views, **cut)
