"""Hashes that name stored things."""

import hashlib
import json
from pathlib import Path
from typing import Any

CORE_VERSION = 1
"""Raise this when a change to the core changes any score. A test with pinned outputs guards it."""


def digest(value: Any) -> str:
    """A short hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:20]


def array_digest(array: Any) -> str:
    """A hash of a contiguous NumPy array's shape and content."""
    return digest([array.shape, str(array.dtype), hashlib.sha256(array).hexdigest()])


def content_digest(path: Path) -> str:
    """A file's SHA-256, or a hash of a folder's files. Where it lies doesn't count."""
    if path.is_dir():
        files = (file for file in path.rglob("*") if file.is_file())
        return digest({file.relative_to(path).as_posix(): content_digest(file) for file in files})
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def cell_key(slot: str, version: str) -> str:
    """`slot` hashes what the user asked for, so a cell's outdated records share their prefix."""
    return f"{slot}-{version}"


def slot_of(key: str) -> str:
    return key.partition("-")[0]
