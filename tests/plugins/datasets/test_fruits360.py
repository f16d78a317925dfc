import re
import shutil
from pathlib import Path

import pytest

from benchmark import Files, InputError
from benchmark_plugins.datasets import fruits360
from benchmark_plugins.datasets.fruits360 import Fruits360
from pictures import loaded, put
from runs import planned_stages

STUDYS_NEW_CLASSES = (
    "Apple Golden 2, Cantaloupe 1, Cantaloupe 2, Grape White 3, Maracuja, Nut Pecan, "
    "Onion Red Peeled, Pear Forelle, Physalis, Potato Sweet, Salak, Tomato 2, Watermelon"
)


def release(root, classes, frames=8):
    """Two films of each class, with every fourth frame in Test."""
    for name in classes:
        for film in ("", "r_"):
            for frame in range(frames):
                folder = "Test" if frame % 4 == 3 else "Training"
                put(
                    root / folder / name / f"{film}{frame}_100.jpg", f"{name}{film}{frame}".encode()
                )
    return root


def load(root, **options):
    return Fruits360(**options).load(Files(root, Path()))


def film_and_frame(image):
    film, frame = re.fullmatch(r"(r_|)(\d+)_100.jpg", image.name).groups()
    return film, int(frame)


@pytest.mark.parametrize("split", ["blocks", "official", "study"])
def test_118_classes_train_and_13_are_new_with_no_image_on_two_sides(shared, split):
    root = shared("data/fruits-360-sample.zip")
    data = load(root, split=split)
    names = data.hierarchy.class_names
    assert ", ".join(names[index] for index in data.new_classes) == STUDYS_NEW_CLASSES
    assert len({*data.train_images, *data.test_images}) == len(data.train_labels + data.test_labels)
    assert [image.path.split("/")[-2] for image in data.test_images] == [
        names[label] for label in data.test_labels
    ]
    assert "not the study's Fruits-360" in data.notes[0]

    museum, market = planned_stages(f'fruits-360(root="{root}", split={split})', "merged")
    assert len(museum.hierarchy.class_names) == len(names) - 13 == 118
    assert not set(museum.hierarchy.class_names) & set(STUDYS_NEW_CLASSES.split(", "))
    assert not set(museum.rows.tolist()) & set(market.rows.tolist())
    assert max(museum.rows.max(), market.rows.max()) < len(data.train_images)


def test_the_official_and_study_splits(tmp_path):
    release(tmp_path, ["Fig"], frames=100)
    official, study = load(tmp_path, split="official"), load(tmp_path, split="study")
    assert (len(official.train_images), len(official.test_images)) == (150, 50)
    assert (len(study.train_images), len(study.test_images)) == (180, 20)
    assert all(i.path.startswith("Test/") for i in official.test_images + study.test_images)


def test_blocks_keep_neighbouring_frames_apart_even_around_the_turn(tmp_path):
    data = load(release(tmp_path, ["Fig"], frames=320))

    def nearest(some, others):
        pairs = ((film_and_frame(one), film_and_frame(other)) for one in some for other in others)
        gaps = [abs(one[1] - other[1]) for one, other in pairs if one[0] == other[0]]
        return min(*gaps, 320 - max(gaps))

    assert len(data.train_images) == 3 * len(data.test_images) == 384
    assert nearest(data.train_images, data.test_images) == 9
    assert "Frames left out between blocks: 128." in data.notes

    splits, images = loaded(Fruits360(), tmp_path)[0].splits, data.train_images + data.test_images
    halves = (splits.train + splits.test).deal()
    assert nearest(*([images[row] for row in half.rows] for half in halves)) == 9


def test_classes_of_any_release_get_a_place(tmp_path):
    places = {
        "Maracuja 1": ("tropical", "passion fruit", "Maracuja"),
        "Potato Sweet": ("root and bulb", "sweet potato", "Potato Sweet"),
        "apple_golden_2": ("pome", "apple", "Apple Golden 2"),
        "Apple hit 1": ("pome", "apple", "Apple hit 1"),
        "Tomato Cherry Orange 1": ("nightshade", "tomato", "Tomato Cherry Orange 1"),
        "Blackberrie 2": ("berry", "blackberry", "Blackberrie 2"),
        "Durian 1": ("unknown", "durian", "Durian 1"),
    }
    release(tmp_path / "fruits-360_100x100" / "fruits-360", places)
    data = load(tmp_path)
    assert set(data.hierarchy.paths) == set(places.values())
    assert "Durian 1" in data.notes[-1]
    assert load(tmp_path, classes="study").hierarchy.num_classes == 3


def test_a_download_is_checked_by_its_classes_and_counts(site, tmp_path, monkeypatch):
    ((_, check),) = Fruits360.sources[0].items()
    monkeypatch.setattr(Fruits360, "sources", [{f"{site.url}/fruits.zip": check}])
    monkeypatch.setattr(fruits360, "COUNTS_OF_2020", {"training": 131 * 6, "test": 131 * 2})
    classes = [path[-1] for path in fruits360.PATHS_OF_2020.values()]
    downloads = tmp_path / "downloads"

    def download(classes):
        release(tmp_path / "repository" / "Fruit-Images-Dataset", classes, frames=4)
        shutil.make_archive(site.folder / "fruits", "zip", tmp_path / "repository")
        return Fruits360(split="official").load(Files(None, downloads))

    monkeypatch.setitem(fruits360.COUNTS_OF_2020, "validation", 0)
    with pytest.raises(InputError, match=r"fruits\.zip fails its check"):
        download(classes[1:])
    assert not list(downloads.iterdir())
    assert download(classes).notes == []
