"""People share their records and leaderboards, and keep them in git."""

import json
import shlex
import sys
from pathlib import Path

from pictures import fill
from runs import PENALTY


def test_a_run_leaves_no_trace_of_where_it_was(bench, write, tmp_path, monkeypatch):
    home = tmp_path / "alice smith"
    plugin = write(tmp_path / "o'smith" / "penalty.py", PENALTY)
    fill(home, {"cat": 5, "dog": 5})
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.chdir(write("work/registry.toml", "").parent)
    plain = ["run", "-l", "penalty", "--seeds", "1", "--set", "epochs=1", "--set", "image_size=8"]
    typed_and_stored = [
        ("--registry=registry.toml", "--registry=registry.toml"),
        (f"--results={Path.cwd() / 'out'}", "--results=out"),
        (f"--plugin={plugin}", "--plugin=…/penalty.py"),
        ("--data-dir", "--data-dir"),
        (str(home), "…"),
        (f'-dfolder(root="{home}")', '-dfolder(root="…")'),
        ('-dfolder(root="~", per_class=2)', '-dfolder(root="…", per_class=2)'),
        ('-dfolder(root="../alice smith", per_class=3)', '-dfolder(root="…", per_class=3)'),
        ('-dfolder(root="./../alice smith", per_class=1)', '-dfolder(root="…", per_class=1)'),
        (f"""-pood(outliers='folder(root="{home}")')""", """-pood(outliers='folder(root="…")')"""),
    ]
    typed, stored = zip(*typed_and_stored, strict=True)
    monkeypatch.setattr(sys, "argv", ["bench", *plain, *typed])
    bench(shlex.join([*plain, *typed]))

    kept = [path for path in Path("out").glob("*/*") if path.parts[1] != "cache"]
    assert {path.parts[1] for path in kept} == {"adhoc", "figures", "models", "records"}
    for word in (b"smith", tmp_path.name.encode()):
        assert [path for path in kept if word in path.read_bytes()] == []
    command = json.loads(Path("out/adhoc/manifest.json").read_bytes())["command"]
    assert shlex.split(command) == ["bench", *plain, *stored]
