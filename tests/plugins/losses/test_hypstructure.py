from itertools import combinations

import pytest
import torch
from hypothesis import given

from benchmark import Hierarchy
from generated import Case, cases, path_length, pearson_term


def prototype(features):
    norms = features.norm(dim=1, keepdim=True)
    ball = norms.tanh().clamp(max=0.996) * features / norms
    klein = 2 * ball / (1 + ball.square().sum(1, keepdim=True))
    gamma = (1 - klein.square().sum(1, keepdim=True)) ** -0.5
    mean = (gamma * klein).sum(0) / gamma.sum()
    return mean / (1 + (1 - mean.square().sum()).sqrt())


def poincare(u, v):
    if u.equal(v):
        return u.new_zeros(())
    spread = 2 * (u - v).square().sum() / ((1 - u.square().sum()) * (1 - v.square().sum()))
    return torch.acosh(1 + spread)


@given(cases().filter(lambda case: (case.features != case.features[0]).any()))
def test_agrees_with_a_loop_over_nodes(case):
    loss, paths = case.loss("hypstructure"), [case.tree.paths[label] for label in case.labels]
    nodes = {path[:depth] for path in paths for depth in range(len(path) + 1)}
    at = {n: prototype(case.features[[path[: len(n)] == n for path in paths]]) for n in nodes}
    pairs = list(combinations(nodes, 2))
    distances = [poincare(at[one], at[other]) for one, other in pairs]
    term = pearson_term(distances, [path_length(*pair) for pair in pairs]) if any(distances) else 1
    case.assert_agree(loss(case.batch()), case.cross_entropy() + term + 0.01 * at[()].norm())


@pytest.mark.parametrize("scale", [0.1, 1, 30])
def test_float32_is_close_to_float64_up_to_the_edge_of_the_ball(scale):
    tree = Hierarchy.from_paths([[i // 5, i] for i in range(100)])
    generator = torch.Generator().manual_seed(0)
    labels = torch.randint(100, (128,), generator=generator).tolist()
    features = scale * torch.randn(128, 512, generator=generator).relu() / 16
    results = []
    for dtype in (torch.float32, torch.float64):
        inputs = (
            part.to(dtype, copy=True).requires_grad_() for part in (features, torch.zeros(128, 100))
        )
        case = Case(tree, *inputs, labels)
        value = case.loss("erm(weight=0)+hypstructure")(case.batch())
        results.append((value.item(), case.gradients(value)[0].double()))
    (single, single_gradient), (double, gradient) = results
    assert single == pytest.approx(double, abs=1e-3)
    assert (single_gradient - gradient).norm() < 0.05 * gradient.norm()
