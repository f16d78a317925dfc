import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from benchmark import LinearContract


def by_least_squares(fitted_on, features):
    def others(samples, unit):
        return np.c_[np.delete(samples, unit, axis=1), np.ones(len(samples))]

    errors = []
    for unit in range(features.shape[1]):
        solution = np.linalg.lstsq(others(fitted_on, unit), fitted_on[:, unit], rcond=None)[0]
        errors.append(others(features, unit) @ solution - features[:, unit])
    return np.square(errors).mean(0)


def violations(fitted_on, features):
    contract = LinearContract(features.shape[1]).double()
    contract.fit(torch.tensor(fitted_on))
    return contract(torch.tensor(features)).numpy()


@given(
    st.integers(0, 1000),
    st.integers(2, 12),
    st.sampled_from([1e-4, 1, 1e4]),
    st.sampled_from(["none", "dead", "duplicate"]),
)
def test_agrees_with_one_least_squares_fit_per_unit(seed, units, scale, extra):
    random = np.random.default_rng(seed)
    samples = random.normal(size=(230, units)) + random.normal(size=(230, 1)) + 3
    added = {"none": samples[:, :0], "dead": 0 * samples[:, :1], "duplicate": samples[:, :1]}
    samples = scale * np.c_[samples, added[extra]]
    old, new = samples[:200], samples[200:]
    expected = by_least_squares(old, new)
    assert violations(old, new) == pytest.approx(expected, rel=1e-4, abs=1e-5 * expected.mean())


@pytest.mark.parametrize("fitted_on", [np.zeros((9, 4)), np.ones((1, 4)), np.eye(2, 4)])
def test_degenerate_fits_stay_finite(fitted_on):
    assert np.isfinite(violations(fitted_on, np.arange(12.0).reshape(3, 4))).all()
