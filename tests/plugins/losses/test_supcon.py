import pytest
import torch
from hypothesis import given
from torch.nn import functional

from generated import cases


def slow_contrast(points, labels, temperature):
    by_anchor = []
    for i, label in enumerate(labels):
        others = [a for a in range(len(labels)) if a != i]
        exponentials = {a: (points[i] @ points[a] / temperature).exp() for a in others}
        total = sum(exponentials.values())
        if terms := [-(exponentials[p] / total).log() for p in others if labels[p] == label]:
            by_anchor.append(sum(terms) / len(terms))
    return sum(by_anchor) / max(1, len(by_anchor)) * temperature / 0.07


@pytest.mark.parametrize("frozen", [False, True])
@given(cases().filter(lambda case: len(case.labels) < 30))
def test_agrees_with_a_loop_and_only_a_frozen_heads_entropy_reaches_the_features(frozen, case):
    loss = case.loss("supcon(temperature=0.2)")
    head = case.head_for(loss).requires_grad_(not frozen)
    points = functional.normalize(loss.terms[0].projection(case.features))
    logits = case.logits if frozen else head(case.features.detach())
    entropy = functional.cross_entropy(logits, torch.tensor(case.labels))
    case.assert_agree(
        loss(case.batch(head=head)), slow_contrast(points, case.labels, 0.2) + entropy
    )
