import pytest
from hypothesis import given, settings

from generated import cases


def slow_hinges(case, m1, m2):
    """One value for each anchor that counts."""
    if not case.features.any():
        points = 0 * case.features
    else:
        points = case.features / case.features.norm(dim=1, keepdim=True)
    coarse = [case.tree.paths[label][0] for label in case.labels]
    for anchor, label in enumerate(case.labels):
        apart = (points - points[anchor]).square().sum(1)
        others = [i for i in range(len(coarse)) if i != anchor]
        same = [apart[i] for i in others if case.labels[i] == label]
        near = [apart[i] for i in others if case.labels[i] != label and coarse[i] == coarse[anchor]]
        far = [apart[i] for i in others if coarse[i] != coarse[anchor]]
        if same and near and far:
            inner, outer = same[0] - min(near) + m1 - m2, min(near) - min(far) + m2
            if inner > 0 and outer > 0:
                yield (inner + outer) / 2


@settings(max_examples=150)
@given(cases())
def test_agrees_with_a_loop_over_anchors(case):
    hinges = list(slow_hinges(case, 0.5, 0.2))
    loss = case.loss("quadruplet(m1=0.5, m2=0.2)")
    slow = 0.8 * case.cross_entropy() + 0.2 * sum(hinges) / max(1, len(hinges))
    case.assert_agree(loss(case.batch()), slow)
    used = loss.take_logged()["quadruplet.anchors_used"]
    assert float(used) == pytest.approx(len(hinges) / len(case.labels))
