import json
import tomllib
from pathlib import Path

import pytest

from benchmark.data.validation import for_validation
from benchmark_plugins.datasets.folder import ImageFolder
from pictures import fill, loaded, put
from runs import TOY, built_in, metrics, records, to_do

HELD_OUT = {
    "subpopulation": [5, 6, 7],
    "ood": [5, 6, 7],
    "merged": [0, 1],
    "zero_shot": [0, 1],
    "standard": [],
    "in_population": [],
}
# It notes every image that any network is given, in training or after it.
MARKED = """
    import torch
    from benchmark import Data, Dataset, Hierarchy, Recipe, hookimpl
    from benchmark.data.batches import ImageFeed

    if not hasattr(ImageFeed, "unwatched"):
        ImageFeed.unwatched = ImageFeed.batches

        def watched(self, rows, *more):
            with open("read.txt", "a") as file:
                print(*rows.tolist(), file=file)
            return ImageFeed.unwatched(self, rows, *more)

        ImageFeed.batches = watched

    class Marked(Dataset):
        recipe = Recipe(epochs=1, image_size=8)

        def load(self, files):
            images = torch.randint(256, (140, 8, 8), generator=torch.Generator().manual_seed(0))
            images, labels = images.byte(), torch.arange(140) % 10
            tree = Hierarchy.from_paths([[i % 2, i] for i in range(10)])
            parts = images[:100], labels[:100], images[100:], labels[100:]
            return Data(*parts, tree, target_classes=[5, 6, 7], new_classes=[0, 1])

    @hookimpl
    def bench_datasets():
        return {"marked": Marked}
"""


@pytest.fixture
def unwatch():
    from benchmark.data.batches import ImageFeed

    yield
    ImageFeed.batches = ImageFeed.unwatched
    del ImageFeed.unwatched


def rows_read(bench, line):
    Path("read.txt").unlink(missing_ok=True)
    bench(line)
    return set(map(int, Path("read.txt").read_text().split()))


@pytest.mark.usefixtures("unwatch")
@pytest.mark.parametrize("protocol", built_in("protocols"))
def test_no_test_image_is_read_and_none_of_a_held_out_class(bench, write, protocol):
    write("marked.py", MARKED)
    grid = f"--plugin marked.py -d marked -l cpcc -p {protocol} --seeds 1"
    forbidden = {row for row in range(140) if row >= 100 or row % 10 in HELD_OUT[protocol]}
    for command in ("run --validation", "tune --trials 1"):
        read = rows_read(bench, f"{command} {grid}")
        assert len(read) > 30
        assert not read & forbidden
    assert rows_read(bench, f"run {grid}") & forbidden, "the watch sees an ordinary run do so"


def test_validation_has_its_own_leaderboard_and_outdates_nothing(bench):
    line = f"run {TOY} -l erm -p standard -p 'ood(outliers=digits)' --seeds 1"
    bench(line)
    result = bench(f"{line} --validation")
    assert "Validation: scored on a fifth" in result.stdout
    assert "Outliers: 270 images" in result.stdout, "a fifth of the other set's training images"
    assert "Outdated" not in result.stderr
    assert len(records()) == len(records(suite="adhoc-validation")) == 2


def test_copies_stay_on_one_side_of_the_cut(tmp_path):
    fill(tmp_path, {"train/a": 10, "train/b": 1, "test/a": 1})
    for path in list(tmp_path.glob("train/*/*.png")):
        put(path.with_suffix(".copy.png"), path.read_bytes())
    splits = for_validation(loaded(ImageFolder(), tmp_path)[0], ()).splits
    assert [part.class_counts.tolist() for part in (splits.train, splits.test)] == [[16, 2], [4, 0]]
    assert not set(splits.train.groups.tolist()) & set(splits.test.groups.tolist())


def test_tuning_gives_each_loss_as_many_trials_and_writes_the_best_as_a_suite(bench):
    line = f"tune {TOY} -l erm -l hxe -l 'cpcc(weight=1)' -p standard --trials 4 --set lr=0.002"
    printed = bench(line).stdout
    assert Path("results/tuned.toml").read_text() == printed
    chosen = {it["label"]: it for it in tomllib.loads(printed)["suites"]["tuned"]["losses"]}
    assert chosen["cpcc"]["spec"] == "erm+cpcc(weight=1)", "what the spec sets is not searched"

    trials = [json.loads(path.read_text()) for path in Path("results/records").iterdir()]
    for label, entry in chosen.items():
        own = [it for it in trials if it["config"]["loss"][-1]["name"] == label]
        best = max(metrics(it)["fine_acc"] for it in own)
        assert len(own) == 4
        assert entry["recipe"]["lr"] in [
            it["config"]["recipe"]["lr"] for it in own if metrics(it)["fine_acc"] == best
        ]
    assert len({it["config"]["loss"][0]["options"].get("alpha") for it in trials}) == 5

    again = bench(line)
    assert (again.stdout, again.stderr.count("To do: 0 cells")) == (printed, 4)
    final = bench("run --registry results/tuned.toml")
    assert (to_do(final), "vs erm" in final.stdout) == ((9, 9), True)
    assert not {name[4] for name in records(suite="tuned")} & {
        it["config"]["seed"] for it in trials
    }


def test_trials_and_a_rows_command_have_the_recipe_of_the_final_run(bench, write):
    suite = """
        default = "mine"
        [suites.mine]
        datasets = "digits(per_class=5)"
        backbones = "lenet"
        protocols = "standard"
        losses = [{ spec = "erm", recipe = { weight_decay = 0.0005, lr = 0.002 } }]
        seeds = 1
        recipe = { epochs = 1, weight_decay = 0.1 }
    """
    write("registry.toml", suite)
    assert "from lr=0.002" in bench("tune --trials 1").stdout
    bench("run --registry results/tuned.toml")
    trial, final = (next(iter(records(suite=name).values())) for name in ("tuning", "tuned"))
    assert trial["config"]["recipe"] == final["config"]["recipe"]

    (row,) = json.loads(Path("results/tuned/manifest.json").read_text())["rows"]
    assert to_do(bench(row["command"].removeprefix("bench ") + " --dry-run")) == (0, 0)
