import re
from pathlib import Path

from benchmark.running import run
from runs import PENALTY, TOY, edit, records, stored_trainings, to_do, weights

STANDARD = f"run {TOY} -p standard --seeds 2"


def test_two_losses_on_two_protocols_are_three_trainings_a_seed(bench):
    line = f"run {TOY} -l erm -l contract -p merged -p zero_shot --seeds 2"
    first = bench(line)
    trained = stored_trainings()
    assert to_do(first) == (8, 6)
    assert len(trained) == 6

    again = bench(line)
    assert to_do(again) == (0, 0)
    assert again.stdout == first.stdout

    assert to_do(bench(f"{line} -l cpcc")) == (4, 4)
    assert len(stored_trainings()) == 10
    assert stored_trainings().items() >= trained.items()


def test_editing_a_plugin_or_its_helper_reruns_its_rows_alone(bench, write):
    plugin = write(
        "penalty.py", "    from helper import SCALE\n" + PENALTY.replace("0.01", "SCALE")
    )
    helper = write("helper.py", "SCALE = 0.1")
    line = f"{STANDARD} --plugin penalty.py -l erm -l penalty"
    bench(line)
    for file, old, new in ((helper, "0.1", "0.9"), (plugin, "square", "abs")):
        before, trained = records(), stored_trainings()
        edit(file, old, new)
        result = bench(line)
        assert to_do(result) == (2, 2)
        assert "Outdated: 2 finished cells" in result.stderr
        assert "Changed: loss penalty." in result.stderr
        assert stored_trainings().items() > trained.items()
        for name, record in records().items():
            same = record["trainings"][0]["weights"] == before[name]["trainings"][0]["weights"]
            assert same == (name[2] == "erm")
    assert len(list(Path("results/records").iterdir())) == 8, "outdated records are kept"


def test_much_outdated_work_is_redone_only_when_told(bench, write, monkeypatch):
    plugin = write("penalty.py", PENALTY)
    line = f"{STANDARD} --plugin penalty.py -l penalty"
    bench(line)
    old = records()
    edit(plugin, "0.01", "0.5")
    monkeypatch.setattr(run, "MOST_SECONDS_REDONE_UNASKED", 0)

    assert "--rerun-outdated" in bench(line, status=2).stderr
    kept = bench(f"{line} --keep-outdated --seeds 3")
    assert "penalty (outdated)" in kept.stdout
    assert "Changed since: loss penalty" in kept.stdout
    assert records() == old, "a new seed is not pooled with old ones"
    assert "outdated" not in bench(f"{line} --rerun-outdated").stdout


def test_workers_run_the_code_that_was_hashed(bench, write):
    """The constructor runs during planning, so the edit comes before any worker starts."""
    editing = """
        def __init__(self, task):
            super().__init__()
            open("helper.py", "w").write("raise SystemExit")

        def forward"""
    write("helper.py", "")
    write("penalty.py", "    import helper" + PENALTY.replace("\n        def forward", editing))
    bench(f"{STANDARD} --plugin penalty.py -l penalty")
    assert Path("helper.py").read_text() == "raise SystemExit"
    assert {record["status"] for record in records().values()} == {"done"}


def without_times(tables):
    return re.sub(r" +[\d.]+ s\b", " TIME", tables)


def test_damaged_files_cost_only_what_depends_on_them(bench):
    line = f"run {TOY} -l erm -p merged -p standard --seeds 1"
    first = bench(line)
    scores = Path("results/adhoc/scores.csv")
    first_scores = scores.read_text()
    scores.unlink()
    merged = records()["patterns", "lenet", "erm", "merged", 0]
    museum = merged["trainings"][0]
    expected = weights(museum)["head.bias"].tolist()
    Path(f"results/records/{merged['key']}.json").write_text("{")
    Path(f"results/models/{museum['key']}.safetensors").write_bytes(b"cut")

    again = bench(line)
    assert "is damaged" in again.stderr
    assert to_do(again) == (1, 2)
    assert without_times(again.stdout) == without_times(first.stdout)
    assert scores.read_text() == first_scores
    assert "merged_acc" in first_scores
    assert weights(museum)["head.bias"].tolist() == expected
