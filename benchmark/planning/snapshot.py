"""Imports plugin code from the text that was hashed, whatever is on disk by then."""

import linecache
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import decode_source, spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType

from benchmark.training.seeding import RandomStream


@dataclass(frozen=True)
class Source:
    path: Path
    text: bytes

    @property
    def is_package(self) -> bool:
        return self.path.name == "__init__.py"


class Snapshot(MetaPathFinder, Loader):
    """Serves `sources`, by module name, ahead of Python's own importers."""

    def __init__(self, sources: Mapping[str, Source]) -> None:
        self.sources = sources
        self.served: set[str] = set()

    def install(self) -> None:
        """Replace any earlier snapshot, and forget the modules that it served."""
        for earlier in [finder for finder in sys.meta_path if isinstance(finder, Snapshot)]:
            sys.meta_path.remove(earlier)
            for name in earlier.served:
                sys.modules.pop(name, None)
        sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        source = self.sources.get(name)
        if source is None:
            return None
        folders = [str(source.path.parent)] if source.is_package else None
        return spec_from_file_location(
            name, source.path, loader=self, submodule_search_locations=folders
        )

    def exec_module(self, module: ModuleType) -> None:
        self.served.add(module.__name__)
        with RandomStream("import"):  # A random constant must be the same in every process.
            exec(_compiled(self.sources[module.__name__]), vars(module))


@cache
def _compiled(source: Source) -> CodeType:
    file, text = str(source.path), decode_source(source.text)
    linecache.cache[file] = (len(text), None, text.splitlines(keepends=True), file)
    return compile(text, file, "exec", dont_inherit=True)
