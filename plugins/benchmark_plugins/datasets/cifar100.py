from typing import Literal

from benchmark import Dataset, Hierarchy, hookimpl
from benchmark_plugins.datasets._cifar import Cifar, parquet_name

# In the official order. The classes are numbered alphabetically.
SUPERCLASSES = {
    "aquatic_mammals": "beaver dolphin otter seal whale",
    "fish": "aquarium_fish flatfish ray shark trout",
    "flowers": "orchid poppy rose sunflower tulip",
    "food_containers": "bottle bowl can cup plate",
    "fruit_and_vegetables": "apple mushroom orange pear sweet_pepper",
    "household_electrical_devices": "clock keyboard lamp telephone television",
    "household_furniture": "bed chair couch table wardrobe",
    "insects": "bee beetle butterfly caterpillar cockroach",
    "large_carnivores": "bear leopard lion tiger wolf",
    "large_man-made_outdoor_things": "bridge castle house road skyscraper",
    "large_natural_outdoor_scenes": "cloud forest mountain plain sea",
    "large_omnivores_and_herbivores": "camel cattle chimpanzee elephant kangaroo",
    "medium_mammals": "fox porcupine possum raccoon skunk",
    "non-insect_invertebrates": "crab lobster snail spider worm",
    "people": "baby boy girl man woman",
    "reptiles": "crocodile dinosaur lizard snake turtle",
    "small_mammals": "hamster mouse rabbit shrew squirrel",
    "trees": "maple_tree oak_tree palm_tree pine_tree willow_tree",
    "vehicles_1": "bicycle bus motorcycle pickup_truck train",
    "vehicles_2": "lawn_mower rocket streetcar tank tractor",
}
# Superclass numbers, below the semantic tree's three top levels.
SEMANTIC = {
    ("living", "animals", "water animals"): (0, 1),
    ("living", "animals", "invertebrates and reptiles"): (7, 13, 15),
    ("living", "animals", "land mammals"): (8, 11, 12, 14, 16),
    ("living", "plants", "plants"): (2, 4, 17),
    ("non-living", "man-made", "household"): (3, 5, 6),
    ("non-living", "man-made", "structures"): (9,),
    ("non-living", "man-made", "vehicles"): (18, 19),
    ("non-living", "natural", "scenes"): (10,),
}
HUB = (
    "https://huggingface.co/datasets/uoft-cs/cifar100/resolve/"
    "aadb3af77e9048adbea6b47c21a81e47dd092ae5/cifar100/"
)


class Cifar100(Cifar):
    """CIFAR-100's 60,000 photos of 32 px (Krizhevsky), in 20 superclasses.

    `tree=paper` has the CPCC paper's four levels; `tree=semantic` has five, of 2, 4, 8, 20 and 100
    nodes. Downloaded on first use, unless `root` holds the Python archive, torchvision's folder,
    the two Parquet files, or train/ and test/ of class folders.
    """

    title = "CIFAR-100"
    pickles = {"train": ["train"], "test": ["test"]}  # noqa: RUF012
    label = "fine_label"
    known_copies = 10
    outliers = "cifar10"
    sources = (
        {
            HUB + parquet_name("train"): (
                "694865d6b990e234804f01268586c41e88bcbbb75e20858432c05ad4081aca23"
            ),
            HUB + parquet_name("test"): (
                "98776c529bb146a9c791229df74a5cf076be9b43d82dbbd334b6a7788d73dc68"
            ),
        },
        {
            "https://www.cs.toronto.edu/~kriz/cifar-100-python.tar.gz": (
                "eb9058c3a382ffc7106e4002c42a8d85"
            )
        },
    )
    official = "12cbb66c6df03157d292e041a47795c4"

    def __init__(self, tree: Literal["paper", "semantic"] = "paper") -> None:
        supers = list(SUPERCLASSES)
        above = {number: path for path, numbers in SEMANTIC.items() for number in numbers}
        paths = []
        for number, (coarse, members) in enumerate(SUPERCLASSES.items()):
            pair = " + ".join(supers[number - number % 2 :][:2])
            for rank, name in enumerate(members.split()):
                mid = f"{coarse} {'a' if rank < 2 else 'b'}"
                paths.append(
                    [pair, coarse, mid, name] if tree == "paper" else [*above[number], coarse, name]
                )
        paths.sort(key=lambda path: path[-1])
        if tree == "paper":
            levels = ["coarsest", "coarse", "mid"]
            self.hierarchy = Hierarchy.from_paths(paths, levels=levels, default_levels=["coarse"])
        else:
            levels = ["coarsest", "level2", "level3", "coarse"]
            self.hierarchy = Hierarchy.from_paths(paths, levels=levels)


@hookimpl
def bench_datasets() -> dict[str, type[Dataset]]:
    return {"cifar100": Cifar100, "cifar": Cifar100}
