import shutil
import unicodedata
from pathlib import Path

import pytest

from benchmark import Files, InputError
from benchmark_plugins.datasets.folder import ImageFolder
from pictures import encoded, fill, loaded, noise, put
from runs import built_in, metrics, records, to_do

RUN = "run --seeds 1 --device cpu --set epochs=1 --set image_size=16"


def load(root):
    return ImageFolder().load(Files(root, Path()))


def contents(images):
    return {image.read() for image in images}


@pytest.mark.parametrize(
    ("train", "test"),
    [
        ("train", "test"),
        ("Train", "val"),
        ("set/training", "set/Validation"),
        ("a_train", "a_test"),
        ("a/b/c/d/TrainData", "a/b/c/d/evalset"),
    ],
)
def test_given_splits_are_kept(tmp_path, train, test):
    fill(tmp_path, {f"{train}/cat": 3, f"{train}/dog": 2, f"{test}/Dog": 1})
    data = load(tmp_path)
    assert data.hierarchy.paths == (("cat",), ("dog",))
    assert (data.train_labels, data.test_labels, data.notes) == ([0, 0, 0, 1, 1], [1], [])


def test_with_both_test_and_val_the_table_says_which_is_unused(tmp_path):
    data = load(fill(tmp_path, {"train/a": 1, "train/b": 1, "test/a": 2, "val/a": 3}))
    assert (len(data.test_images), data.notes) == (2, ["Not used: val/."])


@pytest.mark.parametrize("unlabelled", ["test", "test/test", "test/unknown"])
def test_unlabelled_test_images_are_not_used(tmp_path, unlabelled):
    fill(tmp_path, {"train/a/images": 5, "train/b/images": 5, unlabelled: 3})
    assert (load(tmp_path).test_labels, load(tmp_path).notes[-1]) == ([0, 1], "Not used: test/.")
    assert load(fill(tmp_path, {"val/b": 2})).test_labels == [1, 1]


def test_results_inside_the_root_are_no_class(bench):
    fill(".", {"a": 5, "b": 5})
    for _ in range(2):
        assert "folder: 2 classes" in bench("""data preview 'folder(root=".")'""").stdout


def test_class_folders_alone_get_a_fixed_stratified_split(tmp_path):
    before = load(fill(tmp_path, {"car": 20, "ship": 10, "train": 2, "tram": 1}))
    assert before.test_labels == [0] * 4 + [1] * 2 + [2]
    tested = contents(before.test_images)
    assert not tested & contents(before.train_images)

    for path in list(tmp_path.rglob("*.png")):
        shutil.copy(path, path.with_name(f"copy of {path.name}"))
        path.rename(path.with_name(f"{99 - int(path.stem)}.PNG"))
    after = load(tmp_path)
    assert contents(after.test_images) == tested
    assert not tested & contents(after.train_images)


def test_nested_folders_are_the_tree(tmp_path):
    fill(tmp_path / "photos", {"animal/dog/pug": 2, "animal/cat": 2, "rock": 2})
    assert load(tmp_path).hierarchy.paths == (
        ("animal", "cat"),
        ("animal", "dog", "pug"),
        ("rock",),
    )


def test_clutter_and_packing_change_nothing(tmp_path):
    clean = fill(tmp_path / "clean", {"crème brûlée": 5, "pie": 5})
    messy = shutil.copytree(clean, tmp_path / "messy" / "My photos")
    (messy / "crème brûlée").rename(messy / unicodedata.normalize("NFD", "crème brûlée"))
    for name in (".DS_Store", "pie/Thumbs.db", "pie/._0.png", "../__MACOSX/pie/0.png"):
        put(messy / name, b"clutter")
    roots = [clean, messy, shutil.make_archive(tmp_path / "messy", "zip", messy.parent)]
    roots.append(Path(shutil.make_archive(tmp_path / "above" / "all", "tar", clean)).parent)
    assert len({loaded(ImageFolder(), root)[0].fingerprint for root in roots}) == 1

    put(messy / "pie" / "labels.txt", b"")
    assert "Files left out because they are not images: 1." in load(messy).notes


def test_changing_adding_or_removing_an_image_changes_the_fingerprint(tmp_path):
    fill(tmp_path, {"a": 5, "b": 5})
    edits = [
        lambda: None,
        lambda: put(tmp_path / "a" / "0.png", encoded(noise("changed"))),
        lambda: put(tmp_path / "a" / "new.png", encoded(noise("added"))),
        lambda: (tmp_path / "b" / "1.png").unlink(),
        lambda: (tmp_path / "a" / "2.png").rename(tmp_path / "b" / "moved.png"),
    ]
    fingerprints = set()
    for edit in edits:
        edit()
        fingerprints.add(loaded(ImageFolder(), tmp_path)[0].fingerprint)
    assert len(fingerprints) == len(edits)


@pytest.mark.parametrize(
    ("counts", "message"),
    [
        ({"": 3}, "does not hold class folders"),
        ({"a": 3}, "at least two class folders"),
        ({"a": 1, "b": 1}, "has no test image"),
        ({"a": 2, "b": 2, "b/c": 2}, "b has images outside its class folders: 0.png, 1.png"),
        ({"train/a": 1, "train/b": 1, "test/a": 1, "test/c": 1}, "test/c is no class of"),
        ({"train/a": 1, "train/b": 1, "holdout/a": 1}, "may be classes or splits"),
        ({"x/train/a": 1, "x/train/b": 1, "x/holdout/a": 1}, "may be classes or splits"),
        ({"test/a": 2, "test/b": 2, "val/a": 2, "val/b": 2}, "hold the same class folders"),
        ({"a/train": 2, "a/test": 2, "b/train": 2, "b/test": 2}, "mixes train/ and test/"),
    ],
)
def test_a_layout_that_is_wrong_or_ambiguous_is_refused(tmp_path, counts, message):
    with pytest.raises(InputError, match=message):
        load(fill(tmp_path, counts))


def test_every_problem_is_named_at_once_before_any_training(bench, write):
    fill("photos", {"cat": 3, "dog": 3, "eel": 3, "fox": 3, "gnu": 0})
    put("photos/cat/0.png", b"")
    put("photos/dog/1.png", Path("photos/dog/1.png").read_bytes()[:200])
    write("tree.txt", "pet cat\nwild cat\npet dog\nx y\ny x\nx eel\n")
    spec = """'folder(root="photos", hierarchy="tree.txt")'"""
    error = bench(f"{RUN} -d {spec}", status=2).stderr
    for part in (
        *("cat/0.png is empty", "dog/1.png can't be decoded", "gnu has no images", "a cycle"),
        "'cat' has more than one parent: 'pet' (row 1), 'wild' (row 2)",
        "'fox' is missing from",
    ):
        assert part in error
    assert not Path("results/models").exists()


def test_a_long_tail_runs_and_moving_it_reruns_nothing(bench):
    tail = {f"g{number % 3}/c{number}": max(1, 40 >> number) for number in range(12)}
    fill("photos", tail)
    result = bench(f"""{RUN} -d 'folder(root="photos")' -l '*' -p '*'""")
    cells = records()
    assert len(cells) == len(built_in("losses")) * len(built_in("protocols"))
    assert all(metrics(record) for record in cells.values())
    assert "for want of a test image: 7" in result.stdout

    Path("photos").rename("moved")
    assert to_do(bench(f"""{RUN} -d 'folder(root="moved")'""")) == (0, 0)
    assert "photos" not in str(cells)
