import shutil
from pathlib import Path

import pytest

from runs import SAMPLES, built_in, to_do


def test_with_no_data_a_dry_run_of_all_says_how_to_get_each_set(bench):
    result = bench("run all --dry-run --data-dir downloads --seeds 1")
    cells = [
        len(built_in("backbones")) - 1,
        len(built_in("losses")) + 1,
        len(built_in("protocols")),
    ]
    assert to_do(result)[0] == cells[0] * cells[1] * cells[2]
    for name in SAMPLES:
        assert f"for want of data: dataset {name}" in result.stdout
        assert str(Path("downloads", name)) in result.stdout
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("suite", "dataset", "cells", "trainings"),
    [
        ("cpcc_breeds", "breeds", 4 * 14 * 2 * 5, 4 * 14 * 5),
        ("cpcc_mnist", "mnist", 2 * 14 * 3 * 5, 2 * 14 * 3 * 5),
        ("domain_il", "fruits360", 3 * 2 * 5, (1 + 3) * 5),
    ],
)
def test_the_studies_suites_share_their_trainings(bench, shared, suite, dataset, cells, trainings):
    sample = shared(f"data/{SAMPLES[dataset]}")
    Path("downloads", dataset).mkdir(parents=True)
    for file in sample.iterdir() if sample.is_dir() else [sample]:
        shutil.copy(file, Path("downloads", dataset))
    assert to_do(bench(f"run {suite} --dry-run --data-dir downloads")) == (cells, trainings)


def test_the_cifar_suite(bench, shared):
    assert "dataset cifar10:" in bench("run cpcc_cifar --dry-run --data-dir none").stdout
    root = shared("data/cifar-100-sample.tar.gz")
    result = bench(f"""run cpcc_cifar --dry-run -d 'cifar100(root="{root}")'""")
    assert to_do(result) == (14 * 4 * 5, 14 * 3 * 5)
