"""Each protocol's scores, worked out again from the stored weights with NumPy and scikit-learn."""

from itertools import combinations
from tempfile import TemporaryDirectory

import numpy as np
import pytest
import torch
from scipy.special import softmax
from scipy.stats import pearsonr
from sklearn.metrics import balanced_accuracy_score, silhouette_score

import benchmark
from benchmark import Files, LinearContract
from benchmark_plugins.backbones.lenet import LeNet
from benchmark_plugins.datasets.digits import Digits
from pictures import feed, given
from runs import TOY, metrics, planned_stages, records, weights

DIGITS = Digits()
MID = np.array([0, 1, 0, 1, 0, 2, 3, 2, 3, 2])
OLD = np.array([0, 1, 3, 5, 6, 7, 9])


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return DIGITS.load(Files(None, tmp_path_factory.mktemp("unused")))


@pytest.fixture(scope="module")
def cell(tmp_path_factory):
    """A protocol's scores and its networks."""
    results = tmp_path_factory.mktemp("results")
    benchmark.run(losses="contract", protocols="*", seeds=1, results=results, device="cpu")

    def cell(protocol):
        record = records(results)["digits", "lenet", "contract", protocol, 0]
        return metrics(record), [Network(weights(t, results)) for t in record["trainings"]]

    return cell


class Network(torch.nn.Module):
    def __init__(self, state):
        super().__init__()
        self.encoder = LeNet().encoder(state["encoder.0.weight"].shape[1], 16)
        self.head = torch.nn.Linear(50, len(state["head.bias"]))
        self.load_state_dict(state)
        self.requires_grad_(False)

    def encode(self, images, domain="plain"):
        dataset = given(images, background=DIGITS.background, fill=DIGITS.fill)
        with TemporaryDirectory() as cache:
            rows = torch.arange(len(images))
            (drawn,) = feed(dataset, cache, domain, 16).pictures(rows, len(rows))
        return self.encoder((drawn - 0.5) / (0.25 if domain == "plain" else 0.5))

    def predict(self, features, nodes):
        probabilities = softmax(self.head(features).numpy(), axis=1)
        summed = [probabilities[:, nodes == node].sum(1) for node in range(max(nodes) + 1)]
        return np.argmax(summed, axis=0)


def cpcc(features, labels):
    means = {digit: features[labels == digit].mean(0) for digit in set(labels)}
    pairs = list(combinations(means, 2))
    apart = [np.linalg.norm(means[i] - means[j]) for i, j in pairs]
    return pearsonr(apart, [2 if i % 2 == j % 2 else 4 for i, j in pairs]).statistic


def test_standard(cell, data):
    scores, (network,) = cell("standard")
    features, labels, digits = network.encode(data.test_images), data.test_labels, np.arange(10)
    expected = {
        "fine_acc": np.mean(network.predict(features, digits) == labels),
        "mid_acc": np.mean(network.predict(features, MID) == MID[labels]),
        "coarse_acc": np.mean(network.predict(features, digits % 2) == labels % 2),
        "cpcc": cpcc(features.numpy(), labels),
        "silhouette": silhouette_score(features, labels % 2),
        "balanced_acc": balanced_accuracy_score(labels, network.predict(features, digits)),
    }
    heights = np.array(
        [[int(i != j) + (i % 2 != j % 2) for j in range(10)] for i in range(10)], int
    )
    probabilities = softmax(network.head(features).double().numpy(), axis=1)
    for prefix, costs in (("", -probabilities), ("crm_", probabilities @ heights)):
        ranked = heights[labels[:, None], costs.argsort(1)]
        expected[f"{prefix}fine_acc"] = np.mean(ranked[:, 0] == 0)
        expected[f"{prefix}mistake_severity"] = ranked[ranked[:, 0] > 0, 0].mean()
        expected |= {f"{prefix}distance_at_{k}": ranked[:, :k].mean() for k in (1, 5)}
    assert scores == pytest.approx(expected, abs=1e-4)
    assert scores["crm_distance_at_5"] < scores["distance_at_5"]


