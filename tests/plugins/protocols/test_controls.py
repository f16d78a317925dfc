import pytest

import benchmark
from runs import TOYS


@pytest.fixture(scope="module")
def scores(tmp_path_factory):
    table = benchmark.run(
        datasets=["digits", "shuffled"],
        losses="erm",
        protocols=["merged", "zero_shot", "merged_with_itself", "zero_shot_to_itself"],
        seeds=2,
        plugins=[TOYS.with_name("controls.py")],
        results=tmp_path_factory.mktemp("results"),
    )
    return table.groupby(["dataset", "protocol", "metric"]).value.mean()


def test_one_encoder_and_one_style_score_high(scores):
    merged = scores["digits", "merged_with_itself"]
    assert merged["merged_acc"] == merged["oracle_acc"] > 0.9
    assert merged["routing_acc"] == 0.5
    assert scores["digits", "zero_shot_to_itself"].min() > 0.85


@pytest.mark.parametrize("protocol", ["merged", "merged_with_itself"])
def test_shuffled_labels_merge_at_chance(scores, protocol):
    accuracies = scores["shuffled", protocol].drop("routing_acc")
    assert accuracies.tolist() == pytest.approx([1 / 7] * 4, abs=0.05)


@pytest.mark.parametrize("protocol", ["zero_shot", "zero_shot_to_itself"])
def test_shuffled_labels_transfer_at_chance(scores, protocol):
    assert scores["shuffled", protocol].tolist() == pytest.approx([1 / 3] * 2, abs=0.07)
