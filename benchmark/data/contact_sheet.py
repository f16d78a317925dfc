"""A picture of what the networks see of a dataset, and its tree as text."""

import tempfile
import unicodedata
from pathlib import Path
from typing import get_args

import torch
from PIL import Image, ImageDraw, ImageFont

from benchmark.api.dataset import Domain
from benchmark.api.images import Splits
from benchmark.data.batches import sample_feed
from benchmark.data.loading import Loaded, Pixels

COLUMNS = 10
SMALLEST_TILE = 112
MARGIN, CAPTION, ROW_LABEL = 4, 20, 84


def contact_sheet(data: Loaded, pixels: Pixels, side: int, brief: bool = False) -> Image.Image:
    """One training image from some classes, in each domain, and augmented unless `brief`."""
    train = data.splits.train
    count = train.hierarchy.num_classes
    classes = torch.linspace(0, count - 1, min(COLUMNS, count)).round().long().tolist()
    rows = [int(train.rows[train.labels == index][0]) for index in classes]
    tile, looks = (
        (side * -(-SMALLEST_TILE // 2 // side), 1)
        if brief
        else (side * -(-SMALLEST_TILE // side), 2)
    )
    pitch, domains = tile + MARGIN, get_args(Domain)
    size = (ROW_LABEL + len(rows) * pitch, CAPTION + looks * len(domains) * pitch)
    sheet = Image.new("RGB", size, (236, 236, 236))
    pen = ImageDraw.Draw(sheet)
    pen.font = ImageFont.load_default(12)
    for column, index in enumerate(classes):
        name = _fitted(train.hierarchy.class_names[index], pen, tile)
        pen.text((ROW_LABEL + column * pitch, 3), name, "black")

    top, generator = CAPTION, torch.Generator().manual_seed(0)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as cache:
        for domain in domains:
            feed = sample_feed(Path(cache), data, pixels, rows, domain, side)
            for label, augmenter in ((domain, None), (f"{domain},\naugmented", generator))[:looks]:
                (batch,) = feed.pictures(torch.arange(len(rows)), len(rows), augmenter)
                pen.text((MARGIN, top + MARGIN), label, "black")
                images = (batch.expand(-1, 3, -1, -1).clamp(0, 1) * 255).round().byte()
                for column, image in enumerate(images.permute(0, 2, 3, 1).numpy()):
                    enlarged = Image.fromarray(image).resize((tile, tile), Image.Resampling.NEAREST)
                    sheet.paste(enlarged, (ROW_LABEL + column * pitch, top))
                top += pitch
    return sheet


def tree_text(splits: Splits) -> str:
    """An outline, with each class's training and test images and its part in the protocols."""
    tree = splits.hierarchy
    levels = [
        f"{name} (coarse)" if name == tree.coarse != "coarse" else name
        for name in tree.inner_levels
    ]
    lines = [f"Levels: {' > '.join([*levels, 'fine'])}. Counts: training + test."]
    counts = zip(splits.train.class_counts.tolist(), splits.test.class_counts.tolist(), strict=True)
    parts = {"target": set(splits.target_classes or ()), "new": set(splits.new_classes or ())}
    shown = set()
    for path, index, (train, test) in sorted(
        zip(tree.paths, range(tree.num_classes), counts, strict=True)
    ):
        for depth in range(1, len(path)):
            if path[:depth] not in shown:
                shown.add(path[:depth])
                lines.append("  " * (depth - 1) + _printable(path[depth - 1]))
        marks = "".join(f", {part}" for part, members in parts.items() if index in members)
        lines.append(f"{'  ' * (len(path) - 1)}{_printable(path[-1])} ({train} + {test}{marks})")
    return "\n".join(lines)


def _printable(name: str) -> str:
    return name if name.isprintable() else ascii(name)


def _fitted(name: str, pen: ImageDraw.ImageDraw, width: int) -> str:
    """Pillow's own font has no accents."""
    text = _printable(unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode())[:80]
    while pen.textlength(text) > width:
        text = text[:-1]
    return text
