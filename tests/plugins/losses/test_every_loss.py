import json
import weakref

import pytest
import torch
from hypothesis import given
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from benchmark import Batch, Hierarchy, make_loss
from generated import Case, cases
from runs import built_in

SPECS = [*built_in("losses"), "cpcc(metric=l1)", "cpcc(metric=poincare)", "contract(alone=true)"]


@pytest.mark.parametrize("spec", SPECS)
@given(cases(torch.float32))
def test_values_and_gradients_are_finite_in_float32(spec, case):
    loss = case.loss(spec)
    batch = case.batch(head=case.head_for(loss))
    loss.fit(batch.features.detach(), batch.labels)
    value = loss(batch)
    assert value.isfinite()
    assert all(gradient.isfinite().all() for gradient in case.gradients(value))


@given(cases())
def test_a_sum_is_the_weighted_sum_of_its_terms(case):
    hxe, erm, with_cpcc = (case.loss(spec)(case.batch()) for spec in ("hxe", "erm", "cpcc"))
    total = case.loss("cpcc(weight=3)+hxe(weight=0.5)")(case.batch())
    case.assert_agree(total, 0.5 * hxe + 3 * (with_cpcc - erm))


@pytest.mark.parametrize("name", ["erm", "hxe", "cpcc", "quadruplet", "soft", "sumloss"])
def test_agrees_with_the_values_of_the_cpcc_authors_code(shared, name):
    entries = [
        (example, spec, expected)
        for example in json.loads(shared("reference/losses.json").read_text())
        for spec, expected in example["expected"].items()
        if spec.partition("(")[0] == name
    ]
    assert entries
    for example, spec, expected in entries:
        features, logits = (
            torch.tensor(example[key], dtype=torch.float64, requires_grad=True)
            for key in ("features", "logits")
        )
        case = Case(
            Hierarchy.from_paths(example["class_paths"]), features, logits, example["labels"]
        )
        value = case.loss(spec)(case.batch())
        # The reference holds the term alone, without the cross-entropy that goes with it.
        entropy, own = {"cpcc": (1, 1), "quadruplet": (0.8, 0.2)}.get(name, (0, 1))
        term = (value - entropy * case.cross_entropy()) / own
        gradient = case.gradients(term)[expected["grad_of"] == "logits"]
        assert term.item() == pytest.approx(expected["value"], abs=1e-6), spec
        assert gradient.norm().item() == pytest.approx(expected["grad_norm"], abs=1e-6), spec


class PeakMemory(TorchDispatchMode):
    """The most values that are alive at once."""

    def __init__(self):
        super().__init__()
        self.alive, self.peak = weakref.WeakKeyDictionary(), 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result = operation(*args, **(kwargs or {}))
        for tensor in (value for value in tree_leaves(result) if isinstance(value, torch.Tensor)):
            storage = tensor.untyped_storage()
            self.alive[storage] = storage.nbytes() // tensor.element_size()
        # On CUDA this one holds all differences, in a buffer of its own.
        hidden = args[1].numel() * len(args[2]) if "cdist_backward" in str(operation) else 0
        self.peak = max(self.peak, sum(self.alive.values()) + hidden)
        return result


def peak_values(work):
    with PeakMemory() as memory:
        work()
    return memory.peak


def test_the_measure_of_memory_sees_all_differences_of_means():
    means = torch.empty(1000, 512, device="meta", requires_grad=True)
    assert peak_values(lambda: (means[:, None] - means).abs().sum().backward()) > 5e8
    assert peak_values(lambda: torch.cdist(means, means, p=1).sum().backward()) > 5e8


@pytest.mark.parametrize("spec", SPECS)
def test_memory_does_not_grow_with_classes_squared_times_batch_or_features(spec):
    classes, size, width = 1000, 1024, 512
    tree = Hierarchy.from_paths([i // n for n in (500, 100, 20, 5, 2, 1)] for i in range(classes))
    loss = make_loss(spec, hierarchy=tree, feature_dim=width)
    loss.fit(torch.randn(9, width), torch.arange(9))
    head = (loss.new_classifier() or torch.nn.Linear(width, classes)).to("meta")
    features = torch.empty(size * loss.views, width, device="meta", requires_grad=True)
    labels = torch.empty(len(features), dtype=torch.long, device="meta")
    batch = Batch(features, head(features), labels, head=head, views=loss.views)
    loss.to("meta")
    assert peak_values(lambda: loss(batch).backward()) < classes**2 * width / 4
