"""Which of a user's images are for training, and which for testing."""

import re
from dataclasses import dataclass, field

from benchmark import File, Files, Folder, InputError
from benchmark_plugins.datasets._class_folders import (
    Path,
    Spellings,
    Survey,
    all_files,
    holds_images,
    is_image,
)

ROLES = {
    "train": {"train", "training"},
    "test": {"test", "testing"},
    "val": {"val", "valid", "validation", "eval", "evaluation", "dev"},
}
LEVELS_SEARCHED = 4
TEST_SHARE = 0.2


@dataclass
class Sides:
    train: dict[Path, list[File]]
    test: dict[Path, list[File]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def read_sides(top: Folder, files: Files, survey: Survey) -> Sides:
    parent = _parent_of_splits(_inside_wrappers(top))
    if parent is None:
        return split(_classes(top, survey), files)

    (train,) = _with_role(parent, "train")
    classes = _classes(_unwrapped(train), survey)
    names, tops = Spellings(map("/".join, classes)), Spellings(path[0] for path in classes)
    tested = (folder for role in ("test", "val") for folder in _with_role(parent, role))
    labelled = [folder for folder in tested if _is_labelled(_unwrapped(folder), tops)]
    sides = Sides(classes) if labelled else split(classes, files)
    if labelled:
        for path, images in _classes(_unwrapped(labelled[0]), survey, may_be_empty=True).items():
            if known := names.find("/".join(path)):
                sides.test.setdefault(tuple(known.split("/")), []).extend(images)
            else:
                survey.problems.append(f"{labelled[0]}/{'/'.join(path)} is no class of {train}")
    unused = [f for f in parent.folders if f not in (train, *labelled[:1]) and holds_images(f)]
    if names_left := [
        *(f"{f.name}/" for f in unused),
        *(f.name for f in parent.files if is_image(f)),
    ]:
        sides.notes.append(f"Not used: {', '.join(map(_printable, names_left[:10]))}.")
    return sides


def _classes(top: Folder, survey: Survey, may_be_empty: bool = False) -> dict[Path, list[File]]:
    """In dog/images/, the class is dog."""
    found = survey.classes(top, may_be_empty)
    wrapped = len({path[-1] for path in found}) == 1 < len(found)
    return {(path[:-1] or path) if wrapped else path: images for path, images in found.items()}


def _is_labelled(folder: Folder, classes: Spellings) -> bool:
    """Kaggle's unlabelled images lie in test/ itself, or in one folder such as test/unknown/."""
    return len(folder.folders) > 1 or any(classes.find(inner.name) for inner in folder.folders)


def _inside_wrappers(top: Folder) -> Folder:
    while len(inner := list(filter(holds_images, top.folders))) == 1 and not _role(inner[0]):
        top = inner[0]
    return top


def _role(folder: Folder) -> str | None:
    """Of train, seg_train, trainset or TrainingData."""
    spaced = re.sub("(?<=[a-z])(?=[A-Z])", " ", folder.name).lower()
    words = {re.sub("(set|data)$", "", word) for word in re.findall("[a-z]+", spaced)}
    return next((role for role, names in ROLES.items() if words & names), None)


def _with_role(parent: Folder, role: str) -> list[Folder]:
    found = [folder for folder in parent.folders if _role(folder) == role]
    return [folder for folder in found if folder.name.lower() in ROLES[role]] or found


def _unwrapped(folder: Folder) -> Folder:
    """Unpacking often gives train/train/."""
    while len(folder.folders) == 1 and _role(folder.folders[0]) == _role(folder):
        (folder,) = folder.folders
    return folder


def _holds_splits(folder: Folder) -> bool:
    """A class may be named "train", too."""
    trains = _with_role(folder, "train")
    tested = _with_role(folder, "test") or _with_role(folder, "val")
    nested = any(train.folders for train in trains)
    return bool(trains and tested and (nested or all(map(_role, folder.folders))))


def _parent_of_splits(top: Folder) -> Folder | None:
    levels = (list(filter(_holds_splits, level)) for level in top.levels(LEVELS_SEARCHED))
    found = next(filter(None, levels), [])
    if not found:
        trains = [train for train in _with_role(top, "train") if train.folders]
        if trains and any(holds_images(other) for other in top.folders if other != trains[0]):
            raise InputError(
                f"{trains[0]} has no test/ or val/ beside it, so its neighbours may be classes or "
                "splits. Give it as root=, or rename a folder"
            )
        return None
    inside = f"{found[0].path}/" if found[0].path else ""
    below = (file for folder in top.folders for file in all_files(folder))
    elsewhere = (file for file in below if not file.path.startswith(inside))
    if inside and any(map(is_image, elsewhere)):
        raise InputError(
            f"{top} mixes train/ and test/ folders with other images. Give the folder that holds "
            f"them as root=, with class folders inside each: {', '.join(map(str, found))}"
        )
    for role in ROLES:
        if len(alike := _with_role(found[0], role)) > 1:
            raise InputError(f"only one folder can be {role}/: {', '.join(map(str, alike))}")
    return found[0]


def split(classes: dict[Path, list[File]], files: Files) -> Sides:
    """By content, so that copies stay on one side and names and order don't matter."""
    everything = [image for images in classes.values() for image in images]
    digest_of = dict(zip(everything, files.digests(everything), strict=True))
    held_out, kept = set(), set()
    for images in classes.values():
        contents = sorted({digest_of[image] for image in images})
        count = min(max(1, round(TEST_SHARE * len(contents))), len(contents) - 1)
        held_out.update(contents[:count])
        kept.update(contents[count:])
    held_out -= kept
    return Sides(
        {path: [i for i in some if digest_of[i] not in held_out] for path, some in classes.items()},
        {path: [i for i in some if digest_of[i] in held_out] for path, some in classes.items()},
        ["The test set is a fixed fifth of each class."],
    )


def _printable(name: str) -> str:
    return name if name.isprintable() else ascii(name)
