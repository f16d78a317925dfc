"""The CPCC paper's two pictures, from what a cell has stored of its features."""

import base64
import io
import logging
import zipfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from benchmark.store.atomic import replacing

NEAR, FAR = np.array([24, 58, 120]), np.array([244, 247, 252])

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Portrait:
    heat_map: str | None
    groups: list[str]
    dots: list[str] | None
    """The t-SNE, as an SVG path for each group."""


def data_url(png: bytes) -> str:
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"


def portrait(path: Path, may_embed: bool) -> Portrait | None:
    """A t-SNE takes a second or two, so it is made only if `may_embed`, and then kept."""
    try:
        with np.load(path) as file:
            stored = dict(file)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile):
        return None
    if "embedding" not in stored and may_embed and len(stored["points"]) > 3:
        log.info("Drawing a t-SNE for %s", path.stem)
        stored["embedding"] = _embedded(stored["points"])
        with suppress(OSError), replacing(path) as temporary, temporary.open("wb") as out:
            np.savez(out, **stored)
    names, dots = stored["names"].tolist(), None
    if "embedding" in stored:
        parts = (stored["embedding"][stored["groups"] == group] for group in range(len(names)))
        dots = ["".join(f"M{x} {y}h0" for x, y in part) for part in parts]
    return Portrait(_heat_map(stored["distances"]), names, dots)


def _embedded(points: NDArray[np.float16]) -> NDArray[np.uint8]:
    from sklearn.manifold import TSNE

    embed = TSNE(perplexity=min(30, (len(points) - 1) / 3), init="random", random_state=0)
    places = embed.fit_transform(points.astype(np.float32))
    places -= places.min(0)
    scaled: NDArray[np.uint8] = (255 * places / np.maximum(places.max(0), 1e-9)).astype(np.uint8)
    return scaled


def _heat_map(distances: NDArray[np.float16]) -> str | None:
    if len(distances) < 2:
        return None
    apart = distances[~np.eye(len(distances), dtype=bool)].astype(float)
    low = 0.8 * apart.min()
    shares = ((distances - low) / max(apart.max() - low, 1e-9)).clip(0, 1)
    colours = (NEAR + shares[..., None] * (FAR - NEAR)).astype(np.uint8)
    Image.fromarray(colours).save(png := io.BytesIO(), "PNG")
    return data_url(png.getvalue())
