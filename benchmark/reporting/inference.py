"""Intervals and tests over seeds. `scipy.special` has Student's t, and imports quickly."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from scipy.special import stdtr, stdtrit

ALPHA = 0.05


@dataclass(frozen=True)
class Estimate:
    mean: float
    margin: float | None
    """Half of the 95% interval. One seed has none."""


def estimate(values: Sequence[float]) -> Estimate:
    mean, count = math.fsum(values) / len(values), len(values)
    if count < 2:
        return Estimate(mean, None)
    return Estimate(mean, float(stdtrit(count - 1, 1 - ALPHA / 2)) * standard_error(values))


def paired_p(differences: Sequence[float], usual_error: float = 0) -> float:
    """Two-sided, of a mean of zero.

    Accuracies come in steps, so seeds can agree exactly by chance. Then `usual_error` stands in for
    their standard error, or with none only their signs count.
    """
    count, mean = len(differences), math.fsum(differences) / max(1, len(differences))
    if count < 2 or abs(mean) < 1e-12:
        return 1
    error = standard_error(differences) or usual_error
    if not error:
        return 2.0 ** (1 - count)
    return float(2 * stdtr(count - 1, -abs(mean) / error))


def holm(p_values: Sequence[float]) -> list[float]:
    adjusted, highest = [1.0] * len(p_values), 0.0
    for rank, at in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        adjusted[at] = highest = max(highest, min(1, (len(p_values) - rank) * p_values[at]))
    return adjusted


def standard_error(values: Sequence[float]) -> float:
    """Zero where they differ by rounding alone."""
    mean = math.fsum(values) / max(1, len(values))
    squares = math.fsum((value - mean) ** 2 for value in values)
    return math.sqrt(squares / (len(values) - 1) / len(values)) if squares > 1e-24 else 0
