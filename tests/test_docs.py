"""The examples in docs/ run as they are written."""

import re
from pathlib import Path

import pytest

import benchmark
from benchmark.planning.registry import load_registry
from benchmark.slurm.resources import Resources
from pictures import fill
from runs import metrics, records, to_do

DOCS = Path(__file__).parents[1] / "docs"


def example(page, containing):
    blocks = re.findall(r"```\w+\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)
    return next(block for block in blocks if containing in block)


def test_the_center_loss_runs_on_every_protocol(bench, write):
    write("center.py", example("plugins.md", "class Center"))
    bench("run --plugin center.py -l erm -l center --seeds 1 --set epochs=2")
    cells = records()
    for protocol in ("standard", "merged", "zero_shot", "subpopulation"):
        erm, center = (cells["digits", "lenet", loss, protocol, 0] for loss in ("erm", "center"))
        assert center["status"] == "done"
        assert center["trainings"][-1]["weights"] != erm["trainings"][-1]["weights"]


def test_the_tutorials_commands(bench, write):
    short = example("running.md", "[suites.").partition("[suites.")[0]
    axes = 'datasets = "digits"\nbackbones = "lenet"\nlosses = "erm"\nprotocols = "standard"'
    write("registry.toml", f"{short}[suites.ablation]\n{axes}\nseeds = 1\nrecipe.epochs = 1")
    write("center.py", example("plugins.md", "class Center"))
    lines = example("plugins.md", "bench new loss mine") + example("plugins.md", "hxe+center")
    for line in lines.splitlines():
        result = bench(line.removeprefix("bench ").partition("#")[0])
    assert to_do(result) == (3, 3)


def test_the_reference_has_every_public_name():
    reference = (DOCS / "reference/api.md").read_text(encoding="utf-8")
    names = [*benchmark.__all__, *benchmark.testing.__all__]
    assert [name for name in names if not re.search(rf"`[@\w.]*\b{name}\b", reference)] == []


def test_every_link_leads_somewhere():
    broken = []
    for page in [DOCS.parent / "README.md", *DOCS.rglob("*.md")]:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert broken == []


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_protocol(bench, write):
    write("half.py", example("reference/api.md", "class HalfData"))
    bench("run --plugin half.py -l erm -p half_data --seeds 1")
    (record,) = records().values()
    assert metrics(record)["half_error"] < 0.1


@pytest.mark.parametrize("containing", ["kingdom,", "dog beagle"])
def test_the_tree_files(bench, write, containing):
    fill("photos", dict.fromkeys(["pug", "beagle", "lynx", "fern"], 2))
    write("tree.csv", example("data.md", containing))
    tree = bench("""data preview 'folder(root="photos", hierarchy="tree.csv")'""").stdout
    assert "  dog\n    beagle (1 + 1)\n    pug (1 + 1)\n" in tree
    assert "plant\n  fern" in tree


def test_the_slurm_table_shows_the_defaults(write):
    shown = load_registry(write("registry.toml", example("clusters.md", "[slurm]"))).slurm
    numbers = {name: value for name, value in Resources() if isinstance(value, int | float)}
    assert {name: shown[name] for name in numbers} == numbers


def test_the_table_for_a_paper(bench):
    run, report = example("leaderboards.md", "--side-by-side").replace("\\\n", "").splitlines()
    bench(f"{run.removeprefix('bench ')} --seeds 2 --set epochs=1")
    latex = bench(report.removeprefix("bench ")).stdout
    assert "& By size: fine\\_acc & By size: cpcc" in latex
    assert re.findall(r"^lenet & (\S+)", latex, re.MULTILINE) == ["Cross-entropy", "cpcc"]


def test_the_registry(bench, write):
    write("registry.toml", example("running.md", "[suites."))
    assert to_do(bench("run --dry-run")) == (80, 80)


@pytest.mark.parametrize(
    ("page", "containing", "printed"),
    [
        ("reference/api.md", "make_loss(", "tensor("),
        ("plugins.md", "class Small", "(head): Linear"),
    ],
)
def test_the_python_examples(write, capsys, page, containing, printed):
    exec(example(page, containing), {"__name__": "__main__"})
    assert printed in capsys.readouterr().out
