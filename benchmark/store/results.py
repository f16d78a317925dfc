"""The results folder."""

import json
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TypeVar

from benchmark.errors import InputError
from benchmark.store.atomic import write_text
from benchmark.store.keys import content_digest
from benchmark.store.records import FORMAT, Manifest, Record, Stored, TrainingRecord

RESERVED_NAMES = ("records", "models", "figures", "cache", "published")
RESULTS_MARK = ".latentbench"

log = logging.getLogger(__name__)
S = TypeVar("S", bound=Stored)


@dataclass(frozen=True)
class Results:
    root: Path

    @property
    def cache(self) -> Path:
        return self.root / "cache"

    @contextmanager
    def marking(self) -> Iterator[None]:
        """Marks the folder if the block makes it, so that a dataset around it passes over it."""
        is_new = not self.root.exists()
        try:
            yield
        finally:
            if is_new and self.root.is_dir():
                (self.root / RESULTS_MARK).touch()

    def suite_folder(self, suite: str) -> Path:
        if not re.fullmatch(r"\w[\w.+-]{0,99}", suite) or suite.lower() in RESERVED_NAMES:
            raise InputError(
                f"{suite!r} can't name a suite. Use up to 100 letters, digits and '_.+-', "
                f"and none of: {', '.join(RESERVED_NAMES)}"
            )
        return self.root / suite

    def log_path(self, key: str) -> Path:
        return self.cache / "logs" / f"{key}.log"

    def figure_path(self, name: str) -> Path:
        return self.root / "figures" / Path(name).name

    def checkpoint_path(self, key: str) -> Path:
        return self.cache / "checkpoints" / f"{key}.safetensors"

    def weights_path(self, key: str) -> Path:
        return self.root / "models" / f"{key}.safetensors"

    def record_keys(self) -> list[str]:
        return sorted(path.stem for path in (self.root / "records").glob("*.json"))

    def record(self, key: str) -> Record | None:
        return _read(Record, self.root / "records" / f"{key}.json")

    def finished(self, key: str) -> Record | None:
        record = self.record(key)
        return record if record and record.status == "done" else None

    def save_record(self, record: Record) -> None:
        _write(record, self.root / "records" / f"{record.key}.json")

    def training(self, key: str) -> TrainingRecord | None:
        """The stored training, if its weights are there and intact."""
        weights = self.weights_path(key)
        record = _read(TrainingRecord, weights.with_suffix(".json"))
        intact = record and weights.is_file() and content_digest(weights) == record.weights
        return record if intact else None

    def save_training(self, record: TrainingRecord) -> None:
        _write(record, self.weights_path(record.key).with_suffix(".json"))

    def manifests(self) -> dict[str, Manifest]:
        paths = sorted(self.root.glob("*/manifest.json"))
        return {path.parent.name: found for path in paths if (found := _read(Manifest, path))}

    def save_manifest(self, manifest: Manifest) -> None:
        _write(manifest, self.suite_folder(manifest.suite) / "manifest.json")


def _read(kind: type[S], path: Path) -> S | None:
    try:
        content = json.loads(path.read_bytes())
        if content["format"] <= FORMAT:
            return kind.model_validate(content)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (ValueError, KeyError, TypeError):
        _warn_once(path, path.stat().st_mtime_ns)
        return None
    raise InputError(f"{path} has format {content['format']}: upgrade latentbench to read it")


@cache
def _warn_once(path: Path, version: int) -> None:
    log.warning("%s is damaged, so it counts as missing.", path)


def _write(stored: Stored, path: Path) -> None:
    write_text(path, stored.model_dump_json(indent=1) + "\n")
