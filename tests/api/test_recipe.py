import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmark import Recipe


@given(st.integers(1, 450), st.integers(1, 450), st.integers(1, 500))
def test_steps_given_as_fractions_fall_on_the_papers_epochs(epochs, every, per_epoch):
    every = min(every, epochs)
    recipe = Recipe(lr=1, schedule="step", step_every=every / epochs, step_factor=0.5)
    for epoch in range(epochs):
        for step in (epoch * per_epoch, (epoch + 1) * per_epoch - 1):
            assert recipe.learning_rate(step, epochs * per_epoch) == 0.5 ** (epoch // every)


def test_warmup_rises_to_the_rate_and_cosine_falls_from_it():
    recipe = Recipe(lr=2, schedule="cosine", warmup=0.2)
    rates = [recipe.learning_rate(step, 20) for step in range(20)]
    assert rates[:5] == pytest.approx([0.5, 1, 1.5, 2, 2])
    assert rates[12] == pytest.approx(1)
    assert 0 < rates[-1] < 0.03
