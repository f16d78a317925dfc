import csv
import io
from collections import defaultdict
from importlib import resources
from typing import Literal

import torch
from torch import Tensor

from benchmark import (
    Crop,
    Data,
    Dataset,
    File,
    Files,
    Folder,
    Hierarchy,
    InputError,
    Recipe,
    all_of,
    hookimpl,
)
from benchmark_plugins.datasets._augment import flip, jitter, light, uniform
from benchmark_plugins.datasets._class_folders import Survey, labelled

Setting = Literal["living17", "entity13", "entity30", "nonliving26"]

JITTER = 0.1
LIGHTING = 0.05
SOLUTION = "LOC_val_solution.csv"
LEVELS_ABOVE = 3  # Kaggle's CSV lies beside ILSVRC/Data/CLS-LOC.
IMAGENET_CLASSES, FEWEST_TRAINING_IMAGES, TEST_IMAGES = 1000, 732, 50
# (epochs, lr, epochs between steps)
PROBES = {
    "living17": {"mid": (150, 0.01, 150), "fine": (150, 0.1, 100)},
    "entity13": {"mid": (100, 0.1, 50), "fine": (200, 0.05, 150)},
    "entity30": {"mid": (100, 0.1, 50), "fine": (150, 0.1, 100)},
    "nonliving26": {"mid": (100, 0.1, 50), "fine": (150, 0.1, 100)},
}


class Breeds(Dataset):
    """BREEDS (Santurkar, Tsipras and Madry): parts of ImageNet with a source and a target side.

    `root` is your ImageNet-1k, with train/ in class folders, and val/ in class folders or flat
    with LOC_val_solution.csv. `standard` uses the source side alone. The recipe is 450 epochs for
    living17 and nonliving26, and 300 for the others.
    """

    recipe = Recipe(
        epochs=450,
        batch_size=128,
        lr=0.01,
        momentum=0,
        weight_decay=1e-4,
        schedule="step",
        step_every=1 / 3,
        step_factor=0.1,
        image_size=224,
    )
    crop = Crop()

    def __init__(self, setting: Setting) -> None:
        if setting.startswith("entity"):
            self.recipe = self.recipe.model_copy(update={"epochs": 300})
        self.probes = {
            level: Recipe(
                epochs=epochs,
                lr=lr,
                momentum=0,
                weight_decay=0,
                schedule="step",
                step_every=step / epochs,
            )
            for level, (epochs, lr, step) in PROBES[setting].items()
        }
        self.setting = setting

    def load(self, files: Files) -> Data:
        table = resources.files("benchmark_plugins.datasets").joinpath("breeds_classes.csv")
        lines = (line for line in table.read_text("utf-8").splitlines() if line[0] != "#")
        rows = [row for row in csv.DictReader(lines) if row["setting"] == self.setting]
        rows.sort(key=lambda row: row["wnid"])

        top = files.find("ImageNet, with train/ of class folders and val/", _holds_imagenet)
        survey = Survey()
        train_top, val_top = top.folder("train"), top.folder("val", "validation")
        assert train_top
        assert val_top
        train_folders = {folder.name: folder for folder in train_top.folders}
        test_by_class = _validation(val_top, top, {row["wnid"] for row in rows}, survey)
        train, test = [], []
        for row in rows:
            folder = train_folders.get(row["wnid"])
            train.append(survey.images(folder) if folder else [])
            test.append(test_by_class[row["wnid"]])
            if not train[-1]:
                survey.problems.append(
                    f"{train_top} has no images of {row['wnid']} ({row['fine']})"
                )
        if not any(test):
            survey.problems.append(f"{val_top} has no images of these classes")
        if survey.problems:
            raise all_of(survey.problems)

        official = (
            len(train_folders) == IMAGENET_CLASSES
            and min(map(len, train)) >= FEWEST_TRAINING_IMAGES
            and set(map(len, test)) == {TEST_IMAGES}
        )
        sizes = f"{sum(map(len, train)):,} training and {sum(map(len, test)):,} test images"
        notes = [] if official else [f"This is not the whole of ImageNet-1k: {sizes}."]
        levels = ["coarsest", "coarse", "mid"]
        paths = [[row[level] for level in (*levels, "fine")] for row in rows]
        return Data(
            *labelled(train),
            *labelled(test),
            Hierarchy.from_paths(paths, levels=levels, default_levels=["coarse"]),
            target_classes=[n for n, row in enumerate(rows) if row["side"] == "target"],
            standard_classes=[n for n, row in enumerate(rows) if row["side"] == "source"],
            notes=notes + survey.notes(),
        )

    def augment(self, images: Tensor, generator: torch.Generator) -> Tensor:
        draws = uniform(images, 7, generator)
        images = jitter(flip(images, draws[0] < 0), draws[1:4].argsort(0), 1 + JITTER * draws[4:])
        noise = torch.randn(3, len(images), generator=generator, device=images.device)
        return light(images, LIGHTING * noise)


def _holds_imagenet(folder: Folder) -> bool:
    train = folder.folder("train")
    wnids = (
        f for f in (train.folders if train else ()) if f.name[0] == "n" and f.name[1:].isdigit()
    )
    return any(wnids) and bool(folder.folder("val", "validation"))


def _validation(val: Folder, top: Folder, wnids: set[str], survey: Survey) -> dict[str, list[File]]:
    found: dict[str, list[File]] = defaultdict(list)
    loose = {image.name.rpartition(".")[0]: image for image in survey.images(val)}
    for folder in val.folders:
        if folder.name in wnids:
            found[folder.name] = survey.images(folder)
    if not loose:
        return found
    solution = _solution(val, top)
    text = solution.read().decode("utf-8-sig", "replace")
    for name, prediction, *_ in (row for row in csv.reader(io.StringIO(text)) if len(row) > 1):
        image, wnid = loose.pop(name.strip(), None), prediction.strip().partition(" ")[0]
        if image and wnid in wnids:
            found[wnid].append(image)
    if loose:
        survey.problems.append(
            f"{solution} has no row for {len(loose):,} of the images: {', '.join([*loose][:20])}. "
            "Its rows must be Kaggle's, with commas"
        )
    for images in found.values():
        images.sort(key=lambda image: image.name)
    return found


def _solution(val: Folder, top: Folder) -> File:
    folder: Folder | None = val
    for _ in range(LEVELS_ABOVE + 2):
        if folder and (file := folder.file(SOLUTION)):
            return file
        folder = folder and folder.parent
    raise InputError(f"{val} has no class folders, so it needs {SOLUTION} in {top}")


@hookimpl
def bench_datasets() -> dict[str, type[Dataset]]:
    return {"breeds": Breeds}