def test_in_population(cell, data):
    scores, (network,) = cell("in_population")
    features, labels, digits = network.encode(data.test_images), data.test_labels, np.arange(10)
    expected = {
        "target_coarse_acc": np.mean(network.predict(features, digits % 2) == labels % 2),
        "source_fine_acc": np.mean(network.predict(features, digits) == labels),
        "target_cpcc": cpcc(features.numpy(), labels),
    }
    assert {name: scores[name] for name in expected} == pytest.approx(expected, abs=1e-4)
    assert scores["one_shot_fine_acc"] > 0.7
    (source,) = planned_stages("digits", "in_population")
    assert source.class_counts.tolist() == ((np.bincount(data.train_labels) + 1) // 2).tolist()


def test_subpopulation(cell, data):
    scores, (network,) = cell("subpopulation")
    features, labels, source = network.encode(data.test_images), data.test_labels, np.arange(4, 10)
    target = labels < 4
    coarse_hits = network.predict(features, source % 2) == labels % 2
    expected = {
        "target_coarse_acc": coarse_hits[target].mean(),
        "source_coarse_acc": coarse_hits[~target].mean(),
        "source_fine_acc": (network.predict(features, source) == labels)[~target].mean(),
        "target_cpcc": cpcc(features.numpy()[target], labels[target]),
        "target_silhouette": silhouette_score(features[target], labels[target] % 2),
    }
    assert {name: scores[name] for name in expected} == pytest.approx(expected, abs=1e-4)
    assert 0.4 < scores["one_shot_fine_acc"] < scores["one_shot_fine_top2_acc"] < 1
    assert "one_shot_mid_acc" in scores
    assert "one_shot_mid_top2_acc" not in scores  # Of two classes, the top two can't miss.


def test_merged(cell, data):
    scores, networks = cell("merged")
    seen = np.concatenate([data.train_images[data.train_labels == digit][::2] for digit in OLD])
    router = LinearContract(50)
    router.fit(networks[0].encode(seen, "museum"))
    tested = np.isin(data.test_labels, OLD)
    hits, routed, oracle, chosen_encoders = [], [], [], []
    for true_domain, domain in enumerate(["museum", "market"]):
        for image, label in zip(data.test_images[tested], data.test_labels[tested], strict=True):
            latents = [network.encode(image[None], domain) for network in networks]
            chosen = np.argmin([router(latent).item() for latent in latents])
            right = [networks[0].predict(latent, OLD)[0] == label for latent in latents]
            chosen_encoders.append(chosen)
            hits.append(right[chosen])
            oracle.append(right[true_domain])
            routed.append(chosen == true_domain)
    expected = {
        "merged_acc": np.mean(hits),
        "museum_acc": np.mean(hits[: tested.sum()]),
        "market_acc": np.mean(hits[tested.sum() :]),
        "routing_acc": np.mean(routed),
        "oracle_acc": np.mean(oracle),
    }
    assert scores == pytest.approx(expected, abs=0.004)  # One picture may round the other way.
    assert set(chosen_encoders) == {0, 1}, "a router that never chooses would pass this test"


def test_a_datasets_own_sides_are_used_and_untested_classes_are_noted(bench):
    specs = "-d 'patterns(own_sides=true, untested=1)' -p merged -p subpopulation -p standard"
    table = bench(f"run {TOY} {specs} -l erm --seeds 1").stdout
    classes = {
        (name[0], name[3]): len(weights(record["trainings"][0])["head.bias"])
        for name, record in records().items()
    }
    own = "patterns(untested=1, own_sides=true)"
    assert (classes["patterns", "merged"], classes[own, "merged"]) == (5, 6)
    assert table.count("left out of the metrics for want of a test image: 1.") == 3
    assert (classes["patterns", "subpopulation"], classes[own, "subpopulation"]) == (6, 5)


def test_cells_that_mean_nothing_are_skipped_with_the_reason(bench):
    flat = f"{TOY} -d 'patterns(groups=0, classes=4)'".replace("-d patterns ", "")
    plan = bench(f"run {flat} --dry-run").stdout
    runs = [line.split()[3:5] for line in plan.splitlines() if "to run" in line]
    assert runs == [["erm", "standard"], ["contract", "standard"]]
    table = bench(f"run {flat} -l cpcc -l hxe -l quadruplet -p standard -p merged").stdout
    assert "cpcc: Skipped: cpcc needs a tree in which some classes are closer" in table
    assert "Skipped: two-domain protocols need at least 5 classes" in table
