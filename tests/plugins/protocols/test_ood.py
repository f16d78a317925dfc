import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.spatial.distance import cdist
from scipy.stats import multivariate_normal
from sklearn.metrics import roc_auc_score, roc_curve
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

import benchmark
from benchmark_plugins.datasets.digits import Digits
from benchmark_plugins.protocols import _outlier_scores as scoring
from pictures import encoded, fill, put
from runs import TOY, metrics, records, to_do
from toys import Patterns

RUN = "run -l erm --seeds 1 --set epochs=2"
SCORES = st.lists(st.integers(0, 30), min_size=1, max_size=80)


def theirs(typical, outliers):
    truth, values = [1] * len(typical) + [0] * len(outliers), [*typical, *outliers]
    false, true, _ = roc_curve(truth, values, drop_intermediate=False)
    return [roc_auc_score(truth, values), false[true >= 0.95][0]]


@given(SCORES, SCORES)
def test_auroc_and_fpr95_are_scikit_learns_even_with_ties(typical, outliers):
    parts = torch.tensor(typical), torch.tensor(outliers)
    assert [scoring.auroc(*parts), scoring.fpr95(*parts)] == pytest.approx(
        theirs(typical, outliers)
    )


def test_the_scores_are_scipys_and_a_small_class_gets_the_pooled_covariance():
    generator = np.random.default_rng(0)
    labels = np.repeat([0, 1, 2], [30, 40, 3])
    train = generator.normal(size=(73, 5)) * (1 + labels[:, None]) + 3 * np.eye(5)[labels]
    train[:, 4] = 0  # A dead feature.
    features = np.concatenate([train[::3] + 1e-4, generator.normal(size=(20, 5)) * 1e-3])
    means = np.stack([train[labels == label].mean(0) for label in range(3)])
    pooled = np.cov((train - means[labels]).T, bias=True) + 1e-6 * np.eye(5)
    densities = [GaussianMixture().fit(train[labels == n]).score_samples(features) for n in (0, 1)]
    densities.append(multivariate_normal(means[2], pooled).logpdf(features))

    inputs = map(torch.tensor, (train, labels, features))
    gaussian, mahalanobis, small = scoring.gaussian_and_mahalanobis(*inputs)
    assert small == 1
    assert set(np.argmax(densities, 0)) == {0, 1, 2}
    assert gaussian.numpy() - 2.5 * np.log(2 * np.pi) == pytest.approx(np.max(densities, 0))
    nearest = cdist(features, means, "mahalanobis", VI=np.linalg.inv(pooled)).min(1)
    assert mahalanobis.numpy() == pytest.approx(-(nearest**2))


def test_outliers_are_the_other_datasets_test_images_seen_as_this_ones(bench):
    bench(f"{RUN} {TOY} -p 'ood(outliers=digits, k=3)' -p standard")
    ood, standard = records().values()
    assert ood["trainings"] == standard["trainings"]

    model = benchmark.load_model(ood["key"]).requires_grad_(False)
    own, digits = (cls().load(benchmark.Files(None, None)) for cls in (Patterns, Digits))
    train, test, outliers = (
        normalize(model.encoder((torch.as_tensor(images)[:, None] / 255 - 0.5) / 0.25))
        for images in (own.train_images, own.test_images, digits.test_images)
    )
    neighbours = NearestNeighbors(n_neighbors=3).fit(train)
    expected = theirs(*(-neighbours.kneighbors(part)[0][:, -1] for part in (test, outliers)))
    assert [metrics(ood)["knn_auroc"], metrics(ood)["knn_fpr95"]] == pytest.approx(
        expected, abs=1e-3
    )
    assert "Outliers: 445 images of digits." in ood["notes"]


def test_with_no_outliers_the_target_classes_stand_in(bench):
    result = bench(f"{RUN} -p ood -p subpopulation --set epochs=8")
    ood, subpopulation = records().values()
    assert ood["trainings"] == subpopulation["trainings"]
    assert "images of the target classes" in result.stdout
    assert all((value > 0.6) for name, value in metrics(ood).items() if "auroc" in name)


def test_the_outliers_content_is_in_the_key_and_their_place_is_not(bench, tmp_path):
    def run(*roots):
        specs = " ".join(f"""-p 'ood(outliers=folder(root="{root}"))'""" for root in roots)
        return bench(f"{RUN} {TOY} {specs}")

    shutil.copytree(fill("photos", {"a": 5, "b": 5}), "moved")
    assert to_do(run(tmp_path / "photos")) == (1, 1)
    assert "photos" not in str(records()) + Path("results/adhoc/scores.csv").read_text()
    assert to_do(run("moved")) == (0, 0)
    fill("moved", {"c": 5})
    assert to_do(run("photos", "moved")) == (1, 0)
    assert [name[3][-8:] for name in records()] == ["[photos]", " [moved]"]


def test_cifar_100_finds_cifar_10_beside_it_or_says_that_it_is_missing(bench, shared):
    shutil.copy(shared("data/cifar-100-sample.tar.gz"), ".")
    line = f"""{RUN} -d 'cifar(root="cifar-100-sample.tar.gz", per_class=2)' -p ood --data-dir d"""
    assert "cifar-10-python.tar.gz" in bench(f"{line} --dry-run").stdout
    shutil.copy(shared("data/cifar-10-sample.tar.gz"), ".")
    table = bench(line).stdout
    assert "Outliers: 20 images of cifar10." in table
    assert "pooled covariance, having fewer images than features: 100" in table


def test_the_same_pictures_as_files_are_no_outliers(bench):
    for number, image in enumerate(Digits().load(benchmark.Files(None, None)).test_images):
        put(f"flat/{number}.png", encoded(Image.fromarray(image)))
    result = bench(f"""{RUN} -p 'ood(outliers=folder(root="flat", labelled=false))'""")
    assert "Outliers: 445 images" in result.stdout
    (record,) = records().values()
    assert [v for k, v in metrics(record).items() if "auroc" in k] == pytest.approx(
        [0.5] * 3, abs=0.02
    )
