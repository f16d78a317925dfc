"""Classifiers fitted on frozen features. They are small, so they run on the CPU."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.nn import functional

from benchmark.api.protocol import Classifier
from benchmark.api.recipe import Recipe
from benchmark.training.loop import Descent, epoch_order


def fit_head(
    head: nn.Module, features: Tensor, labels: Tensor, recipe: Recipe, shuffler: torch.Generator
) -> Classifier:
    def losses_of_epoch() -> Iterator[Tensor]:
        for rows in epoch_order(len(labels), recipe, shuffler).split(recipe.batch_size):
            yield functional.cross_entropy(head(features[rows]), labels[rows])

    Descent(head.parameters(), recipe, recipe.steps_per_epoch(len(labels))).run(losses_of_epoch)
    return head.eval().requires_grad_(False)


def fit_probes(examples: Tensor, recipe: Recipe) -> Classifier:
    """All draws train in one batched product, each as it would alone."""
    draws, classes, feature_dim = examples.shape
    bound = feature_dim**-0.5  # As nn.Linear starts.
    weight = nn.Parameter(torch.empty(draws, feature_dim, classes).uniform_(-bound, bound))
    bias = nn.Parameter(torch.empty(draws, 1, classes).uniform_(-bound, bound))
    labels = torch.arange(classes).repeat(draws)

    def losses_of_epoch() -> Iterator[Tensor]:
        logits = (examples @ weight + bias).flatten(0, 1)
        yield draws * functional.cross_entropy(logits, labels)

    Descent([weight, bias], recipe, 1).run(losses_of_epoch)
    return lambda features: features @ weight.detach() + bias.detach()
