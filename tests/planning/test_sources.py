"""Which edits change a plugin's hash."""

import shutil
import sys
from pathlib import Path

import pytest

from benchmark import InputError
from benchmark.planning.catalog import Catalog
from runs import PENALTY, edit

FILES = {
    "mine/plugin.py": f"    import helper\n    from tools.deep import SCALE\n{PENALTY}",
    "mine/helper.py": "def later():\n    from lazy import VALUE\n    return 1\n",
    "mine/lazy.py": "VALUE = 1\n",
    "mine/tools/deep.py": "from .deeper import SCALE\n",
    "mine/tools/deeper.py": "SCALE = 1\n",
    "mine/unrelated.py": "VALUE = 1\n",
}


def code(*files, loss="penalty"):
    catalog = Catalog(map(Path, files))
    return catalog.code_digest(catalog.find("losses", loss))


@pytest.mark.parametrize(
    ("file", "old", "new", "counts"),
    [
        ("plugin.py", "0.01", "0.02", True),
        ("helper.py", "return 1", "return 2", True),
        ("lazy.py", "1", "2", True),
        ("tools/deeper.py", "1", "2", True),
        ("unrelated.py", "1", "2", False),
        ("plugin.py", "0.01 *", "(  # Small.\n 1e-2)*", False),
        ("plugin.py", "(Regularizer):", '(Regularizer):\n    """Now with help."""\n\n', False),
        ("helper.py", "def later():", '"""Helps."""\n\ndef later( ) :', False),
    ],
)
def test_code_counts_but_comments_docstrings_and_layout_do_not(write, file, old, new, counts):
    for name, text in FILES.items():
        write(name, text)
    before = code("mine/plugin.py")
    edit(Path("mine", file), old, new)
    assert (code("mine/plugin.py") != before) == counts


def test_moving_or_renaming_a_plugin_does_not_count(write):
    for name, text in FILES.items():
        write(name, text)
    shutil.copytree("mine", "moved")
    Path("moved/plugin.py").rename("moved/my-loss.py")
    assert code("mine/plugin.py") == code("moved/my-loss.py")


def test_shared_maths_counts_for_the_plugins_that_use_it():
    def modules(loss):
        catalog = Catalog()
        catalog.code_digest(catalog.find("losses", loss))
        return {name for name in catalog.sources.read if name.startswith("benchmark.api.maths.")}

    assert modules("erm") == set()
    assert modules("cpcc") == {"benchmark.api.maths.geometry", "benchmark.api.maths.tree"}
    assert modules("contract") == {"benchmark.api.maths.contract"}


def test_two_helpers_of_one_name_are_refused_and_not_mixed_up(write):
    for folder in "ab":
        write(f"{folder}/plugin.py", f"    import helper\n{PENALTY}")
        write(f"{folder}/helper.py", f"NAME = {folder!r}")
    catalog = Catalog([Path("a/plugin.py"), Path("b/plugin.py")])
    assert len(catalog.matches("losses", "penalty")) == 1
    with pytest.raises(InputError, match="two helpers are named helper"):
        catalog.offered_by(Path("b/plugin.py"))


@pytest.fixture
def package(write, monkeypatch, tmp_path):
    """An installed package of two losses, whose hook is in its __init__."""
    write("site/lab-1.2.dist-info/METADATA", "Metadata-Version: 2.1\nName: lab\nVersion: 1.2\n")
    write("site/lab-1.2.dist-info/entry_points.txt", "[benchmark]\nlab = lab\nbad = lab.absent\n")
    write("site/lab/one.py", f"    from . import common\n{PENALTY}")
    write("site/lab/two.py", PENALTY)
    write("site/lab/common.py", "VALUE = 1")
    hook = """
        from benchmark import hookimpl
        from lab import one, two

        @hookimpl
        def bench_losses():
            return {"one": one.Penalty, "cpcc": two.Penalty}
    """
    write("site/lab/__init__.py", hook)
    monkeypatch.syspath_prepend(tmp_path / "site")
    yield tmp_path / "site" / "lab"
    for name in [name for name in sys.modules if name.partition(".")[0] == "lab"]:
        del sys.modules[name]


def test_in_a_package_a_helper_counts_only_for_the_loss_that_imports_it(package):
    one, two = code(loss="one"), code(loss="lab.cpcc")
    edit(package / "common.py", "1", "2")
    assert code(loss="one") != one
    assert code(loss="lab.cpcc") == two


def test_an_installed_plugin_runs_and_a_contested_name_needs_its_package(package, bench):
    listing = bench("list losses")
    assert "lab 1.2" in listing.stdout
    assert "lab.absent failed to load" in listing.stderr
    error = bench("run -l cpcc", status=2).stderr
    assert "lab.cpcc" in error
    assert "latentbench.cpcc" in error
    table = bench("run -l lab.cpcc -l latentbench.cpcc -p standard --seeds 1 --set epochs=1").stdout
    assert " lab.cpcc " in table
    assert " latentbench.cpcc " in table


@pytest.mark.parametrize(
    ("statement", "package"),
    [
        ("from mylab.losses.helper import VALUE", True),
        ("from .helper import VALUE", True),
        ("from helper import VALUE", True),
        ("from mylab.losses.helper import VALUE", False),
    ],
)
def test_a_file_inside_a_labs_package_tracks_its_helpers(write, monkeypatch, statement, package):
    plugin = write("mylab/losses/mine.py", f"    {statement}\n{PENALTY}")
    helper = write("mylab/losses/helper.py", "VALUE = 1")
    if package:
        write("mylab/__init__.py", "")
        write("mylab/losses/__init__.py", "")
    else:
        monkeypatch.syspath_prepend(Path.cwd())
    before = code(plugin)
    edit(helper, "1", "2")
    assert code(plugin) != before
