from hypothesis import given

from generated import cases


@given(cases())
def test_is_cross_entropy(case):
    case.assert_agree(case.loss("erm")(case.batch()), case.cross_entropy())
