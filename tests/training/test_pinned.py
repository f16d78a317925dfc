import pytest

from benchmark.store.keys import CORE_VERSION
from runs import TOY, metrics, records

PINNED = {1: [0.27348, 1.57758, 1.65319, 5.11539, 4.51348, 7.32218]}

OUTPUTS = """
    from benchmark import Metric, Recipe, hookimpl
    from benchmark_plugins.protocols.merged import Merged

    class Outputs(Merged):
        metrics = [Metric(name) for name in ("features", "head", "probes")]

        def evaluate(self, context):
            images = context.data.train.in_domain("market")
            features = context.models[1].features(images)
            head = context.fit_head(features, images.labels, 8)
            probes = context.fit_probes(features[:16].view(2, 8, -1), Recipe(epochs=5))
            outputs = {"features": features, "head": head(features), "probes": probes(features)}
            return {name: values.norm() for name, values in outputs.items()}

    @hookimpl
    def bench_protocols():
        return {"outputs": Outputs}
"""


def test_the_cores_outputs_change_only_with_its_version(bench, write):
    """If this fails, stored results no longer match the code: raise CORE_VERSION and pin anew."""
    write("outputs.py", OUTPUTS)
    # A network with no kinks, at a size that resamples no styled pixel, agrees between CPUs.
    recipe = "-b 'viewing(dropout=0)' --set epochs=6 --set lr=0.01 --set image_size=11"
    bench(f"run {TOY} --plugin outputs.py -l contract -p standard -p outputs --seeds 1 {recipe}")
    standard, outputs = records().values()
    last_losses = [run["curve"][-1] for run in standard["trainings"] + outputs["trainings"]]
    assert [*last_losses, *metrics(outputs).values()] == pytest.approx(PINNED[CORE_VERSION], 2e-4)
