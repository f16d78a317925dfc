"""Views, phases and a loss's own head, through a plugin on the public API."""

import math

import pytest
import torch

import benchmark
from runs import TOY, metrics, records, weights
from toys import Patterns

PLUGINS = """
    import torch
    from benchmark import Objective, Phase, Regularizer, hookimpl

    class Watch(Regularizer):
        def __init__(self, task, views: int = 1):
            super().__init__()
            self.views, self.seen = views, []

        def forward(self, batch):
            self.seen.append({k: v for k, v in vars(batch).items() if k != "head"})
            torch.save(self.seen, f"watch-{self.views}.pt")
            return 0 * batch.features.sum()

    class Slope(Objective):
        def __init__(self, task, shares: tuple[float, ...]):
            super().__init__()
            self.phases = [Phase(share, regularized=n > 0) for n, share in enumerate(shares)]
            self.position, self.seen = torch.nn.Parameter(torch.zeros(())), []

        def forward(self, batch):
            self.seen.append((batch.phase, self.position.item()))
            torch.save(self.seen, "slope.pt")
            return -self.position + 0 * batch.logits.sum()

    @hookimpl
    def bench_losses():
        return {"watch": Watch, "slope": Slope}
"""
RUN = f"run {TOY} --plugin plugins.py -p standard --seeds 1"


def test_more_views_change_nothing_for_the_other_terms(bench, write):
    write("plugins.py", PLUGINS)
    bench(f"{RUN} -b viewing -l erm -l 'watch+watch(views=2)'")
    erm, watched = (weights(record["trainings"][0]) for record in records().values())
    torch.testing.assert_close(watched, erm)

    for one, two in zip(torch.load("watch-1.pt"), torch.load("watch-2.pt"), strict=True):
        assert (one["views"], two["views"], len(one["labels"])) == (1, 2, 16)
        first, second = two["images"].chunk(2)
        assert first.equal(one["images"])
        assert 0 < (first - second).abs().mean() < 0.2, "the same images, augmented anew"
        assert two["labels"].equal(one["labels"].repeat(2))


@pytest.mark.parametrize(
    ("schedule", "rates"),
    [
        ("schedule=step --set step_every=0.5 --set step_factor=0.5", [1] * 10 + [0.5] * 5),
        (
            "schedule=cosine",
            [(1 + math.cos(n / 10 * math.pi)) / 2 for n in [*range(0, 10, 2), *range(10)]],
        ),
    ],
)
def test_each_phase_has_a_new_schedule(bench, write, schedule, rates):
    write("plugins.py", PLUGINS)
    plain = "--set lr=1 --set momentum=0 --set weight_decay=0"
    bench(f"{RUN} -l 'slope(shares=(0.5, 1))+watch' {plain} --set {schedule}")
    phases, positions = zip(*torch.load("slope.pt"), strict=True)
    assert phases == (0,) * 5 + (1,) * 10
    assert torch.tensor(positions).diff().tolist() == pytest.approx(rates[:-1], abs=1e-5)
    assert [step["phase"] for step in torch.load("watch-1.pt")] == [1] * 10
    assert next(iter(records().values()))["trainings"][0]["epochs"] == 3


def test_each_phase_has_a_new_optimizer(bench, write):
    write("plugins.py", PLUGINS)
    heavy = "--set lr=1 --set momentum=0.5 --set weight_decay=0 --set schedule=constant"
    bench(f"{RUN} -l 'slope(shares=(0.2, 0.8))' {heavy}")
    moves = torch.tensor([position for _, position in torch.load("slope.pt")]).diff()
    assert moves[:4].tolist() == [1, 1.5, 1, 1.5]


def test_an_objectives_own_head_is_scored_frozen_and_loaded(bench):
    bench(f"run {TOY} -b grouped_cnn -l haf -p standard -p merged --seeds 1")
    standard, merged = records().values()
    museum, market = map(weights, merged["trainings"])
    assert [name for name in museum if "head" in name] == ["head.weight"]
    assert museum["head.weight"].equal(market["head.weight"])

    model, data = benchmark.load_model(standard["key"]), Patterns().load(None)
    predicted = model((data.test_images[:, None] / 255 - 0.5) / 0.25).argmax(1)
    assert (predicted == data.test_labels).double().mean() == metrics(standard)["fine_acc"]
    torch.testing.assert_close(model.head(torch.eye(16)).norm(dim=0), torch.ones(8))
