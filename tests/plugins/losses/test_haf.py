from itertools import combinations

import pytest
import torch
from hypothesis import given
from torch.nn import functional

from benchmark_plugins.losses import haf
from generated import cases


def jensen_shannon(p, q):
    mixed = (p + q) / 2
    return sum((r[r > 0] * (r[r > 0] / mixed[r > 0]).log()).sum() for r in (p, q)) / 2


def slow_haf(case, heads):
    levels = [case.nodes_at(depth + 1) for depth in range(len(heads))]
    rows = [functional.normalize(head.weight) for head in heads]
    softmaxes = [(case.features @ each.T).softmax(1) for each in rows[:-1]]
    softmaxes.append(case.logits.softmax(1))
    total = case.cross_entropy()
    for level, nodes in enumerate(levels[:-1]):
        children = [
            sorted(
                {
                    child
                    for parent, child in zip(nodes, levels[level + 1], strict=True)
                    if parent == n
                }
            )
            for n in range(max(nodes) + 1)
        ]
        own = softmaxes[level]
        summed = torch.stack([softmaxes[level + 1][:, some].sum(1) for some in children], 1)
        total = total + sum(map(jensen_shannon, own, summed)) / len(own)
        below = torch.stack([rows[level + 1][some].sum(0) for some in children])
        total = total - functional.cosine_similarity(rows[level], below).mean()
        margins = [
            (3 - jensen_shannon(own[i], own[j])).clamp_min(0)
            for i, j in combinations(range(len(own)), 2)
            if nodes[case.labels[i]] != nodes[case.labels[j]]
        ]
        total = total + sum(margins) / max(1, len(margins))
    return total


@pytest.mark.parametrize("at_once", [haf.VALUES_AT_ONCE, 30])
@given(case=cases().filter(lambda case: len(case.labels) < 30))
def test_agrees_with_loops_over_levels_and_pairs(at_once, case):
    loss = case.loss("haf")
    head = case.head_for(loss)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(haf, "VALUES_AT_ONCE", at_once)
        fast = loss(case.batch(head=head))
    heads = [*loss.terms[0].heads, head]
    slow = slow_haf(case, heads)
    case.assert_agree(fast, slow)
    weights = [each.weight for each in heads]
    torch.testing.assert_close(*(torch.autograd.grad(value, weights) for value in (fast, slow)))
    torch.testing.assert_close(
        head(torch.eye(5).double()).norm(dim=0), torch.ones(len(head.weight)).double()
    )
