from pathlib import Path

from runs import PENALTY, TOY, records


def outcome(record):
    return record["metrics"], [training["weights"] for training in record["trainings"]]


def test_a_grid_repeats_bit_for_bit_and_a_cell_alone_scores_as_within_it(bench, write):
    write("penalty.py", "    import torch" + PENALTY.replace("0.01", "0.01 * torch.rand(())"))
    common = f"run {TOY} --plugin penalty.py"
    grid = f"{common} -b viewing -b grouped_cnn -l cpcc -l penalty+contract --seeds 2"
    bench(f"{grid} --results first")
    bench(f"{grid} --results second --jobs 1")
    bench(f"{common} -b viewing -l penalty+contract -p zero_shot --seeds 2 --results alone")

    assert Path("first/adhoc/scores.csv").read_text() == Path("second/adhoc/scores.csv").read_text()
    first = {name: outcome(record) for name, record in records("first").items()}
    for folder in ("second", "alone"):
        assert all(outcome(record) == first[name] for name, record in records(folder).items())
    assert len({weights[-1] for _, weights in first.values()}) == 24, "seeds and losses differ"


def test_a_heavy_cell_scores_the_same_beside_light_ones(bench):
    line = f"run {TOY} -l erm -p standard --seeds 1 --set epochs=1"
    bench(f"{line} -b lenet -b resnet18 -b grouped_cnn --results grid --jobs 1")
    bench(f"{line} -b resnet18 --results alone")
    ((name, alone),) = records("alone").items()
    assert outcome(alone) == outcome(records("grid")[name])
