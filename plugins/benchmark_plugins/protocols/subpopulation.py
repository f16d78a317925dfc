from benchmark import Protocol, Splits, hookimpl
from benchmark_plugins.protocols._sides import Side, subpopulations
from benchmark_plugins.protocols._transfer import Transfer


class Subpopulation(Transfer):
    """Train on some classes of each coarse class, and test on the others (Zeng et al., 2023).

    `target_coarse_acc` needs no further training. The one-shot scores are those of a linear
    probe fitted on one target image a class, averaged over ten draws.
    """

    def held_out_classes(self, data: Splits) -> list[int]:
        return self.sides(data)[1].classes

    def sides(self, data: Splits) -> tuple[Side, Side]:
        return subpopulations(data, "subpopulation")


@hookimpl
def bench_protocols() -> dict[str, type[Protocol]]:
    return {"subpopulation": Subpopulation}
