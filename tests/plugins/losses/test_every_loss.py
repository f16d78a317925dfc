import json

import pytest
import torch
from hypothesis import given

from benchmark import Hierarchy
from generated import Case, cases

SPECS = ["erm", "hxe", "quadruplet", "contract", "cpcc", "cpcc(metric=l1)", "cpcc(metric=poincare)"]


@pytest.mark.parametrize("spec", SPECS)
@given(cases(torch.float32))
def test_values_and_gradients_are_finite_in_float32(spec, case):
    loss, batch = case.loss(spec), case.batch()
    loss.fit(batch.features.detach(), batch.labels)
    value = loss(batch)
    assert value.isfinite()
    assert all(gradient.isfinite().all() for gradient in case.gradients(value))


@given(cases())
def test_a_sum_is_the_weighted_sum_of_its_terms(case):
    hxe, erm, with_cpcc = (case.loss(spec)(case.batch()) for spec in ("hxe", "erm", "cpcc"))
    total = case.loss("cpcc(weight=3)+hxe(weight=0.5)")(case.batch())
    case.assert_agree(total, 0.5 * hxe + 3 * (with_cpcc - erm))


@pytest.mark.parametrize("name", ["erm", "hxe", "cpcc", "quadruplet"])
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
