"""The class tree."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from benchmark.errors import InputError, Skip, unknown

PAPER_LEVELS = ("fine", "mid", "coarse", "coarsest")

Levels = Collection[str] | None


@dataclass(frozen=True)
class Hierarchy:
    """A tree whose leaves are the classes. Build one with `from_paths`.

    Methods that take `levels` see the tree with only those levels between the root and the
    leaves; `None` means `default_levels`.
    """

    paths: tuple[tuple[str, ...], ...]
    inner_levels: tuple[str, ...]
    coarse: str
    default_levels: tuple[str, ...]

    @classmethod
    def from_paths(
        cls,
        paths: Iterable[Sequence[str]],
        *,
        levels: Sequence[str] | None = None,
        coarse: str | None = None,
        default_levels: Sequence[str] | None = None,
    ) -> Hierarchy:
        """Class i is the last name of path i; the root is implied.

        `levels` names the levels above the leaves, from the root's children down. `coarse` says
        which of them is the coarse one: by default the one so named, else the first.
        `default_levels` are those that tree losses and metrics use: by default all.
        """
        leaves = _checked_paths(paths)
        depth = max(map(len, leaves)) - 1
        if levels is None:
            levels = ["coarse" if i == 0 else f"level{i + 1}" for i in range(depth)]
        inner = tuple(levels)
        if len(inner) != depth or len({*inner, "fine"}) != depth + 1:
            raise InputError(
                f"the tree has {depth} levels above its leaves, so it needs {depth} different "
                f"names other than 'fine', not {list(inner)}"
            )
        for name in [*(default_levels or ()), *([coarse] if coarse else ())]:
            if name not in inner:
                raise unknown("level", name, inner)
        if "coarse" in inner and coarse not in (None, "coarse"):
            raise InputError(f"one level is named 'coarse', so {coarse!r} can't be the coarse one")
        coarse = coarse or ("coarse" if "coarse" in inner else (*inner, "fine")[0])
        return cls(leaves, inner, coarse, tuple(default_levels or inner))

    @property
    def num_classes(self) -> int:
        return len(self.paths)

    @property
    def class_names(self) -> list[str]:
        return [path[-1] for path in self.paths]

    def has_level(self, level: str) -> bool:
        """A flat tree has `fine` alone."""
        named = self.coarse if level == "coarse" else level
        return level == "fine" or named in self.inner_levels

    def level_map(self, level: str) -> Tensor:
        """Each class's node at `level`, numbered from 0 in order of first appearance.

        A leaf above that level stands for itself.
        """
        return self._nodes_at(self._depth_of(level))

    def ancestors(self, levels: Levels = None) -> Tensor:
        """The level maps of `levels` from the top down, then the leaves': [levels + 1, classes]."""
        return torch.stack([self._nodes_at(depth) for depth in self._depths(levels)])

    def grouping(self, level: str) -> Tensor:
        """`level_map`, which raises `Skip` unless the level has several nodes and siblings."""
        nodes = self.level_map(level)
        if not 1 < len(nodes.unique()) < len(nodes):
            raise Skip(f"it needs sibling classes and at least two {level} classes")
        return nodes

    def has_groups(self, levels: Levels = None) -> bool:
        """Whether a node holds several classes, but not all."""
        return any(1 < len(nodes.unique()) < len(nodes) for nodes in self.ancestors(levels))

    def require_groups(self, levels: Levels = None) -> None:
        if not self.has_groups(levels):
            raise Skip("it needs a tree that groups some classes together")

    def depths(self, levels: Levels = None) -> Tensor:
        """The number of edges from the root to each class."""
        lengths = torch.tensor([len(path) for path in self.paths])
        return 1 + (torch.tensor(self._depths(levels))[:, None] < lengths).sum(0)

    def common_depths(self, levels: Levels = None) -> Tensor:
        """The depth of the lowest common ancestor of each two classes: [classes, classes]."""
        shared = sum((nodes[:, None] == nodes).long() for nodes in self.ancestors(levels))
        return self.depths(levels).minimum(torch.as_tensor(shared))

    def common_heights(self, levels: Levels = None) -> Tensor:
        """Its height instead: the most edges from it down to a class."""
        depths, ancestors = self.depths(levels), self.ancestors(levels)
        deepest = torch.zeros_like(ancestors).scatter_reduce(
            1, ancestors, depths.expand_as(ancestors), "amax"
        )
        by_depth = torch.cat([depths.amax().expand(1, len(depths)), deepest.gather(1, ancestors)])
        common = self.common_depths(levels)
        return by_depth.gather(0, common) - common

    def path_lengths(self, levels: Levels = None) -> Tensor:
        """The number of edges between each two classes: [classes, classes]."""
        depths = self.depths(levels)
        return depths[:, None] + depths - 2 * self.common_depths(levels)

    def subset(self, classes: Iterable[int]) -> Hierarchy:
        """The tree of `classes` alone, numbered in the order given, with the same levels."""
        return replace(self, paths=tuple(self.paths[index] for index in classes))

    def _depths(self, levels: Levels) -> list[int]:
        names = self.default_levels if levels is None else levels
        return sorted({self._depth_of(name) for name in (*names, "fine")})

    def _depth_of(self, level: str) -> int:
        names = (*self.inner_levels, "fine")
        if self.has_level(level):
            return 1 + names.index(self.coarse if level == "coarse" else level)
        if level in PAPER_LEVELS:
            raise Skip(f"the class tree has no {level} level")
        raise unknown("level", level, filter(self.has_level, {*names, "coarse"}))

    def _nodes_at(self, depth: int) -> Tensor:
        numbers: dict[tuple[str, ...], int] = {}
        return torch.tensor([numbers.setdefault(path[:depth], len(numbers)) for path in self.paths])


def _checked_paths(paths: Iterable[Sequence[str]]) -> tuple[tuple[str, ...], ...]:
    given = list(paths)
    if not given or any(isinstance(path, str) or not len(path) for path in given):
        raise InputError("a tree needs one list of names for each class, like ['animal', 'dog']")
    leaves = tuple(tuple(map(str, path)) for path in given)
    inner = {path[:depth] for path in leaves for depth in range(1, len(path))}
    for path, count in Counter(leaves).items():
        if count > 1 or path in inner:
            fault = "is listed twice" if count > 1 else "has other classes below it"
            raise InputError(f"the class {'/'.join(path)!r} {fault}")
    return leaves
