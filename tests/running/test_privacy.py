"""People share their results folders and keep them in git, all but the cache."""

import json
import shlex
import sys
from pathlib import Path

from pictures import fill
from runs import PENALTY


def test_nothing_outside_the_cache_says_where_the_run_was(bench, write, tmp_path, monkeypatch):
    home = tmp_path / "o'neil smith"
    plugin = write(home / "penalty.py", PENALTY)
    fill(home / "photos", {"cat": 5, "dog": 5})
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.chdir(write("work/registry.toml", "").parent)
    arguments = [
        *("run", "-l", "penalty", "-p", "standard", "--seeds", "1", "--set", "epochs=1"),
        *("--set", "image_size=8", "--registry", "registry.toml"),
        *("-d", f'folder(root="{home}/photos")', "-d", 'folder(root="~/photos", per_class=2)'),
        *("-d", f'folder(root="../{home.name}/photos", per_class=3)'),
        *(f"--plugin={plugin}", "--data-dir", str(home), "--results", str(Path.cwd() / "out")),
    ]
    monkeypatch.setattr(sys, "argv", ["bench", *arguments])
    bench(shlex.join(arguments))

    kept = [path for path in Path("out").glob("*/*") if path.parts[1] != "cache"]
    assert {path.parts[1] for path in kept} == {"adhoc", "figures", "models", "records"}
    for word in (b"smith", tmp_path.name.encode()):
        assert [path for path in kept if word in path.read_bytes()] == []
    command = json.loads(Path("out/adhoc/manifest.json").read_bytes())["command"]
    assert shlex.split(command) == [
        *("bench", *arguments[:13]),
        *("-d", 'folder(root="…")', "-d", 'folder(root="…", per_class=2)'),
        *("-d", 'folder(root="…", per_class=3)'),
        *("--plugin=…", "--data-dir", "…", "--results", "out"),
    ]
