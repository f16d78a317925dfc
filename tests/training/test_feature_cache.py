from pathlib import Path

from runs import TOY, metrics, records

COUNTING = """
    from pathlib import Path
    from benchmark import Metric, hookimpl
    from benchmark_plugins.backbones.lenet import LeNet
    from benchmark_plugins.protocols.standard import Standard

    def count(module, inputs):
        if not module.training and inputs[0].any():
            with Path("encoded").open("a") as log:
                log.write("." * len(inputs[0]))

    class Counting(LeNet):
        def encoder(self, channels, side):
            encoder = super().encoder(channels, side)
            encoder.register_forward_pre_hook(count)
            return encoder

    class Sums(Standard):
        metrics = [Metric(name) for name in ("first", "again", "other", "half")]

        def evaluate(self, context):
            test = context.data.test
            sums = []
            for images in (test, test, context.data.train[:32], test[::2]):
                features = context.models[0].features(images)
                sums.append(features.sum())
                features.zero_()
            return dict(zip((metric.name for metric in self.metrics), sums))

    @hookimpl
    def bench_backbones():
        return {"counting": Counting}

    @hookimpl
    def bench_protocols():
        return {"sums": Sums}
"""


def test_a_frozen_encoder_sees_a_set_once_and_its_features_are_its_own(bench, write):
    write("counting.py", COUNTING)
    command = f"run {TOY} --plugin counting.py -b counting -l erm -l cpcc --seeds 1 --jobs 1"
    bench(f"{command} -p sums -p standard")
    assert len(Path("encoded").read_text()) == 2 * (32 + 32 + 16)
    sums = [metrics(record) for name, record in records().items() if "sums" in name]
    assert all(each["first"] == each["again"] for each in sums)
    assert len({value for each in sums for value in each.values()}) == 6

    shared = {name: metrics(record) for name, record in records().items()}
    bench(f"{command} -p standard --results alone")
    assert all(metrics(record) == shared[name] for name, record in records("alone").items())
