from pathlib import Path

import pytest

from runs import PENALTY, metrics, records, to_do

SMALL = """
    default = "small"
    [suites.small]
    datasets = "digits"
    backbones = "lenet"
    losses = ["erm", "cpcc"]
    protocols = "standard"
    seeds = 1
    recipe = { epochs = 4 }
"""


def test_new_plugins_pass_their_checks_and_join_the_suite(bench, write):
    write("registry.toml", SMALL)
    assert to_do(bench("run")) == (2, 2)
    bench("new loss mine")
    assert "loss mine (mine.py): ok" in bench("check").stdout
    assert to_do(bench("run --plugin mine.py")) == (1, 1)
    assert [name[2] for name in records()] == ["erm", "cpcc", "mine"]
    assert len(records(suite="small")) == 2

    for kind in ("dataset", "backbone", "protocol"):
        bench(f"new {kind} my-{kind}")
    files = " ".join(f"--plugin {path}" for path in Path().glob("*.py"))
    assert bench(f"check {files}").stdout.count(": ok") == 4
    bench(f"run {files} -l mine")
    assert len(records()) == 8
    assert all(next(iter(metrics(record).values())) > 0.5 for record in records().values())


def test_init_writes_a_registry_that_runs(bench):
    bench("init")
    assert to_do(bench("run --dry-run")) == (24, 24)


@pytest.mark.parametrize(
    ("line", "path"),
    [("init", "registry.toml"), ("new loss a", "a.py"), ("new loss a --package", "a/notes")],
)
def test_nothing_is_overwritten(bench, write, line, path):
    kept = write(path, "my work")
    assert "exists already" in bench(line, status=2).stderr
    assert [file.read_text() for file in Path().rglob("*") if file.is_file()] == [kept.read_text()]


@pytest.mark.parametrize("name", ["../up", "3d", "two words", "none"])
def test_a_name_that_no_spec_could_spell_is_refused(bench, name):
    assert "can't name a plugin" in bench(f"new loss '{name}'", status=2).stderr


@pytest.mark.parametrize("name", ["ERM", "random"])
def test_a_name_that_is_taken_is_refused(bench, name):
    assert "Pick another name" in bench(f"new loss {name}", status=2).stderr


@pytest.mark.parametrize("fault", ["import absent", "raise SystemExit(3)", "def f(:"])
def test_a_plugin_that_fails_to_import_takes_down_only_what_needs_it(bench, write, fault):
    write("broken.py", f"\n{fault}")
    write("penalty.py", PENALTY)
    line = "run --dry-run --plugin broken.py --plugin penalty.py"
    working = bench(f"{line} -l penalty")
    assert to_do(working) == (12, 12)
    assert "broken.py failed to load" in working.stderr
    assert "line 2" in working.stderr
    for needing in (f"{line} -l broken", line):
        error = bench(needing, status=2).stderr.partition("\nError: ")[2]
        assert "broken.py failed to load" in error
