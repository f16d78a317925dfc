"""Finds the code that a plugin depends on, and hashes it."""

import ast
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib.util import find_spec, resolve_name
from pathlib import Path

import benchmark
from benchmark.errors import InputError
from benchmark.planning.snapshot import Source
from benchmark.store.keys import digest

MATHS = "benchmark.api.maths"
LOCAL_PREFIX = "_bench_plugin_"
NEVER_HELPERS = ("torch", "torchvision", "numpy")  # Not even when built from a checkout.

Folders = tuple[Path, ...]


class Sources:
    """Reads each module once, so that what is hashed is what the workers get."""

    def __init__(self) -> None:
        self.read: dict[str, Source] = {}
        self.local: dict[str, Source] = {}
        """Those of `read` that only a `--plugin` file's folder makes importable."""
        self._package_folders: dict[str, Path] = {}
        self._file_folders: dict[str, Folders] = {}

    def add_package(self, module: str) -> None:
        """Count the top-level package of an imported module as plugin code."""
        top = module.partition(".")[0]
        file = Path(sys.modules[module].__file__ or "")
        depth = module.count(".") + (file.name == "__init__.py")
        self._package_folders[top] = file.parents[depth]

    def add_file(self, path: Path) -> str:
        """Read a plugin file and its helpers. Returns the module name to import it by."""
        root = next(folder for folder in path.parents if not _is_package(folder))
        folders = (path.parent, root)
        name = ".".join(path.relative_to(root).with_suffix("").parts)
        in_package = root != path.parent and self._find(name, folders)
        if not in_package or self.read[name].path != path:
            name = f"{LOCAL_PREFIX}{digest(str(path))}"
            self.read[name] = Source(path, path.read_bytes())
        self._file_folders[name] = folders
        for module in self._reach([name], folders):
            if self.is_users(module):
                self.local[module] = self.read[module]
        return name

    def code_digest(self, plugin: type, provider: str) -> str:
        """A hash of the class's module, the helpers that it imports, and its hook's module."""
        folders = self._file_folders.get(provider, ())
        home = plugin.__module__
        made_there = getattr(sys.modules.get(home), plugin.__qualname__, None) is plugin
        found = made_there and self._find(home, folders)
        # A hook's module may import a package's every plugin, so its imports count only if
        # the class is put together there.
        modules = self._reach([home] if found else [home, provider], folders)
        if not self._find(provider, folders):
            raise InputError(f"can't read the source of {provider}, so results can't be keyed")
        return digest([plugin.__qualname__, self.essences({*modules, provider})])

    def helpers(self, modules: Iterable[str]) -> set[str]:
        """Those of `modules` that are plugin code, and all of it that they import."""
        names = set(modules) - {"__main__"}
        if "benchmark" in names:  # It puts all of the shared maths within reach.
            names.update(benchmark.MODULE_OF.values())
        return self._reach(sorted(names), ())

    def is_users(self, module: str) -> bool:
        return module.partition(".")[0] not in ("benchmark", *self._package_folders)

    def essences(self, modules: set[str]) -> list[tuple[str, str]]:
        return sorted(
            ("" if name.startswith(LOCAL_PREFIX) else name, _essence(self.read[name]))
            for name in modules
        )

    def _reach(self, start: list[str], folders: Folders) -> set[str]:
        """The modules of plugin code that `start` imports, however indirectly."""
        followed: set[str] = set()
        parents: set[str] = set()
        waiting = list(start)
        while waiting:
            name = waiting.pop()
            if name in followed or not self._find(name, folders):
                continue
            followed.add(name)
            above = [parent for parent in _parents(name) if self._find(parent, folders, bare=True)]
            # An installed package's __init__ runs, but what it imports is no helper of this one.
            installed = name.partition(".")[0] in self._package_folders
            parents.update(above)
            waiting += [] if installed else above
            for module, attribute in _imports(name, self.read[name]):
                inner = f"{module}.{attribute}"
                waiting.append(inner if attribute and self._find(inner, folders) else module)
        return followed | parents

    def _find(self, name: str, folders: Folders, bare: bool = False) -> bool:
        """Read `name` if it is plugin code. `bare` accepts a folder with no __init__.py."""
        if name.startswith(LOCAL_PREFIX):
            return name in self.read
        base = self._base_folder(name, folders)
        if base is None:
            return False
        stem = base.joinpath(*name.split("."))
        files = [file for file in (stem / "__init__.py", stem.with_suffix(".py")) if file.is_file()]
        if not files and not (bare and stem.is_dir()):
            return False
        path = files[0] if files else stem / "__init__.py"
        known = self.read.get(name) or Source(path, path.read_bytes() if files else b"")
        if known.path != path:
            raise InputError(f"two helpers are named {name}; rename {known.path} or {path}")
        self.read[name] = known
        return True

    def _base_folder(self, name: str, folders: Folders) -> Path | None:
        top = name.partition(".")[0]
        if top == "benchmark":
            return Path(benchmark.__file__).parents[1] if name.startswith(MATHS) else None
        if top in self._package_folders:
            return self._package_folders[top]
        if top in sys.stdlib_module_names or top in NEVER_HELPERS:
            return None
        elsewhere = _where_python_finds(top)
        for folder in folders:
            there = (folder / f"{top}.py").is_file() or _is_package(folder / top)
            if there and (top not in sys.modules or top in self.read or folder == elsewhere):
                return folder
        if elsewhere is None:
            return next((folder for folder in folders if (folder / top).is_dir()), None)
        return None if _holds_installed_libraries(elsewhere) else elsewhere


