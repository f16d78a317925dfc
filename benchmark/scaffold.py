"""Writes the files that `bench new` and `bench init` start a user with."""

import re
import sys
from collections.abc import Mapping
from importlib import resources
from importlib.metadata import entry_points
from pathlib import Path

from benchmark.errors import InputError, writing_to
from benchmark.planning.specs import plain_name


def new_file(kind: str, name: str, folder: Path) -> Path:
    path = folder / f"{_module(name)}.py"
    if path.stem in {*sys.stdlib_module_names, "benchmark", "numpy", "torch"}:
        raise InputError(f"{path} would hide the module {path.stem} from Python. Pick another name")
    _write(path, {path: _filled(f"{kind}.py", name)})
    return path


def new_package(kind: str, name: str, folder: Path) -> Path:
    top = folder / name
    files = {
        top / "pyproject.toml": _filled("package.toml", name),
        top / f"latentbench_{_module(name)}" / "__init__.py": _filled(f"{kind}.py", name),
        top / "tests" / f"test_{_module(name)}.py": _filled("package_test.py", name),
    }
    _write(top, files)
    return top


def new_registry(folder: Path) -> Path:
    path = folder / "registry.toml"
    _write(path, {path: _template("suites.toml")})
    return path


def _module(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([_-][A-Za-z0-9]+)*", name) or name.lower() == "none":
        raise InputError(
            f"{name!r} can't name a plugin. Start with a letter, and use letters, digits, _ and -"
        )
    if any(plain_name(entry.name) == plain_name(name) for entry in entry_points(group="benchmark")):
        raise InputError(f"an installed plugin is named {name}. Pick another name")
    return name.replace("-", "_")


def _filled(template: str, name: str) -> str:
    """Templates are working files, for a plugin named `mine`."""
    module = _module(name)
    camel = "".join(word[0].upper() + word[1:] for word in module.split("_"))
    words = {"Mine": camel, "_mine": f"_{module}", "mine": name}
    return re.sub(r"\bMine|_mine\b|\bmine\b", lambda word: words[word[0]], _template(template))


def _template(name: str) -> str:
    return resources.files("benchmark").joinpath("templates", name).read_text("utf-8")


def _write(top: Path, files: Mapping[Path, str]) -> None:
    if top.exists() or top.is_symlink():
        raise InputError(f"{top} exists already, so nothing was written")
    with writing_to(top):
        for path, text in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
