"""Any dataset, backbone, loss and protocol go together. `pytest -m slow` runs the whole grid."""

from itertools import combinations, product

import pytest

from pictures import fill
from runs import SAMPLES, built_in, metrics, records

SETTINGS = ("living17", "entity13", "entity30", "nonliving26")
DATASETS = [
    *("digits()", "mnist()", "cifar10()", "cifar100()", "cifar100(tree=semantic, )"),
    *(f"fruits360(split={split}, )" for split in ("blocks", "official", "study")),
    *(f"breeds(setting={setting}, )" for setting in SETTINGS),
    *('folder(root="nested", )', 'folder(root="flat", )'),
]
BACKBONES = [
    *("lenet", "grouped_cnn", "convnet", "resnet18", "resnet34", "resnet50"),
    "timm(model=test_vit)",
]
LOSSES, PROTOCOLS = built_in("losses"), built_in("protocols")
FOR_FLAT_TREES = {"erm", "contract", "supcon", "standard", "in_population", "merged", "zero_shot"}
AXES = {"datasets": DATASETS, "backbones": BACKBONES, "losses": LOSSES, "protocols": PROTOCOLS}

CELLS = {
    (d, n): (
        dataset,
        BACKBONES[(d + n) % len(BACKBONES)],
        loss,
        PROTOCOLS[(2 * d + n + d // 3) % len(PROTOCOLS)],
    )
    for (d, dataset), (n, loss) in product(enumerate(DATASETS), enumerate(LOSSES))
}
QUICK = [(1, 4), (2, 2), (3, 6), (5, 3), (6, 8), (8, 12), (12, 5), (13, 1)]


def test_the_grid_has_every_pair_of_built_ins():
    for axis, specs in AXES.items():
        assert {spec.partition("(")[0] for spec in specs} == set(built_in(axis))
    for (one, some), (other, others) in combinations(enumerate(AXES.values()), 2):
        assert {(cell[one], cell[other]) for cell in CELLS.values()} == set(product(some, others))


@pytest.mark.parametrize(
    ("dataset", "backbone", "loss", "protocol"),
    [
        pytest.param(*cell, marks=() if place in QUICK else pytest.mark.slow)
        for place, cell in CELLS.items()
    ],
)
def test_a_cell_finishes(bench, shared, dataset, backbone, loss, protocol):
    fill("nested", {f"g{number % 3}/c{number}": 5 for number in range(9)})
    fill("flat", {f"c{number}": 5 for number in range(9)})
    sample = SAMPLES.get(dataset.partition("(")[0])
    root = f', root="{shared(f"data/{sample}")}"' if sample else ""
    result = bench(
        f"run -d '{dataset[:-1]}per_class=4{root})' -b '{backbone}' -l {loss} -p {protocol} "
        "--seeds 1 --set epochs=1 --set image_size=16"
    )
    if "flat" in dataset and not {loss, protocol} <= FOR_FLAT_TREES:
        assert not records()
        assert "skipped" in result.stdout
    else:
        (record,) = records().values()
        assert metrics(record)
        assert "A subsample: at most 4" in result.stdout
