"""Imports plugin code from the text that was hashed, whatever is on disk by then."""

import linecache
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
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

    @contextmanager
    def alone(self) -> Iterator[None]:
        """Inside `with`, its modules are imported afresh. After it, all is as it was."""
        finders = sys.meta_path[:]
        aside = {name: sys.modules.pop(name) for name in self.sources if name in sys.modules}
        sys.meta_path[:] = [self, *(other for other in finders if not isinstance(other, Snapshot))]
        try:
            yield
        finally:
            for name in self.served:
                sys.modules.pop(name, None)
            sys.modules.update(aside)
            others = [finder for finder in sys.meta_path if not isinstance(finder, Snapshot)]
            sys.meta_path[:] = [*(f for f in finders if isinstance(f, Snapshot)), *others]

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
