"""The fast precision must not change the science: five seeds of real MNIST, each way."""

import pytest
from scipy.stats import ttest_ind

import benchmark

METRICS = ("fine_acc", "cpcc", "silhouette")


# `auto` is bfloat16 for both backbones on a GPU, and for `convnet` on a CPU that has it.
@pytest.mark.parametrize(
    ("backbone", "epochs", "per_class"), [("lenet", 5, 7000), ("convnet", 1, 2000)]
)
def test_bfloat16_agrees_with_float32(
    shared, tmp_path, record_property, backbone, epochs, per_class
):
    scores = [
        benchmark.run(
            datasets=f'mnist(root="{shared("data/mnist").as_posix()}", per_class={per_class})',
            backbones=backbone,
            losses="cpcc",
            protocols="standard",
            seeds=5,
            recipe={"epochs": epochs, "schedule": "cosine", "precision": precision},
            results=tmp_path,
        )
        for precision in ("float32", "bfloat16")
    ]
    assert list(scores[0].value) != list(scores[1].value)
    for metric in METRICS:
        exact, fast = (each.value[each.metric == metric] for each in scores)
        p = ttest_ind(exact, fast, equal_var=False).pvalue
        sides = (f"{it.mean():.4f} ± {it.std():.4f}" for it in (exact, fast))
        record_property(f"{backbone} {metric}", f"{' / '.join(sides)}, p = {p:.2f}")
        assert p > 0.05 / len(METRICS)
