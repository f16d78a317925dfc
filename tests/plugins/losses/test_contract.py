import torch
from hypothesis import given

from benchmark import LinearContract
from generated import cases

EARLIER = torch.randn(50, 5, generator=torch.Generator().manual_seed(0), dtype=torch.float64)


@given(cases())
def test_is_inactive_until_fitted_and_then_the_mean_violation(case):
    loss = case.loss("contract(weight=2)")
    case.assert_agree(loss(case.batch()), case.cross_entropy())

    loss.fit(EARLIER, torch.zeros(50, dtype=torch.long))
    restored = case.loss("contract(weight=2)")
    restored.load_state_dict(loss.state_dict())
    contract = LinearContract(5).double()
    contract.fit(EARLIER)
    expected = case.cross_entropy() + 2 * contract(case.features).mean()
    case.assert_agree(restored(case.batch()), expected)
    assert not list(loss.parameters())


@given(cases())
def test_alone_it_is_the_only_term_once_it_is_fitted(case):
    loss, together = (case.loss(f"cpcc+contract(alone={alone})") for alone in (True, False))
    unfitted = together(case.batch())
    case.assert_agree(loss(case.batch()), unfitted)
    for each in (loss, together):
        each.fit(EARLIER, torch.zeros(50, dtype=torch.long))
    case.assert_agree(loss(case.batch()), together(case.batch()) - unfitted)
