import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import pearsonr

from benchmark import class_means, masked_pearson, pairwise_distances
from generated import cases


@given(cases())
def test_each_class_of_the_batch_gets_one_slot_with_its_mean(case):
    labels = torch.tensor(case.labels)
    means, classes, present = class_means(case.features, labels, case.tree.num_classes)
    assert sorted(classes[present].tolist()) == sorted(set(case.labels))
    for mean, label in zip(means[present], classes[present], strict=True):
        torch.testing.assert_close(mean, case.features[labels == label].mean(0))


def test_distances_survive_a_large_common_offset():
    points = 1000 + torch.randn(9, 64, generator=torch.Generator().manual_seed(0))
    expected = (points[:, None] - points).norm(dim=2)
    torch.testing.assert_close(pairwise_distances(points), expected, rtol=1e-4, atol=0)


@given(st.integers(0, 1000), st.sampled_from([1e-6, 1, 1e6]))
def test_pearson_agrees_with_scipy_at_any_scale(seed, scale):
    x, y, draw = torch.randn(3, 40, generator=torch.Generator().manual_seed(seed))
    expected = pearsonr(x[draw > -1], y[draw > -1]).statistic
    assert float(masked_pearson(scale * x, y, draw > -1)) == pytest.approx(expected, abs=1e-5)


@given(st.integers(0, 1000))
def test_first_and_second_derivatives_are_the_numerical_ones(seed):
    source = torch.Generator().manual_seed(seed)
    features = torch.randn(6, 2, generator=source, dtype=torch.double, requires_grad=True)
    labels, other = torch.tensor([0, 1, 2, 3, 3, 1]), torch.randn(4, 4, generator=source)

    def correlation(features):
        distances = pairwise_distances(class_means(features, labels, 4)[0])
        return masked_pearson(distances, other, other > -1)

    assert torch.autograd.gradcheck(correlation, features, fast_mode=True)
    assert torch.autograd.gradgradcheck(correlation, features, fast_mode=True)


def test_a_million_equal_values_have_no_correlation():
    values, mask = torch.full((1000, 1000), 0.3), torch.ones(1000, 1000).triu(1) > 0
    assert masked_pearson(values, 7 * values, mask) == 0


def test_means_in_half_precision_count_past_256():
    features = torch.tensor([[0.0], [2.0]], dtype=torch.bfloat16).repeat_interleave(400, 0)
    assert class_means(features, torch.zeros(800).long(), 1)[0].item() == 1


def test_distances_may_be_changed_in_place():
    points = torch.tensor([[0.0], [1.0], [3.0]], requires_grad=True)
    pairwise_distances(points).fill_diagonal_(torch.inf).amin(1).sum().backward()
    assert points.grad.flatten().tolist() == [-2, 1, 1]
