from pathlib import Path

import pytest

from benchmark.planning.plan import make_plan
from benchmark.planning.request import Request
from runs import PENALTY, TOYS, edit

SUITE = """
    default = "mine"
    baseline = "hxe"
    plugins = ["plugins/penalty.py"]

    [suites.mine]
    datasets = "digits"
    backbones = [{ spec = "lenet", recipe = { lr = 0.2, momentum = 0.3, grad_clip = "none" } }]
    losses = ["penalty", "erm+penalty", { spec = "erm", label = "Ours", recipe = { lr = 0.4 } }]
    protocols = ["standard"]
    seeds = 2
    recipe = { epochs = 7, lr = 0.1, momentum = 0.1, warmup = 0.5 }
"""


def keys(*losses, **request):
    axes = {"datasets": ["patterns"], "losses": losses, "protocols": ["standard"]}
    plugins = [TOYS, *request.pop("plugins", [])]
    plan = make_plan(Request(axes=axes, seeds=1, plugins=plugins, **request))
    return {name.loss: cells[0].key for name, cells in plan.rows.items()}


@pytest.mark.parametrize(
    ("shortest", "spellings"),
    [
        (
            "cpcc",
            ["erm+cpcc", "CPCC(weight=1, metric='l2') + erm", "latentbench.cpcc(levels=none)"],
        ),
        ("hxe+contract+cpcc(metric=l1, weight=2)", ["cpcc(weight=2.0, metric=l1)+contract+hxe"]),
        ("hxe(levels=(coarse, fine))", ["hxe(levels=(fine, coarse), alpha='0.4')"]),
    ],
)
def test_spellings_of_one_loss_are_one_row(shortest, spellings):
    assert keys(*spellings) == keys(shortest)
    assert list(keys(shortest)) == [shortest]


def test_options_and_recipes_change_the_key_unless_they_spell_out_a_default():
    assert len(set(keys("erm", "cpcc", "cpcc(weight=[0.1, 2])", "cpcc(metric=l1)").values())) == 5
    assert keys("erm") == keys("erm", recipe={"epochs": 2, "precision": "auto"})
    assert keys("erm") != keys("erm", recipe={"precision": "float32"})


def test_a_star_is_everything_that_needs_no_argument(write):
    plugin = write("penalty.py", PENALTY)
    built_in = {"erm", "hxe", "quadruplet", "cpcc", "contract"}
    assert set(keys("*", plugins=[plugin])) >= built_in | {"penalty"}
    edit(plugin, "    def forward", "    def __init__(self, task, scale): ...\n    def forward")
    assert "penalty" not in keys("*", plugins=[plugin])


def test_a_registry_layers_its_recipes_and_sets_the_baseline(write):
    registry = write("project/registry.toml", SUITE)
    write("project/plugins/penalty.py", PENALTY)
    plan = make_plan(Request(registry=registry, recipe={"warmup": 0}))
    rows = {name.loss: cells[0].row for name, cells in plan.rows.items()}

    assert plan.name == "mine"
    assert [len(cells) for cells in plan.rows.values()] == [2, 2, 2]
    assert [term.spec for term in rows["penalty"].loss] == ["hxe", "penalty"]
    assert [term.spec for term in rows["erm+penalty"].loss] == ["erm", "penalty"]
    recipe = rows["Ours"].recipe
    assert (recipe.batch_size, recipe.epochs, recipe.momentum, recipe.lr) == (32, 7, 0.3, 0.4)
    assert (recipe.warmup, recipe.grad_clip) == (0, None)


@pytest.mark.parametrize("annotation", ["Path", "Path | None", "str | Path"])
def test_a_path_option_is_known_by_its_content(write, annotation):
    plugin = write("penalty.py", PENALTY)
    constructor = f"    def __init__(self, task, teacher: {annotation}): super().__init__()\n"
    edit(plugin, "    def forward", f"{constructor}    def forward")
    edit(plugin, "from benchmark", "from pathlib import Path\nfrom benchmark")
    for folder, content in (("a", "same"), ("b", "same"), ("c", "other")):
        write(f"{folder}/w.pt", content)
    rows = keys("penalty(teacher=['a/w.pt', 'b/w.pt', 'c/w.pt'])", plugins=[plugin])
    assert len(rows) == len(set(rows.values())) == 2
    assert all(label.startswith("penalty(teacher=w.pt) #") for label in rows)


def test_an_axis_makes_the_run_adhoc_unless_it_is_named():
    assert make_plan(Request(seeds=1)).name == "quick"
    assert make_plan(Request(axes={"losses": ["erm"]})).name == "adhoc"
    assert make_plan(Request(axes={"losses": ["erm"]}, name="trial")).name == "trial"


def test_a_dry_run_counts_and_writes_nothing(bench):
    assert "60 cells on 57 trainings" in bench("run --dry-run").stdout
    assert not list(Path().iterdir())


def test_false_is_false_for_an_untyped_option(write):
    plugin = write("penalty.py", PENALTY)
    constructor = "def __init__(self, task, flag=None): super().__init__(); assert flag is False"
    edit(plugin, "def forward", f"{constructor}\n    def forward")
    assert list(keys("penalty(flag=false)", plugins=[plugin])) == ["penalty(flag=false)"]
