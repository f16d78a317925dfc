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
