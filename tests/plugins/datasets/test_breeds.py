import csv
import shutil
import tarfile
from pathlib import Path

import pytest

from benchmark import Files, InputError
from benchmark_plugins.datasets.breeds import Breeds
from pictures import loaded
from runs import planned_stages


@pytest.fixture(scope="module")
def kaggle(shared, tmp_path_factory):
    folder = tmp_path_factory.mktemp("imagenet")
    with tarfile.open(shared("data/imagenet-layout-sample.tar.gz")) as archive:
        archive.extractall(folder, filter="data")
    return folder


def one(root, name):
    (path,) = root.rglob(name)
    return path


def solution(root):
    with one(root, "LOC_val_solution.csv").open() as file:
        return {row["ImageId"]: row["PredictionString"][:9] for row in csv.DictReader(file)}


def groups(pairs):
    members = {}
    for name, node in pairs:
        members.setdefault(node, set()).add(name)
    return sorted(map(sorted, members.values()))


@pytest.mark.parametrize("setting", ["living17", "entity13", "entity30", "nonliving26"])
def test_classes_sides_and_levels_are_the_references(shared, kaggle, setting):
    with shared("reference/breeds_splits.csv").open() as file:
        reference = [row for row in csv.DictReader(file) if row["setting"] == setting]
    data = Breeds(setting).load(Files(kaggle, Path()))
    folders = [image.path.split("/")[-2] for image in data.train_images]
    wnid = dict(sorted(zip(data.train_labels, folders, strict=True)))

    assert [wnid[label] for label in data.train_labels] == folders
    for side, classes in (("source", data.standard_classes), ("target", data.target_classes)):
        assert sorted(map(wnid.get, classes)) == sorted(
            row["fine_id"] for row in reference if row["side"] == side
        )
    for level in ("coarsest", "coarse", "mid", "fine"):
        ours = zip(wnid.values(), data.hierarchy.level_map(level).tolist(), strict=True)
        assert groups(ours) == groups((row["fine_id"], row[f"{level}_id"]) for row in reference)

    truth = solution(kaggle)
    assert [truth[Path(image.name).stem] for image in data.test_images] == [
        wnid[label] for label in data.test_labels
    ]
    assert not set(data.train_images) & set(data.test_images)
    assert "not the whole of ImageNet-1k" in data.notes[0]


def test_standard_and_subpopulation_train_on_the_source_side_alone(kaggle):
    spec = f'breeds(setting=living17, root="{kaggle}")'
    (standard,), (source,) = (planned_stages(spec, name) for name in ("standard", "subpopulation"))
    assert standard.hierarchy.num_classes == 34
    assert standard.rows.equal(source.rows)


def test_every_layout_gives_the_same_data(shared, kaggle, tmp_path):
    val = one(kaggle, "val")
    (tmp_path / "train").symlink_to(val.with_name("train"))
    for name, wnid in solution(kaggle).items():
        (tmp_path / "val" / wnid).mkdir(parents=True, exist_ok=True)
        shutil.copy(val / f"{name}.JPEG", tmp_path / "val" / wnid)
    roots = [kaggle, val.parent, tmp_path, shared("data/imagenet-layout-sample.tar.gz")]
    assert len({loaded(Breeds("living17"), root)[0].fingerprint for root in roots}) == 1


def test_a_missing_class_and_an_unlisted_image_are_both_named(kaggle, tmp_path):
    root = shutil.copytree(kaggle, tmp_path / "copy")
    shutil.rmtree(one(root, "n01631663"))
    (one(root, "val") / "stray.JPEG").touch()
    with pytest.raises(
        InputError, match=r"(?s)no row for 1 .*stray.*no images of n01631663 \(eft\)"
    ):
        loaded(Breeds("living17"), root)
    one(root, "LOC_val_solution.csv").unlink()
    with pytest.raises(InputError, match=r"needs LOC_val_solution\.csv"):
        loaded(Breeds("living17"), root)
