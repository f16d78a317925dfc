import torch
from hypothesis import given

from generated import cases, common_height


@given(cases())
def test_agrees_with_a_loop_over_samples(case):
    tree, loss, total = case.tree, case.loss("soft(beta=4)"), 0
    highest = max(common_height(tree, one, other) for one in tree.paths for other in tree.paths)
    for logits, label in zip(case.logits, case.labels, strict=True):
        heights = [common_height(tree, tree.paths[label], path) for path in tree.paths]
        target = (-4 * torch.tensor(heights).double() / highest).softmax(0)
        total += (target * (target.log() - logits.log_softmax(0))).sum()
    case.assert_agree(loss(case.batch()), total / len(case.labels))
