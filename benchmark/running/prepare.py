"""Makes images ready before any training, so that a bad file shows at once."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmark.api.dataset import Domain
from benchmark.data.cache import Prepared
from benchmark.data.contact_sheet import contact_sheet
from benchmark.data.loading import Loaded, Pixels
from benchmark.errors import InputError, writing_to
from benchmark.planning.catalog import Catalog
from benchmark.planning.cells import Cell
from benchmark.planning.components import resolve
from benchmark.planning.datasets import load_dataset
from benchmark.planning.registry import checked_recipe, load_registry
from benchmark.store.activity import Activity
from benchmark.store.atomic import replacing
from benchmark.store.results import Results

LARGEST_SAMPLE = 82


@dataclass(frozen=True)
class Named:
    """A dataset that the user asked for outside any suite."""

    spec: str
    data: Loaded
    pixels: Pixels
    side: int

    def summary(self) -> str:
        return "\n".join([f"{self.spec}: {self.data.summary}", *self.data.notes])


def prepare_for(cells: Iterable[Cell], pixels: Mapping[Loaded, Pixels], cache: Path) -> None:
    """Every dataset's bad files are named in one error."""
    wanted: dict[Loaded, dict[tuple[Domain, int], None]] = defaultdict(dict)
    for row in dict.fromkeys(cell.row for cell in cells):
        domains = [stage.images.domain for stage in row.stages] or [row.data.splits.test.domain]
        for data in filter(None, (row.data, row.other)):
            wanted[data] |= dict.fromkeys((domain, row.recipe.image_size) for domain in domains)
    problems = []
    for data, looks in wanted.items():
        try:
            prepared = Prepared(cache, data, pixels[data])
            for domain, side in looks:
                prepared.path(domain, side)
        except InputError as error:
            problems.append(str(error))
    if problems:
        raise InputError("\n".join(dict.fromkeys(problems)))


def draw_samples(cells: Iterable[Cell], pixels: Mapping[Loaded, Pixels], results: Results) -> None:
    """For the leaderboard's page."""
    for row in dict.fromkeys(cell.row for cell in cells):
        if not (path := results.figure_path(row.samples)).exists():
            side = min(LARGEST_SAMPLE, row.data.splits.dataset.recipe.image_size)
            with replacing(path) as temporary:
                contact_sheet(row.data, pixels[row.data], side, brief=True).save(temporary, "PNG")


def load_named(
    specs: Sequence[str],
    recipe: Mapping[str, Any],
    plugins: Sequence[Path],
    registry: Path | None,
    data_dir: Path | None,
    cache: Path,
) -> Iterator[Named]:
    found, overrides = load_registry(registry), checked_recipe(recipe)
    catalog = Catalog([*found.plugins, *plugins])
    variants = [v for text in specs for v in resolve(catalog, "datasets", text, Path(), "")]
    for spec, (component,) in variants:
        data, pixels = load_dataset(component, catalog, data_dir, cache)
        side = overrides.get("image_size", data.splits.dataset.recipe.image_size)
        yield Named(spec, data, pixels, side)


def prepare(named: Named, domains: Sequence[Domain], cache: Path) -> str:
    """By default the dataset's own domain, or both styles if that is one of them."""
    if not domains:
        plain = named.data.splits.dataset.domain == "plain"
        domains = ["plain"] if plain else ["museum", "market"]
    with writing_to(cache), Activity(Results(cache.parent)).presence():
        prepared = Prepared(cache, named.data, named.pixels)
        size = sum(prepared.path(domain, named.side).stat().st_size for domain in domains)
    return f"Ready at {named.side} px: {', '.join(domains)} ({size / 1e6:,.0f} MB in {cache})."
