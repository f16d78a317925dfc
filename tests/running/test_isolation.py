"""What one plugin does to shared state reaches no other cell, and none of its own numbers."""

import numpy as np
import torch

from runs import PENALTY, TOY, metrics, records

LOSSES = """
    import random
    import numpy as np
    import torch
    from benchmark import Regularizer, hookimpl

    DIRECTION = torch.randn(12)
    torch.backends.mkldnn.enabled = False

    class Stateful(Regularizer):
        bank = []

        def forward(self, batch):
            self.bank.append(None)
            self.log("calls", len(self.bank))
            self.log("sometimes", torch.nan if len(self.bank) % 2 else 1.0)
            return 0.001 * len(self.bank) * (batch.features @ DIRECTION).mean()

    class Remade(Regularizer):
        fit_at = 0.5

        def fit(self, features, labels):
            self.center = torch.nn.Parameter(features.mean(0))

        def forward(self, batch):
            return (batch.features - self.center).square().mean()

    @hookimpl
    def bench_losses():
        return {"stateful": Stateful, "remade": Remade}
"""

PROTOCOLS = """
    import numpy as np
    import torch
    from benchmark import Metric, Protocol, Stage, hookimpl

    class HeldOut(Protocol):
        metrics = [Metric("overlap"), Metric("different_draws")]

        def stages(self, data):
            data.train.labels[:40] = 0
            shuffled = data.train[torch.randperm(len(data.train))]
            self.held_out = shuffled[:20]
            return [Stage(shuffled[20:])]

        @torch.no_grad()
        def evaluate(self, context):
            features, draws = context.models[0].features(self.held_out), set()
            for _ in range(4):
                draws.add((np.random.rand(), torch.rand(()).item()))
                context.fit_head(features, self.held_out.labels, 8)
            overlap = torch.isin(self.held_out.rows, context.stages[0].images.rows).sum()
            return {"overlap": overlap, "different_draws": len(draws)}

    class Unseeded(HeldOut):
        def stages(self, data):
            return [Stage(data.train[torch.tensor(np.random.default_rng().permutation(88))])]

    @hookimpl
    def bench_protocols():
        return {"held_out": HeldOut, "unseeded": Unseeded}
"""


def weights_of(cells, loss, protocol="standard", seed=0):
    (record,) = [r for name, r in cells.items() if name[2:] == (loss, protocol, seed)]
    return record["trainings"][0]["weights"]


def test_a_losss_globals_and_draws_stay_its_own(bench, write):
    write("losses.py", LOSSES)
    write("penalty.py", "    import torch" + PENALTY.replace("0.01", "0 * torch.rand(9).sum()"))
    line = f"run {TOY} -b viewing -p standard --seeds 1 --jobs 1"
    with torch.backends.mkldnn.flags(enabled=True, allow_tf32=None, fp32_precision=None):
        bench(f"{line} -l erm --results erm")
        line += " --plugin losses.py --plugin penalty.py"
        bench(f"{line} -l stateful --results alone")
        table = bench(f"{line} -l 'stateful(weight=[2, 1])' -l erm -l penalty").stdout

    grid = records()
    assert weights_of(grid, "stateful") == weights_of(records("alone"), "stateful")
    assert weights_of(grid, "erm") == weights_of(records("erm"), "erm")
    assert weights_of(grid, "penalty") == weights_of(grid, "erm"), "its draws shift no dropout"
    assert "stateful.calls averaged 5.5" in table
    assert "stateful.sometimes averaged 1 " in table


def test_a_parameter_that_would_not_be_optimized_fails_its_cell(bench, write):
    write("losses.py", LOSSES.replace("torch.backends.mkldnn.enabled = False", ""))
    result = bench(f"run {TOY} --plugin losses.py -l remade -p standard --seeds 1", status=1)
    assert "so it is not optimized" in result.stderr


def test_a_protocols_edits_and_draws_stay_its_own(bench, write):
    write("protocols.py", PROTOCOLS)
    line = f"run {TOY} --plugin protocols.py -l erm --seeds 1 -p standard"
    bench(f"{line} --results alone")
    result = bench(f"{line} -p held_out -p unseeded", status=1)

    grid = records()
    assert weights_of(grid, "erm") == weights_of(records("alone"), "erm")
    held_out = metrics(grid["patterns", "lenet", "erm", "held_out", 0])
    assert held_out == {"overlap": 0, "different_draws": 4}
    assert "stages() picks other images on each call" in result.stderr
    assert "To do: 0 cells" in bench(f"{line} -p held_out").stderr


def test_planning_leaves_the_callers_generators_alone(bench):
    def draws(between):
        torch.manual_seed(1)
        np.random.seed(1)
        between()
        return torch.rand(()), np.random.rand()

    assert draws(lambda: bench("run --dry-run")) == draws(lambda: None)


def test_a_namesake_of_a_built_in_is_not_its_newer_version(bench, write):
    write("lab.py", PENALTY.replace('"penalty"', '"cpcc"'))
    line = f"run {TOY} -p standard --seeds 1"
    bench(f"{line} -l cpcc")
    plan = bench(f"{line} --plugin lab.py -l lab.cpcc --keep-outdated --dry-run").stdout
    assert "0 stored, 1 to run" in plan
