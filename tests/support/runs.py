"""Reading what a run left behind."""

import json
import re
import shlex
from pathlib import Path

import safetensors.torch

from benchmark.planning.catalog import Catalog
from benchmark.planning.plan import make_plan
from benchmark.planning.request import Request

TOYS = Path(__file__).with_name("toys.py")
TOY = f"--plugin {shlex.quote(str(TOYS))} --device cpu -d patterns"

SAMPLES = {
    "mnist": "mnist",
    "cifar10": "cifar-10-sample.tar.gz",
    "cifar100": "cifar-100-sample.tar.gz",
    "fruits360": "fruits-360-sample.zip",
    "breeds": "imagenet-layout-sample.tar.gz",
}

PENALTY = """
    from benchmark import Regularizer, hookimpl

    class Penalty(Regularizer):
        def forward(self, batch):
            return 0.01 * batch.features.square().mean()

    @hookimpl
    def bench_losses():
        return {"penalty": Penalty}
"""


def built_in(axis):
    return [plugin.name for plugin in Catalog().of_kind(axis) if plugin.package == "latentbench"]


def records(results="results", suite="adhoc"):
    """By dataset, backbone, loss, protocol and seed."""
    manifest = json.loads(Path(results, suite, "manifest.json").read_text())
    return {
        (*row["name"].values(), int(seed)): json.loads(
            Path(results, "records", f"{key}.json").read_text()
        )
        for row in manifest["rows"]
        for seed, key in row["cells"].items()
    }


def metrics(record):
    return {score["name"]: score["value"] for score in record["metrics"]}


def weights(training, results="results"):
    return safetensors.torch.load_file(Path(results, "models", f"{training['key']}.safetensors"))


def stored_trainings(results="results"):
    """When each was written, by file name."""
    paths = Path(results, "models").glob("*.safetensors")
    return {path.name: path.stat().st_mtime_ns for path in paths}


def to_do(result):
    """The cells and trainings that a run or a dry run announced."""
    return tuple(
        map(int, re.search(r"To do: (\d+) cells?, (\d+) training", result.output).groups())
    )


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


def planned_stages(dataset, protocol):
    """The images of each training that a protocol asks for."""
    axes = {"datasets": [dataset], "losses": ["erm"], "protocols": [protocol]}
    ((cell,),) = make_plan(Request(axes=axes, seeds=1)).rows.values()
    return [stage.images for stage in cell.row.stages]