def _is_package(folder: Path) -> bool:
    return folder.name.isidentifier() and (folder / "__init__.py").is_file()


def _where_python_finds(top: str) -> Path | None:
    try:
        spec = find_spec(top)
    except (ImportError, ValueError):
        return None
    places = [*(spec.submodule_search_locations or ()), spec.origin] if spec else []
    return Path(places[0]).parent.resolve() if places and places[0] else None


@cache
def _holds_installed_libraries(folder: Path) -> bool:
    """Unlike a folder on PYTHONPATH or an editable install, which people change as they work."""
    return folder.name in ("site-packages", "dist-packages") or any(folder.glob("*.dist-info"))


def _parents(name: str) -> list[str]:
    parts = name.split(".")
    return [".".join(parts[:length]) for length in range(1, len(parts))]


def _imports(name: str, source: Source) -> Iterator[tuple[str, str | None]]:
    """Each module that `source` imports anywhere, with the name that it takes from it."""
    package = name if source.is_package else name.rpartition(".")[0]
    for node in ast.walk(ast.parse(source.text, source.path)):
        if isinstance(node, ast.Import):
            for alias in node.names:  # `import a.b` puts all of `a` within reach.
                yield from ((module, None) for module in (*_parents(alias.name), alias.name))
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):  # A relative import that leads nowhere fails when run.
                module = resolve_name("." * node.level + (node.module or ""), package)
                yield from ((module, alias.name) for alias in node.names)
        # Shared maths comes through `benchmark`, as an imported name, an attribute or with `*`.
        for field in ("name", "attr", "id"):
            home = benchmark.MODULE_OF.get(getattr(node, field, None) or "", "")
            if home.startswith(MATHS):
                yield home, None


@cache
def _essence(source: Source) -> str:
    """The code without its comments, docstrings and layout."""
    tree = ast.parse(source.text, source.path)
    for node in ast.walk(tree):
        body = getattr(node, "body", None)
        if isinstance(body, list):
            body[:] = [statement for statement in body if not _does_nothing(statement)]
    return ast.unparse(tree)


def _does_nothing(statement: ast.stmt) -> bool:
    literal = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return literal or isinstance(statement, ast.Pass)
