"""Loads the dataset that a spec stands for."""

from pathlib import Path

import platformdirs

from benchmark.api.files import Files
from benchmark.api.folders import File, Folder
from benchmark.data.backdrops import backdrop
from benchmark.data.loading import Loaded, Pixels, load
from benchmark.errors import InputError, Skip
from benchmark.planning.catalog import Catalog
from benchmark.planning.components import Component
from benchmark.planning.stages import blaming


def load_dataset(
    component: Component,
    catalog: Catalog,
    data_dir: Path | None,
    scratch: Path | None,
    dry_run: bool = False,
) -> tuple[Loaded, Pixels]:
    downloads = (data_dir or platformdirs.user_cache_path("latentbench")) / component.plugin.name
    values = component.values
    files = Files(values["root"], downloads, scratch, dry_run)
    try:
        with blaming(component, catalog):
            backdrops = {}
            for domain in ("museum", "market"):
                if path := values[f"{domain}_backdrop"]:
                    backdrops[domain] = File(Folder.open(path.parent).store, path.name).read()
                    backdrop(domain, 8, backdrops[domain])
            return load(component.build(), files, values["per_class"], backdrops)
    except Skip as skip:
        raise InputError(f"dataset {component.spec}: {skip}") from None
