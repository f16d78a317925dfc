"""latentbench from a notebook or a script."""

import re
import subprocess
import sys
import types

import pytest
import torch

import benchmark
from benchmark import Files, InputError
from benchmark.planning.plan import make_plan
from benchmark.planning.request import Request
from runs import stored_trainings
from toys import Patterns, Viewing

CELL = """
import dataclasses, functools, pathlib, re
import numpy as np
import torch
from benchmark import Regularizer, unit_rows

SCALE, TABLE, NAMES = 0.01, torch.zeros(9999), {"a", "b"}

@dataclasses.dataclass
class Settings:
    power: int = 2

@functools.cache
def one():
    return 1

def scaled_by(factor):
    return lambda value: value * factor

def size(features, dim=1, *, keep=False):
    return features.clamp(min=-9).pow(Settings().power).sum(dim, keep) * one()

class Times:
    def __init__(self, factor, function):
        functools.update_wrapper(self, function)
        self.factor = factor

    def __call__(self, *arguments):
        return self.factor * self.__wrapped__(*arguments)

size, FILE = Times(1, size), pathlib.Path("file.txt")
FILE.write_text("one.txt")

class Base(Regularizer):
    shift = np.zeros(3)

    @property
    def offset(self):
        return 0

    @staticmethod
    def reduce(values):
        return values.mean()

class MyLoss(Base):
    '''Its help.'''
    finish = staticmethod(scaled_by(3))

    def __init__(self, task, gain: float = 1.5):
        super().__init__()
        self.file = FILE
        self.gain = gain + len([name for name in NAMES if re.match("c", name)])

    def forward(self, batch):
        # A comment.
        value = self.reduce(size(unit_rows(batch.features) + batch.features)) + self.offset
        return self.finish(SCALE * self.gain * value + TABLE[5000].item() + self.shift[1])
"""


@pytest.fixture
def notebook(monkeypatch, write):
    """Runs a cell in a fresh `__main__`, as a restarted kernel would."""

    def run(text):
        main = types.ModuleType("__main__")
        monkeypatch.setitem(sys.modules, "__main__", main)
        exec(compile(text, f"<cell {len(text)}>", "exec"), vars(main))
        return main

    return run


def key_of(loss):
    axes = {"datasets": [Patterns], "losses": [loss], "protocols": ["standard"]}
    ((cell,),) = make_plan(Request(axes=axes, seeds=1)).rows.values()
    return cell.trainings[0].key


def scores_of(*losses, **options):
    return benchmark.run(datasets=Patterns, losses=losses, protocols="standard", seeds=1, **options)


def test_every_edit_of_a_notebooks_class_gives_it_a_new_key(notebook):
    edits = [
        *(("0.01", "0.02"), ("int = 2", "int = 4"), ("return 1", "return 2"), ("by(3)", "by(4)")),
        *(("dim=1", "dim=0"), ("keep=False", "keep=True"), ("return 0", "return 5")),
        *(("values.mean", "values.sum"), ("1.5", "2.5"), ('"b"', '"c"'), ("np.zeros", "np.ones")),
        ("class Base", "TABLE[5000] = 1\nclass Base"),
        ("clamp(min=", "clamp(max="),
        ("Times(1,", "Times(7,"),
        ("one.txt", "two.txt"),
        ("SCALE * self", "SCALE + self"),
    ]
    keys = {key_of(notebook(CELL.replace(*change)).MyLoss) for change in [("", ""), *edits]}
    assert len(keys) == 1 + len(edits)

    retyped = "\n\n" + CELL.replace("Its help", "Other help").replace("A comment.", "\n")
    assert key_of(notebook(retyped).MyLoss) == key_of(notebook(CELL).MyLoss)


def test_a_class_runs_beside_specs_is_reused_and_reruns_once_edited(notebook):
    main = notebook(CELL)
    first = scores_of("erm", main.MyLoss)
    trained = stored_trainings()
    assert list(first.loss.unique()) == ["erm", "my_loss"]
    assert scores_of("erm", "my_loss(gain=1.5)", plugins=main.MyLoss).equals(first)
    assert stored_trainings() == trained

    main.SCALE = 0
    edited = scores_of("erm", main.MyLoss).pivot(index="metric", columns="loss", values="value")
    assert len(stored_trainings()) == 3
    assert edited.my_loss.equals(edited.erm)
    assert not first.query("loss == 'my_loss'").value.isin(edited.my_loss).all()


def test_a_script_needs_no_main_guard_and_follows_its_helpers_and_patches(write):
    write("helper.py", "SCALE = 1\ndef size(features): return SCALE * features.square().mean()")
    write(
        "mine.py",
        """
        from benchmark import Regularizer

        class Mine(Regularizer):
            scale, calls = 1, []

            def forward(self, batch):
                import helper
                self.calls.append(None)
                self.log("calls", len(self.calls))
                return self.scale * helper.size(batch.features)
        """,
    )
    script = """
        import benchmark, pathlib
        from mine import Mine

        def erm_and_mine():
            scores = benchmark.run(
                datasets="digits(per_class=3)", losses=["erm", Mine], protocols="standard",
                seeds=2, recipe={"epochs": 3}, jobs=1,
            )
            print("same:", len(set(scores.query("metric == 'cpcc'").value)) == 2)

        erm_and_mine()
        print(pathlib.Path("results/adhoc/leaderboard.md").read_text())
        Mine.scale = 0
        erm_and_mine()
        Mine.scale = 1
        import helper
        helper.SCALE = 0
        erm_and_mine()
        helper.SCALE = 1
        pathlib.Path("helper.py").write_text("def size(features): return 0 * features.sum()")
        erm_and_mine()
    """
    done = subprocess.run(
        [sys.executable, write("script.py", script)], capture_output=True, text=True, check=True
    )
    assert re.findall(r"same: (\w+)", done.stdout) == ["False", "True", "True", "True"]
    assert "calls averaged 2 in" in done.stdout


@pytest.mark.parametrize(
    ("loss", "message"),
    [
        (torch.nn.MSELoss, "derives from one of"),
        (Viewing(), "not an instance of Viewing"),
        (Viewing, "Viewing is a backbone"),
    ],
)
def test_what_is_no_loss_class_is_refused(write, loss, message):
    with pytest.raises(InputError, match=message):
        scores_of(loss)


def test_a_stored_training_loads_as_a_plain_module(write):
    scores = benchmark.run(
        datasets=Patterns,
        backbones=["grouped_cnn(latent=4)", Viewing],
        losses="erm",
        protocols=["standard", "merged"],
        seeds=1,
    )
    data = Patterns().load(Files(None, None))
    for row in scores.query("metric == 'fine_acc'").itertuples():
        model = benchmark.load_model(row.key, plugins=Viewing)
        images = (data.test_images[:, None] / 255 - model.mean[0]) / model.std[0]
        assert (type(model), model.training, model.image_size) == (torch.nn.Sequential, False, 8)
        assert (model(images).argmax(1) == data.test_labels).double().mean() == row.value

    key = scores.query("metric == 'merged_acc'").key.iloc[0]
    first, last = (benchmark.load_model(key, stage=stage) for stage in (0, 1))
    assert len(last.classes) == 5
    assert first.head[1].weight.equal(last.head[1].weight)
    assert not first.encoder[0].weight.equal(last.encoder[0].weight)

    with pytest.raises(InputError, match="needs the backbone viewing"):
        benchmark.load_model(row.key)
    with pytest.raises(InputError, match="not a weights file"):
        benchmark.load_model(write("other.safetensors", "text"))
