import hashlib
import pickle
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pyarrow
import pytest
from PIL import Image
from pyarrow import parquet

import benchmark
from benchmark import Files, InputError
from benchmark_plugins.datasets.cifar10 import Cifar10
from benchmark_plugins.datasets.cifar100 import Cifar100
from pictures import encoded, loaded, put
from runs import planned_stages

IMAGES = np.random.default_rng(0).integers(256, size=(2, 100, 3, 32, 32), dtype=np.uint8)
SPLITS = dict(zip(("train", "test"), IMAGES, strict=True))
NAMES = Cifar100().hierarchy.class_names


def png(image):
    return encoded(Image.fromarray(image.transpose(1, 2, 0)))


def as_pickles(folder, protocol=2):
    for split, images in SPLITS.items():
        batch = {"data": images.reshape(100, -1), "fine_labels": list(range(100))}
        put(folder / "cifar-100-python" / split, pickle.dumps(batch, protocol))
    return folder


def as_parquet(folder):
    folder.mkdir(exist_ok=True)
    for split, images in SPLITS.items():
        columns = {"img": [{"bytes": png(i)} for i in images[::-1]], "fine_label": range(100)[::-1]}
        parquet.write_table(pyarrow.table(columns), folder / f"{split}-00000-of-00001.parquet")
    return folder


def as_class_folders(folder):
    for split, images in SPLITS.items():
        for name, image in zip(NAMES, images, strict=True):
            put(folder / split / name / "a.png", png(image))
    return folder


def test_every_layout_gives_the_same_data(tmp_path):
    torchvisions = as_pickles(tmp_path / "torchvision")
    packed = Path(shutil.make_archive(tmp_path / "packed" / "cifar", "gztar", torchvisions))
    roots = [
        *(torchvisions, torchvisions / "cifar-100-python", packed, packed.parent),
        *(as_pickles(tmp_path / f"protocol{number}", number) for number in (4, 5)),
        *(as_parquet(tmp_path / "hub"), as_class_folders(tmp_path / "pngs")),
    ]
    assert len({loaded(Cifar100(), root)[0].fingerprint for root in roots}) == 1
    data = Cifar100().load(Files(packed, tmp_path))
    assert np.array_equal(data.train_images, IMAGES[0][data.train_labels])
    assert "not the official CIFAR-100" in data.notes[0]


def test_a_pickle_runs_no_code_and_all_bad_files_are_named(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return Path.mkdir, (tmp_path / "made",)

    folder = as_pickles(tmp_path) / "cifar-100-python"
    put(folder / "train", pickle.dumps(MakesAFolder()))
    put(folder / "test", (folder / "test").read_bytes()[:1000])
    with pytest.raises(InputError, match=r"(?s)train .*asks to run pathlib.*test is cut short"):
        loaded(Cifar100(), tmp_path)
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize("first", ["works", "is gone", "is cut short"])
def test_downloads_come_from_the_first_source_that_passes(site, tmp_path, monkeypatch, first):
    shutil.make_archive(site.folder / "all", "gztar", as_pickles(tmp_path / "pickles"))
    hub, archive = sorted(as_parquet(site.folder).glob("*.parquet")), site.folder / "all.tar.gz"
    sources = [
        {f"{site.url}/{path.name}": hashlib.sha256(path.read_bytes()).hexdigest() for path in paths}
        for paths in (hub, [archive])
    ]
    monkeypatch.setattr(Cifar100, "sources", sources)
    if first == "is gone":
        hub[1].unlink()
    elif first == "is cut short":
        put(hub[1], hub[1].read_bytes()[:5000])

    downloads = tmp_path / "downloads"
    data = Cifar100().load(Files(None, downloads))
    assert np.array_equal(data.test_images, IMAGES[1][data.test_labels])
    assert (downloads / hub[1].name).exists() == (first == "works")
    assert (downloads / archive.name).exists() == (first != "works")
    site.go_offline()
    assert np.array_equal(Cifar100().load(Files(None, downloads)).test_images, data.test_images)


def test_the_papers_four_levels_are_those_of_the_authors_files(shared):
    with tarfile.open(shared("data/cifar-100-sample.tar.gz")) as archive:
        meta, test = (
            pickle.load(archive.extractfile(f"cifar-100-python/{name}"), encoding="latin1")
            for name in ("meta", "test")
        )
    superclass = dict(zip(test["fine_labels"], test["coarse_labels"], strict=True))
    tree = Cifar100().hierarchy
    assert tree.class_names == meta["fine_label_names"]
    assert [path[1] for path in tree.paths] == [
        meta["coarse_label_names"][superclass[fine]] for fine in range(100)
    ]
    siblings_before = [[*map(superclass.get, range(n))].count(superclass[n]) for n in range(100)]
    expected = {
        "coarsest": [superclass[fine] // 2 for fine in range(100)],
        "mid": [2 * superclass[fine] + (siblings_before[fine] >= 2) for fine in range(100)],
    }
    for level, nodes in expected.items():
        ours, theirs = tree.level_map(level).numpy(), np.array(nodes)
        assert np.array_equal(ours[:, None] == ours, theirs[:, None] == theirs)


def test_the_trees():
    def sizes(tree):
        return [len(nodes.unique()) for nodes in tree.ancestors(tree.inner_levels)]

    paper, semantic = Cifar100().hierarchy, Cifar100("semantic").hierarchy
    assert sizes(paper) == [10, 20, 40, 100]
    assert paper.path_lengths().unique().tolist() == [0, 2, 4]
    assert sizes(semantic) == [2, 4, 8, 20, 100]
    assert semantic.level_map("coarse").equal(paper.level_map("coarse"))
    assert semantic.path_lengths().unique().tolist() == [0, 2, 4, 6, 8, 10]
    assert Cifar10().hierarchy.level_map("coarse").tolist() == [0, 0, 1, 1, 1, 1, 1, 1, 0, 0]


def test_subpopulation_trains_on_the_last_three_classes_of_each_superclass(tmp_path):
    (source,) = planned_stages(f'cifar(root="{as_pickles(tmp_path)}")', "subpopulation")
    target = sorted(set(range(100)) - {NAMES.index(name) for name in source.hierarchy.class_names})
    assert target == [
        *(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 15, 17, 19, 20, 22, 23, 26, 27, 29, 30),
        *(32, 33, 34, 36, 39, 41, 42, 45, 47, 50, 51, 52, 54, 62, 63, 69),
    ]


def test_the_cifar_10_sample_has_the_right_labels(shared, tmp_path):
    scores = benchmark.run(
        datasets=f'cifar10(root="{shared("data/cifar-10-sample.tar.gz")}")',
        backbones="convnet",
        losses="erm",
        protocols="standard",
        seeds=1,
        recipe={"epochs": 4, "batch_size": 32, "lr": 0.02, "schedule": "cosine"},
        results=tmp_path,
    ).set_index("metric")
    assert scores.value["fine_acc"] > 0.3
    assert scores.value["coarse_acc"] > 0.75
