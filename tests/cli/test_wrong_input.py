from pathlib import Path

import pytest

from runs import PENALTY

SUITE = """
[suites.mine]
datasets = ["digits"]
backbones = ["lenet"]
losses = [{ spec = "erm", label = "base" }]
protocols = ["standard"]
recipe = { epochs = 1 }
"""


def refusal(bench, line):
    result = bench(line, status=2)
    assert "Traceback" not in result.stderr
    assert not result.stdout
    assert not Path("results").exists()
    return result.stderr


@pytest.mark.parametrize(
    ("line", "wrong", "nearest"),
    [
        ("run quik", "quik", "quick"),
        ("run -d digts", "digts", "digits"),
        ("run -b resnet-81", "resnet-81", "resnet18"),
        ("run -l erm -l hxe+cpc", "cpc", "cpcc"),
        ("run -p zeroshoot", "zeroshoot", "zero_shot"),
        ("run -l 'cpcc(wieght=1)'", "wieght", "weight"),
        ("run -l 'cpcc(metric=poincar)'", "poincar", "poincare"),
        ("run -l 'cpcc(levels=(mid, corse))'", "corse", "coarse"),
        ("run -d 'digits(perclass=3)'", "perclass", "per_class"),
        ("run --set epoch=3", "epoch", "epochs"),
        ("run --set optimizer=adam", "adam", "adamw"),
        ("run --device cuad", "cuad", "cuda"),
        ("show quadruplett", "quadruplett", "quadruplet"),
        ("list loss", "loss", "losses"),
        ("report --format cvs", "cvs", "csv"),
    ],
)
def test_a_misspelling_is_named_with_the_nearest_valid_word(bench, line, wrong, nearest):
    error = refusal(bench, line)
    assert f"{wrong!r}. Did you mean {nearest!r}?" in error
    assert len(error.splitlines()) == 1


@pytest.mark.parametrize(
    ("right", "wrong"),
    [("suites", "suite"), ("backbones", "backbone"), ("label", "lable"), ("epochs", "epocs")],
)
def test_a_misspelled_registry_key_is_named_too(bench, write, right, wrong):
    write("registry.toml", SUITE.replace(right, wrong))
    error = refusal(bench, "run mine")
    assert "registry.toml" in error
    assert f"{wrong!r}. Did you mean {right!r}?" in error


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run --seed 3", "--seeds"),
        ("run -l erm+hxe", "one objective, but erm and hxe"),
        ("run -l cpcc+cpcc", "same term twice"),
        ("run -b lenet+resnet18", "only losses add up"),
        ("run -l 'cpcc(weight=heavy)'", "weight can't be 'heavy'"),
        ("run -l 'cpcc(weight=nan)'", "finite"),
        ("run -l 'quadruplet(m1=0.1)'", "m1 (0.1) must be larger than m2"),
        ("run -d 'mnist(root=\"nowhere\")'", "no file or folder nowhere"),
        ("run -d 'mnist(root=\".\")'", "holds neither train-images-idx3-ubyte"),
        ("run --set epochs=0", "epochs can't be 0"),
        ("run --set epochs", "KEY=VALUE"),
        ("run --name ../up", "can't name a suite"),
        ("run --name records", "can't name a suite"),
        ("run --seeds 99999999999", "the limit is 1,000,000"),
        ("run --device cuda:99", "no device 'cuda:99'"),
        ("run --plugin absent.py", "no plugin file"),
        ("run --registry absent.toml", "absent.toml: No such file"),
        ("report", "holds no run"),
    ],
)
def test_other_wrong_input_names_its_cause(bench, line, message):
    assert message in refusal(bench, line)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("bench_losses", "bench_loses", "Did you mean 'bench_losses'"),
        ("@hookimpl", "", "must be marked @hookimpl"),
        ("@hookimpl\n    def bench_losses", "def helper", "offers no plugin"),
        ("(Regularizer):", ":", "must be a subclass of Objective or Regularizer"),
        ("def forward", "def foward", "must define forward"),
        ("batch):", "batch)", "SyntaxError"),
        ("from benchmark", "import absent; from benchmark", "penalty.py, line 2"),
        ("def forward", "def __init__(self, task, weight=1): ...\n        def forward", "weight="),
        ("def forward", "def __init__(self, scale=1): ...\n        def forward", "`task` first"),
        ("def forward", "def __init__(self, task): 1 / 0\n        def forward", "ZeroDivision"),
    ],
)
def test_a_broken_plugin_file_is_refused(bench, write, old, new, message):
    write("penalty.py", PENALTY.replace(old, new))
    assert message in refusal(bench, "run --plugin penalty.py -l penalty")
