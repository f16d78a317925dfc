"""The studies' own work. `make gpu-check` runs this file, with more images than a CPU gets."""

import pytest
import torch

from timing import SUPPORT, Grid

GPU = torch.cuda.is_available()
CPCC_LOSSES = ("erm", "cpcc", "hxe", "quadruplet")
CONTRACTS = ("erm", "contract", "contract(alone=true)")

GRIDS = {
    "mnist_grid": Grid(
        "mnist", (60_000, 10_000), "lenet", CPCC_LOSSES, ("standard", "subpopulation")
    ),
    "domain_il": Grid(
        "fruits360",
        (13_100, 1310) if GPU else (300, 60),
        "grouped_cnn",
        CONTRACTS,
        ("merged", "zero_shot"),
    ),
    "cifar_resnet18": Grid("cifar100", (50_000, 10_000) if GPU else (640, 200), "resnet18"),
}
BREEDS = Grid("breeds", (4352, 340) if GPU else (128, 34), "resnet18")


@pytest.mark.parametrize("way", ["plain", "cli", "api"])
@pytest.mark.parametrize("name", GRIDS)
def test_target(time_grid, name, way):
    time_grid(GRIDS[name], way)


@pytest.mark.parametrize("way", ["plain", "resident", "streamed"])
@pytest.mark.parametrize("name", ["breeds_resnet18"])
def test_loader(time_grid, name, way):
    """The loader keeps the device busy if a streamed epoch takes as long as a resident one."""
    time_grid(BREEDS, way, SUPPORT / "streamed.py" if way == "streamed" else None)
