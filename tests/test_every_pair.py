"""Any dataset, backbone, loss and protocol go together. `pytest -m slow` runs the whole grid."""

from itertools import combinations, product

import pytest

from benchmark.planning.catalog import Catalog
from pictures import fill
from runs import SAMPLES, metrics, records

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
LOSSES = ["erm", "hxe", "quadruplet", "cpcc", "contract"]
PROTOCOLS = ["standard", "subpopulation", "merged", "zero_shot"]
AXES = {"datasets": DATASETS, "backbones": BACKBONES, "losses": LOSSES, "protocols": PROTOCOLS}

CELLS = {
    (d, b): (dataset, backbone, LOSSES[(d + b) % len(LOSSES)], PROTOCOLS[(d - b) % len(PROTOCOLS)])
    for (d, dataset), (b, backbone) in product(enumerate(DATASETS), enumerate(BACKBONES))
}
QUICK = [(1, 5), (2, 4), (3, 2), (5, 1), (6, 0), (8, 6), (12, 3), (13, 0)]


def test_the_grid_has_every_pair_of_built_ins():
    for axis, specs in AXES.items():
        built_in = {p.name for p in Catalog().of_kind(axis) if p.package == "latentbench"}
        assert {spec.partition("(")[0] for spec in specs} == built_in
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
    needs_a_tree = loss in ("hxe", "quadruplet", "cpcc") or protocol == "subpopulation"
    if "flat" in dataset and needs_a_tree:
        assert not records()
        assert "skipped" in result.stdout
    else:
        (record,) = records().values()
        assert metrics(record)
        assert "A subsample: at most 4" in result.stdout
