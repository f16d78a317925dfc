import torch

from runs import TOY, metrics, records, weights

SPY = """
    import torch
    from benchmark import Regularizer, hookimpl

    class Spy(Regularizer):
        def __init__(self, task, draws: int = 0):
            super().__init__()
            self.draws, self.seen, self.file = draws, [], f"spy-{draws}.pt"
            self.own = torch.nn.Parameter(torch.randn(1 + draws))

        def forward(self, batch):
            torch.rand(self.draws)
            step = {k: v.detach().clone() for k, v in vars(batch).items() if torch.is_tensor(v)}
            self.seen.append(step | {"own": self.own.detach().clone()})
            torch.save(self.seen, self.file)
            return self.draws * (batch.features.mean() + self.own.square().mean())

    class Late(Spy):
        fit_at = 0.5

        def fit(self, features, labels):
            self.file = f"late-{len(features)}.pt"

    @hookimpl
    def bench_losses():
        return {"spy": Spy, "late": Late}
"""


def test_every_loss_gets_the_same_start_batches_and_augmentation(bench, write):
    write("spy.py", SPY)
    bench(f"run {TOY} --plugin spy.py -l spy -l 'hxe+spy(draws=3)' -p standard --seeds 1")
    quiet, noisy = torch.load("spy-0.pt"), torch.load("spy-3.pt")

    assert [step["progress"] for step in quiet] == [step / 10 for step in range(10)]
    assert torch.equal(quiet[0]["logits"], noisy[0]["logits"])
    assert not torch.equal(quiet[1]["logits"], noisy[1]["logits"])
    for one, other in zip(quiet, noisy, strict=True):
        assert torch.equal(one["images"], other["images"])
        assert torch.equal(one["labels"], one["indices"] % 8)
    assert not torch.equal(quiet[0]["indices"], quiet[5]["indices"])
    assert ((255 * (quiet[0]["images"] / 4 + 0.5)).frac() - 0.5).abs().min() < 0.1, "augmented"
    assert noisy[-1]["own"].norm() < 0.9 * noisy[0]["own"].norm(), "its parameters are optimized"


def test_a_waiting_term_joins_half_way_or_with_the_second_domain(bench, write):
    write("spy.py", SPY)
    bench(f"run {TOY} --plugin spy.py -l late -p standard -p merged --seeds 1")
    one_domain, two_domains = torch.load("late-88.pt"), torch.load("late-30.pt")
    assert [step["progress"] for step in one_domain] == [step / 10 for step in range(5, 10)]
    assert [step["progress"] for step in two_domains] == [0, 0.5]


def test_the_frozen_head_and_encoder_are_bit_identical_after_the_next_stage(bench):
    def trainings(loss):
        bench(f"run {TOY} -b grouped_cnn -l {loss} -p merged -p zero_shot --seeds 1")
        return records()["patterns", "grouped_cnn", loss, "merged", 0]["trainings"]

    before = weights(trainings("erm")[0])
    museum, market = map(weights, trainings("contract"))
    assert any("head" in name and "running_mean" in name for name in museum)
    for name, tensor in before.items():
        assert torch.equal(tensor, museum[name])
        if name.startswith("head"):
            assert torch.equal(tensor, market[name]), name
    first_filters = [state["encoder.0.weight"].flatten() for state in (museum, market)]
    assert torch.cosine_similarity(*first_filters, dim=0).abs() < 0.2, "they start independently"


def test_a_waiting_term_joins_even_a_training_of_one_step(bench, write):
    write("spy.py", SPY)
    one_step = "--set epochs=1 --set batch_size=99"
    bench(f"run {TOY} --plugin spy.py -l late -p standard --seeds 1 {one_step}")
    assert len(torch.load("late-88.pt")) == 1


def test_lazy_layers_and_a_weight_normalized_head_train(bench, write):
    backbone = """
        from torch import nn
        from benchmark import Backbone, hookimpl

        class Lazy(Backbone):
            def encoder(self, channels, side):
                return nn.Sequential(nn.LazyConv2d(2, 3), nn.Flatten(), nn.LazyLinear(16))

            def head(self, feature_dim, num_classes):
                return nn.utils.weight_norm(nn.Linear(feature_dim, num_classes))

        @hookimpl
        def bench_backbones():
            return {"lazy": Lazy}
    """
    write("lazy.py", backbone)
    bench(f"run {TOY} --plugin lazy.py -b lazy -l erm -p standard --seeds 1 --set epochs=8")
    (record,) = records().values()
    assert metrics(record)["fine_acc"] > 0.9
