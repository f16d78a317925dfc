from itertools import combinations

import pytest
import torch
from hypothesis import given

from benchmark import Hierarchy
from generated import Case, cases, path_length

METRICS = ["l2", "l1", "poincare"]
TREE = Hierarchy.from_paths([[f"g{i % 2}", f"c{i}"] for i in range(4)])


def distance(u, v, metric):
    if metric != "poincare":
        return (u - v).norm(p=1 if metric == "l1" else 2)
    radius = 1 - 1e-5
    u, v = radius * u / u.norm(), radius * v / v.norm()
    return torch.acosh(1 + 2 * (u - v).square().sum() / (1 - radius**2) ** 2)


def slow_cpcc(case, metric):
    labels, paths = torch.tensor(case.labels), case.tree.paths
    means = {label: case.features[labels == label].mean(0) for label in set(case.labels)}
    pairs = list(combinations(means, 2))
    in_tree = [path_length(paths[i], paths[j]) for i, j in pairs]
    if len(set(in_tree)) < 2 or (case.features == case.features[0]).all():
        return 1
    apart = torch.stack([distance(means[i], means[j], metric) for i, j in pairs])
    return 1 - torch.stack([apart, torch.tensor(in_tree)]).corrcoef()[0, 1]


@pytest.mark.parametrize("metric", METRICS)
@given(cases())
def test_agrees_with_a_loop_over_pairs(metric, case):
    fast = case.loss(f"cpcc(metric={metric}, weight=0.5)")(case.batch())
    case.assert_agree(fast, case.cross_entropy() + 0.5 * slow_cpcc(case, metric))


def term_and_gradient(features, labels, metric):
    logits = torch.zeros(len(labels), 4, requires_grad=True)
    case = Case(TREE, features.requires_grad_(), logits, labels)
    value = case.loss(f"erm(weight=0)+cpcc(metric={metric})")(case.batch())
    return value.item(), case.gradients(value)[0]


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(
    ("features", "labels"),
    [
        pytest.param(torch.full((61, 3), 0.1), [0] * 37 + [1] * 14 + [2] * 7 + [3] * 3, id="equal"),
        pytest.param(0.3 * torch.eye(4), [0, 1, 2, 3], id="equidistant"),
    ],
)
def test_rounding_in_float32_is_not_taken_for_a_correlation(features, labels, metric):
    value, gradient = term_and_gradient(features, labels, metric)
    assert value == 1
    assert not gradient.any()


@pytest.mark.parametrize("metric", METRICS)
def test_siblings_that_coincide_are_a_perfect_fit(metric):
    features = torch.tensor([[0.3, 0.1], [-0.7, 0.2]]).repeat(2, 1)
    value, gradient = term_and_gradient(features, [0, 1, 2, 3], metric)
    assert value == pytest.approx(0, abs=1e-6)
    assert gradient.abs().max() < 1e-5


@given(cases())
def test_l1_in_parts_is_the_same(case):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("benchmark_plugins.losses.cpcc.DIFFERENCES_AT_ONCE", 20)
        fast = case.loss("cpcc(metric=l1)")(case.batch())
    case.assert_agree(fast, case.cross_entropy() + slow_cpcc(case, "l1"))


def test_levels_choose_the_path_lengths():
    paths = [[i // 4, i // 2, i] for i in range(8)]
    features = torch.randn(8, 3, generator=torch.Generator().manual_seed(0)).double()

    def value(spec, paths):
        case = Case(Hierarchy.from_paths(paths), features, torch.zeros(8, 8).double(), range(8))
        return case.loss(spec)(case.batch()).item()

    assert value("cpcc(levels=level2)", paths) == value("cpcc", [path[1:] for path in paths])
    assert value("cpcc(levels=coarse)", paths) == value("cpcc", [path[::2] for path in paths])
    assert value("cpcc(levels=(coarse, level2))", paths) == value("cpcc", paths)
