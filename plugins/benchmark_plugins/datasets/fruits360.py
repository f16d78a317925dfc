from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Literal

from benchmark import Data, Dataset, File, Files, Folder, Hierarchy, Recipe, all_of, hookimpl
from benchmark_plugins.datasets import _fruit_splits as splits
from benchmark_plugins.datasets._class_folders import Survey, labelled
from benchmark_plugins.datasets._fruit_tree import PATHS_OF_2020, UNKNOWN_FAMILY, path_of

NEW_CLASSES = (
    *("Apple Golden 2", "Cantaloupe 1", "Cantaloupe 2", "Grape White 3", "Maracuja", "Nut Pecan"),
    *("Onion Red Peeled", "Pear Forelle", "Physalis", "Potato Sweet", "Salak", "Tomato 2"),
    "Watermelon",
)
FEWEST_NEW_CLASSES = 3
COUNTS_OF_2020 = {"training": 67_692, "test": 22_688, "validation": 0}
ARCHIVE = (
    "https://github.com/Horea94/Fruit-Images-Dataset/archive/"
    "8f127c5043b29237313f87268f16106b16cbd8c6.zip"
)

Classes = dict[tuple[str, ...], dict[str, list[File]]]
"""Images by the class's path in the tree, then by the release's folder."""


def _holds_fruits(folder: Folder) -> bool:
    training = folder.folder("Training")
    return bool(training and training.folders and folder.folder("Test"))


def _read(top: Folder, survey: Survey) -> Classes:
    classes: Classes = defaultdict(lambda: {name: [] for name in COUNTS_OF_2020})
    for name in COUNTS_OF_2020:
        if folder := top.folder(name):
            for path, images in survey.classes(folder, may_be_empty=name != "training").items():
                known = classes[path_of("/".join(path))]
                if known[name]:
                    survey.problems.append(f"{folder} has two folders for {'/'.join(path)}")
                known[name] = images
    return classes


def _is_2020(classes: Classes) -> bool:
    counts = {name: sum(len(each[name]) for each in classes.values()) for name in COUNTS_OF_2020}
    return set(classes) == set(PATHS_OF_2020.values()) and counts == COUNTS_OF_2020


def _is_whole_download(archive: Folder) -> bool:
    """GitHub makes its archives anew, so their bytes can't be checked."""
    return any(_is_2020(_read(top, Survey())) for top in archive.folders if _holds_fruits(top))


class Fruits360(Dataset):
    """Fruits-360 (Mureşan and Oltean), drawn as the Domain-IL study's market and museum.

    The release of 2020 is downloaded on first use, unless `root` holds any release.
    `classes=study` keeps only the 131 classes of 2020 from a later one. Neighbouring frames are
    near copies: `split=blocks` tests on runs of frames with gaps around them, `split=official`
    keeps the folders, and `split=study` tests on a tenth of each class, drawn from Test.
    """

    recipe = Recipe(
        epochs=3,
        batch_size=32,
        lr=0.01,
        momentum=0.5,
        weight_decay=0,
        schedule="constant",
        image_size=164,
    )
    second_domain_share = 2 / 3
    mean, std = (0.5,), (0.5,)
    domain = "market"
    background = (250, 255)
    fill = 64 / 164
    fit = "pad"
    sources: Sequence[Mapping[str, Callable[[Folder], bool]]] = ({ARCHIVE: _is_whole_download},)

    def __init__(
        self,
        split: Literal["blocks", "official", "study"] = "blocks",
        classes: Literal["all", "study"] = "all",
    ) -> None:
        self.split, self.classes = split, classes

    def load(self, files: Files) -> Data:
        what = "Fruits-360's Training/ and Test/ folders"
        top, survey = files.find(what, _holds_fruits, self.sources, prefer="fruits-360"), Survey()
        found = _read(top, survey)
        if self.classes == "study":
            found = {path: found[path] for path in PATHS_OF_2020.values() if path in found}
        paths = sorted(found, key=lambda path: path[-1])
        parts = [getattr(splits, self.split)(found[path]) for path in paths]
        for path, part in zip(paths, parts, strict=True):
            if not part.train:
                hint = "; blocks needs names like r_12_100.jpg" if self.split == "blocks" else ""
                survey.problems.append(f"{top} has no training image of {path[-1]}{hint}")
        if survey.problems:
            raise all_of(survey.problems)

        train, train_labels = labelled([part.train for part in parts])
        test, test_labels = labelled([part.test for part in parts])
        blocks = {image: block for part in parts for image, block in part.blocks.items()}
        new = [index for index, path in enumerate(paths) if path[-1] in NEW_CLASSES]
        return Data(
            *(train, train_labels, test, test_labels),
            Hierarchy.from_paths(paths, levels=["coarse", "mid"]),
            new_classes=new if FEWEST_NEW_CLASSES <= len(new) < len(paths) - 1 else None,
            notes=self._notes(found, len(train) + len(test)) + survey.notes(),
            train_groups=[blocks[image] for image in train] if blocks else None,
            test_groups=[blocks[image] for image in test] if blocks else None,
        )

    def _notes(self, found: Classes, used: int) -> list[str]:
        total = sum(len(images) for folders in found.values() for images in folders.values())
        notes = []
        if not _is_2020(found):
            sizes = f"{len(found)} classes and {total:,} images"
            notes.append(f"This is not the study's Fruits-360 of 2020: {sizes}.")
        if used < total:
            place = "between blocks" if self.split == "blocks" else "in Validation/"
            notes.append(f"Frames left out {place}: {total - used:,}.")
        if unknown := sorted(ascii(path[-1]) for path in found if path[0] == UNKNOWN_FAMILY):
            notes.append(f"In the family {UNKNOWN_FAMILY!r} of the tree: {', '.join(unknown)}.")
        return notes


@hookimpl
def bench_datasets() -> dict[str, type[Dataset]]:
    return {"fruits360": Fruits360}
