"""What the two datasets of handwritten digits share."""

from typing import Literal

from benchmark import Dataset, Hierarchy, Recipe


def _probe(lr: float) -> Recipe:
    return Recipe(epochs=75, lr=lr, momentum=0, weight_decay=0, schedule="step", step_every=25 / 75)


class Numerals(Dataset):
    background = (0, 79)  # Faint ink too, or the strokes swell into blots.
    probes = {"mid": _probe(0.005), "fine": _probe(0.1)}  # noqa: RUF012

    def __init__(self, coarse: Literal["parity", "size"] = "parity") -> None:
        paths = []
        for digit in range(10):
            parity, size = ("odd" if digit % 2 else "even"), ("small" if digit < 5 else "large")
            paths.append([parity if coarse == "parity" else size, f"{size} {parity}", str(digit)])
        self.hierarchy = Hierarchy.from_paths(
            paths, levels=["coarse", "mid"], default_levels=["coarse"]
        )
