"""Commands to store. Results get shared, so nothing above the working folder is named."""

import os
import re
import shlex
from pathlib import Path

from benchmark.errors import InputError
from benchmark.planning.catalog import Catalog
from benchmark.planning.cells import Row
from benchmark.planning.registry import load_registry
from benchmark.planning.specs import format_value


def inherited_keys() -> list[str]:
    """Such a command starts from the working folder's default suite, whose recipe it must undo."""
    try:
        return list(load_registry(None).suite(None).recipe)
    except InputError:
        return []


def command_of(row: Row, seeds: int, inherited: list[str], catalog: Catalog) -> str:
    """The command that runs one row again."""
    words = ["bench", "run"]
    local = (part.plugin.provider for part in row.components if part.plugin.version is None)
    for module in dict.fromkeys(filter(None, local)):
        words += ["--plugin", _place(catalog.sources.read[module].path)]
    axes = ([row.dataset], [row.backbone], row.loss, [row.protocol])
    for flag, parts in zip("dblp", axes, strict=True):
        words += [f"-{flag}", "+".join(part.written(_place) for part in parts)]
    for key in dict.fromkeys([*row.overrides, *inherited]):
        words += ["--set", f"{key}={format_value(getattr(row.recipe, key))}"]
    return shlex.join([*words, "--seeds", str(seeds), *["--validation"] * row.data.is_validation])


def typed_command(arguments: list[str]) -> str:
    return shlex.join(["bench", *map(_with_places, arguments)])


def _with_places(text: str) -> str:
    """A path is a whole argument, follows `--option=`, or is quoted in a spec."""
    value = re.sub(r"^--[\w-]+=", "", text)
    option, path = text.removesuffix(value), Path(value)
    if str(path).startswith(("~", "..")):
        return f"{option}…"
    if path.anchor:
        return option + _place(path)
    return re.sub(r"""(["'])(.*?)\1""", lambda it: it[1] + _with_places(it[2]) + it[1], text)


def _place(path: Path) -> str:
    """A folder elsewhere loses its own name too, since that is often the user's."""
    here = Path.cwd()
    if path.is_relative_to(here) and ".." not in path.parts:
        return path.relative_to(here).as_posix()
    # Path.is_file raises on a folder that can't be read, before the run can explain that.
    return f"…/{path.name}" if os.path.isfile(path) else "…"  # noqa: PTH113
