"""`mtl`, `curriculum` and `sumloss`."""

import torch
from hypothesis import given
from torch.nn import functional

from generated import cases


def coarse_entropy(case, loss):
    labels = torch.tensor(case.nodes_at(1))[case.labels]
    return functional.cross_entropy(loss.terms[0].coarse_head(case.features), labels)


@given(cases())
def test_mtl_adds_a_coarse_head(case):
    loss = case.loss("mtl")
    case.assert_agree(loss(case.batch()), case.cross_entropy() + coarse_entropy(case, loss))


@given(cases())
def test_curriculum_is_coarse_and_unregularized_and_then_as_erm(case):
    loss = case.loss("curriculum+cpcc")
    case.assert_agree(loss(case.batch(phase=0)), coarse_entropy(case, loss))
    case.assert_agree(loss(case.batch(phase=1)), case.loss("cpcc")(case.batch()))


@given(cases())
def test_sumloss_adds_the_summed_probability_of_the_coarse_class(case):
    nodes, log_p = torch.tensor(case.nodes_at(1)), case.logits.log_softmax(1)
    coarse = [
        log_p[row, nodes == nodes[label]].logsumexp(0) for row, label in enumerate(case.labels)
    ]
    expected = case.cross_entropy() - torch.stack(coarse).mean()
    case.assert_agree(case.loss("sumloss")(case.batch()), expected)
