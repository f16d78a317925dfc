"""However a loss keeps its state, a paused training goes on exactly or says that it can't."""

import random

import numpy as np
import pytest
import torch
from torch import nn

from benchmark import Regularizer
from benchmark.data.cache import Prepared
from benchmark.planning.plan import make_plan
from benchmark.planning.request import Request
from benchmark.store.results import Results
from benchmark.training.model import Workplace
from benchmark.training.resuming import Paused
from benchmark.training.train import Monitor, train
from toys import Patterns


class Pausing(Monitor):
    def advanced(self, share):
        self.wants_stop = share > 0.25


def loss(build, step):
    """`step` changes the state, and gives a value that depends on it."""

    def __init__(self, task):
        Regularizer.__init__(self)
        exec(build, {"self": self, "torch": torch, "nn": nn, "np": np, "random": random})

    def forward(self, batch):
        scope = {
            "self": self,
            "z": batch.features,
            "m": batch.features.detach().mean(0),
            "b": batch,
        }
        exec(step, {"torch": torch}, scope)
        return 0.1 * (batch.features - scope["out"]).square().mean()

    return type("Odd", (Regularizer,), {"__init__": __init__, "forward": forward})


BUFFER = "self.register_buffer('a', {})".format
RESUMED = {
    "a buffer made late": (
        BUFFER(None),
        "out = self.a = m if self.a is None else (self.a + m) / 2",
    ),
    "a buffer that grows": (
        BUFFER("torch.zeros(0)"),
        "self.a = torch.cat([self.a, m]); out = self.a.mean()",
    ),
    "a buffer that was an int": (BUFFER("torch.tensor(0)"), "out = self.a = self.a / 2 + m.mean()"),
    "a transposed bank": (
        "self.a = torch.randn(9, 50).T",
        "self.a[:, 0] += m; out = m @ self.a @ self.a.T / 99",
    ),
    "a parameter frozen early": (
        "self.a = nn.Parameter(torch.ones(50))",
        "b.progress == 0.1 and self.a.requires_grad_(False); out = self.a",
    ),
    "its own generators": (
        "self.a, self.b = np.random.default_rng(0), random.Random(0)",
        "out = self.a.random() + self.b.random()",
    ),
    "a strided scalar": ("", "self.a = out = z.detach()[:1, 3]"),
}
REFUSED = {
    "a view": (
        "self.a = torch.zeros(2, 50); self.b = self.a[0]",
        "self.b += m; out = self.a[0] + 0",
    ),
    "a Python generator": ("self.a = (n for n in range(99))", "out = next(self.a) / 9"),
    "a layer made late": ("", "self.head = b.head; out = 0"),
    "a hook": (
        "",
        "b.progress == 0 and b.head.register_forward_hook(lambda *a: a[2] * 2); out = 0",
    ),
    "a script": ("self.a = torch.jit.script(nn.Linear(50, 50))", "out = self.a(m)"),
}


@pytest.mark.filterwarnings("ignore:.*torch.jit")
@pytest.mark.parametrize("name", [*RESUMED, *REFUSED])
def test_a_pause_changes_no_bit(name, tmp_path):
    axes = {"datasets": [Patterns], "protocols": ["standard"]}
    plan = make_plan(Request(axes=axes | {"losses": [loss(*(RESUMED | REFUSED)[name])]}, seeds=1))
    (((training,),),) = ([cell.trainings for cell in row] for row in plan.rows.values())
    calm, paused = (Workplace(Results(tmp_path / n), torch.device("cpu")) for n in "ab")
    for place in (calm, paused):
        Prepared(place.results.cache, training.data, plan.pixels[training.data])

    train(training, calm, Monitor())
    with pytest.raises(Paused):
        train(training, paused, Pausing())
    assert len(list(paused.results.cache.glob("checkpoints/*"))) == (name in RESUMED)
    train(training, paused, Monitor())
    assert training.stored(paused.results).weights == training.stored(calm.results).weights
