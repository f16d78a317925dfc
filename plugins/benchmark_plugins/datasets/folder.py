import pathlib
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import replace
from itertools import filterfalse, takewhile

import torch
from torch import Tensor

from benchmark import (
    Crop,
    Data,
    Dataset,
    Files,
    Folder,
    Hierarchy,
    InputError,
    Recipe,
    all_of,
    hookimpl,
)
from benchmark_plugins.datasets._augment import flip, uniform
from benchmark_plugins.datasets._class_folders import (
    Path,
    Survey,
    all_files,
    holds_images,
    is_image,
    labelled,
    loose,
)
from benchmark_plugins.datasets._folder_splits import read_sides, split
from benchmark_plugins.datasets._tree_file import level_name, read_tree


class ImageFolder(Dataset):
    """Your own images, in a folder for each class.

    `root` holds train/ and test/ or val/, or the class folders alone, of which a fixed fifth is
    then the test set. The tree comes from nested folders, or from `hierarchy`: a CSV with a column
    for each level, or a list of parent and child pairs. `coarse` names the level that losses and
    protocols take as the coarse one; by default it is the top one. `labelled=false` takes all
    images below `root` as one class, to serve as outliers.
    """

    needs_root = True
    recipe = Recipe(epochs=60, batch_size=64, lr=0.05, warmup=0.05, grad_clip=5, image_size=96)
    crop = Crop(least_area=0.35)
    mean, std = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # ImageNet's

    def __init__(
        self,
        hierarchy: pathlib.Path | None = None,
        coarse: str | None = None,
        labelled: bool = True,
    ) -> None:
        self.tree_file, self.coarse, self.labelled = hierarchy, coarse, labelled

    def load(self, files: Files) -> Data:
        survey = Survey()
        if self.labelled:
            what = "class folders of images. For outliers with no classes, add labelled=false"
            top = files.find(what, _has_folders_of_images)
            sides = read_sides(top, files, survey)
        else:
            top = files.find("images", holds_images)
            everything = sorted(all_files(top), key=lambda file: file.path)
            survey.left_out += filterfalse(is_image, everything)
            sides = replace(split({("image",): [*filter(is_image, everything)]}, files), notes=[])
        classes = sorted(sides.train)
        if len(classes) < 2 and self.labelled:
            survey.problems.append(f"{top} needs at least two class folders with images")
        elif not any(sides.test.values()):
            survey.problems.append(f"{top} has no test image")
        paths, levels = self._paths(classes, survey.problems)
        if survey.problems:
            raise all_of(survey.problems + files.faults(list(filter(is_image, all_files(top)))))

        train, train_labels = labelled(sides.train[path] for path in classes)
        test, test_labels = labelled(sides.test.get(path, ()) for path in classes)
        numbers: dict[str, int] = {}
        groups = [numbers.setdefault(each, len(numbers)) for each in files.digests(train + test)]
        return Data(
            *(train, train_labels, test, test_labels),
            self._hierarchy(paths, levels),
            notes=sides.notes + survey.notes(),
            train_groups=groups[: len(train)],
            test_groups=groups[len(train) :],
        )

    def augment(self, images: Tensor, generator: torch.Generator) -> Tensor:
        return flip(images, uniform(images, 1, generator)[0] < 0)

    def _paths(
        self, folders: list[Path], problems: list[str]
    ) -> tuple[list[Path], list[str] | None]:
        if self.tree_file is None or not folders:
            problems += _parts_or_groups(folders)
            return folders, None
        names = Counter(folder[-1] for folder in folders)
        try:
            tree = read_tree(self.tree_file, names)
        except InputError as error:
            problems.append(str(error))
            return folders, None
        problems += tree.problems
        paths = []
        for *above, name in folders:
            places = tree.places[name]
            if above and max(len(places), names[name]) > 1:  # The folders may tell them apart.
                parent = (loose(above[-1]),)
                places = {p: row for p, row in places.items() if p[-1:] == parent} or places
            if len(places) > 1:
                listed = ", ".join(
                    f"{' > '.join(p) or 'none'} (row {n})" for p, n in places.items()
                )
                problems.append(f"{self.tree_file}, {name!r} has more than one parent: {listed}")
            elif not places and name not in tree.troubled:
                problems.append(f"the class {name!r} is missing from {self.tree_file}")
            paths += [(*ancestors, name) for ancestors in list(places)[:1]]
        problems += _not_leaves(paths)
        return paths, tree.levels

    def _hierarchy(self, paths: list[Path], levels: list[str] | None) -> Hierarchy:
        """The root is implied, so levels that hold all classes in one node are dropped."""
        shared = _shared_levels(paths)
        paths = [path[shared:] for path in paths]
        depth = max(map(len, paths)) - 1
        levels = (levels or [])[shared : shared + depth]
        usable = len({*levels, "fine"}) == depth + 1
        coarse = self.coarse and level_name(self.coarse)
        if not usable and coarse:
            levels, usable = [f"level{number + 1}" for number in range(depth)], True
        return Hierarchy.from_paths(paths, levels=levels if usable else None, coarse=coarse)


def _has_folders_of_images(folder: Folder) -> bool:
    return any(map(holds_images, folder.folders))


def _shared_levels(paths: Collection[Path]) -> int:
    columns = zip(*(path[:-1] for path in paths), strict=False)
    return len(list(takewhile(lambda names: len(set(names)) == 1, columns)))


def _parts_or_groups(paths: Collection[Path]) -> list[str]:
    """Top folders that all hold the same classes are more likely splits or domains than groups."""
    depth, below = _shared_levels(paths), defaultdict(set)
    for path in paths:
        below[path[depth]].add(path[depth + 1 :])
    if len(below) < 2:
        return []
    common = set.intersection(*below.values()) - {()}
    if 2 * len(common) <= max(map(len, below.values())):
        return []
    return [
        f"{', '.join(below)} hold the same class folders. If they are splits, name them train and "
        "test. If they are groups of different classes, say so with hierarchy="
    ]


def _not_leaves(paths: Collection[Path]) -> list[str]:
    inner = {path[:depth] for path in paths for depth in range(1, len(path))}
    return [
        f"the class {path[-1]!r} has "
        + ("two folders" if count > 1 else "images of its own, and also classes below it")
        for path, count in Counter(paths).items()
        if count > 1 or (*path[:-1], loose(path[-1])) in inner
    ]


@hookimpl
def bench_datasets() -> dict[str, type[Dataset]]:
    return {"folder": ImageFolder}
