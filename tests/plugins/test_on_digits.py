"""Every loss on every protocol, and what each achieves."""

import torch

import benchmark
from benchmark_plugins.datasets.digits import Digits
from pictures import feed
from runs import built_in

ALONE = "contract(alone=true)"
LOSSES = [*built_in("losses"), "cpcc(metric=l1)", "cpcc(metric=poincare)", ALONE]


def test_every_loss_runs_on_every_protocol(tmp_path):
    sums = ["supcon+hypstructure", "curriculum+contract", "haf+ot_cpcc+cpcc(levels=(mid, coarse))"]
    scores = benchmark.run(
        losses=LOSSES + sums, protocols="*", seeds=1, recipe={"epochs": 2}, results=tmp_path
    )
    assert set(scores.protocol) >= set(built_in("protocols"))
    assert set(scores.groupby("protocol").loss.nunique()) == {len(LOSSES + sums)}


def test_all_learn_and_the_regularizers_move_what_they_claim(tmp_path):
    scores = benchmark.run(losses=LOSSES, protocols="standard", seeds=1, results=tmp_path)
    table = scores.pivot(index="loss", columns="metric", values="value")
    assert table.fine_acc.drop(ALONE).min() > 0.9

    for loss in ("cpcc", "cpcc(metric=l1)", "cpcc(metric=poincare)", "ot_cpcc", "hypstructure"):
        assert table.cpcc[loss] > table.cpcc["erm"] + 0.3, loss

    def violation(loss):
        """Relative to the features' variance, so that shrinking them does not count."""
        (key,) = scores[scores.loss == loss].key.unique()
        model = benchmark.load_model(key, results=tmp_path).requires_grad_(False)
        features = model.encoder(images)
        contract = benchmark.LinearContract(features.shape[1])
        contract.fit(features)
        return contract(features).mean() / features.var(0).mean()

    source = feed(Digits(), tmp_path / "images", "plain", 16)
    (images,) = source.batches(torch.arange(1000), 1000)
    assert violation("contract") < violation("erm") / 2
