import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from benchmark.reporting.inference import estimate, holm, paired_p
from benchmark.reporting.leaderboard import Line, Table
from benchmark.store.records import ManifestRow, RowName
from boards import record_of

TABLES = 1500


@given(st.lists(st.integers(-99, 99), min_size=2, max_size=9).filter(lambda it: len(set(it)) > 1))
def test_intervals_and_p_values_are_scipys(values):
    theirs, ours = stats.ttest_1samp(values, 0), estimate(values)
    interval = (ours.mean - ours.margin, ours.mean + ours.margin)
    assert interval == pytest.approx(tuple(theirs.confidence_interval()))
    assert paired_p(values) == pytest.approx(theirs.pvalue)


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.5]) == pytest.approx([0.09, 0.04, 0.09, 0.5])


def simulated(seeds, losses, planted=0, step=None):
    """Tables whose seeds differ far more than their losses do, as real ones do."""
    generator = np.random.default_rng(0)
    names = [RowName(dataset="", backbone="", loss=str(n), protocol="") for n in range(losses)]
    for _ in range(TABLES):
        values = generator.normal(0.7, 0.05, seeds) + generator.normal(0, 0.01, (losses, seeds))
        values[1] += planted
        values = (values / step).round() * step if step else values
        lines = [
            Line(ManifestRow(name=name), {n: record_of("", value) for n, value in enumerate(row)})
            for name, row in zip(names, values, strict=True)
        ]
        yield Table("", "", "", lines, baseline="0")


def claims_something(table):
    differs = any(difference.significant for difference in table.differences.values())
    return differs or len(table.leaders) < len(table.lines)


@pytest.mark.parametrize(
    ("seeds", "losses", "step"), [(3, 5, None), (5, 14, None), (10, 2, None), (2, 5, 0.02)]
)
def test_with_no_true_difference_about_5_percent_of_tables_claim_one(seeds, losses, step):
    share = np.mean(list(map(claims_something, simulated(seeds, losses, step=step))))
    assert share < 0.065  # 5%, and 2.7 standard errors of this simulation.


def test_a_planted_difference_is_found():
    tables = list(simulated(seeds=5, losses=5, planted=0.05))
    assert np.mean([table.differences[table.lines[1]].significant for table in tables]) > 0.9
    assert np.mean([table.lines[0] not in table.leaders for table in tables]) > 0.9
    assert all(table.lines[1] in table.leaders for table in tables)
