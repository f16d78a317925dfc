"""Sheets for the terminal and in Markdown."""

import re
import textwrap
from collections.abc import Sequence

from tabulate import tabulate

from benchmark.reporting.sheets import Sheet, Strong

NARROWEST_NAME = 8


def to_text(sheets: Sequence[Sheet], width: int = 100, everything: bool = False) -> str:
    """Columns that don't fit in `width` are left out, or with `everything` go in further blocks."""
    sections = []
    for sheet in sheets:
        total, names = len(sheet.header), list(range(sheet.names.stop))
        blocks: list[str] = []
        left = list(range(sheet.names.stop, total))
        while left and (not blocks or everything or left[0] < total - sheet.optional):
            widths, count = [_width(sheet, at) for at in left], 1
            room = width - min(width // 2, sum(_width(sheet, at) for at in names))
            while count < len(left) and sum(widths[: count + 1]) <= room:
                count += 1
            blocks.append(_block(sheet, names + left[:count], width))
            del left[:count]
        notes = list(sheet.notes)
        if left:
            notes.append(f"With --all-metrics: {', '.join(sheet.header[at] for at in left)}.")
        footer = "\n".join(textwrap.fill(note, width, subsequent_indent="  ") for note in notes)
        section = "\n\n".join([textwrap.fill(sheet.title, width), *blocks, footer]) + "\n"
        sections.append(re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", section))
    return "\n".join(sections)


def to_markdown(title: str, sheets: Sequence[Sheet]) -> str:
    sections = [f"# {_escaped(title)}\n"]
    for sheet in sheets:
        header, *rows = (
            [
                f"**{_escaped(cell)}**" if isinstance(cell, Strong) else _escaped(cell)
                for cell in row
            ]
            for row in (sheet.header, *sheet.rows)
        )
        rule = [":--" if at in sheet.names else "--:" for at in range(len(header))]
        grid = "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *rows))
        footer = "".join(f"- {_escaped(note)}\n" for note in sheet.notes)
        sections.append(f"## {_escaped(sheet.title)}\n\n{grid}\n{footer}")
    return "\n".join(sections)


def _width(sheet: Sheet, at: int) -> int:
    """With the space that tabulate puts around a column."""
    return 2 + max(len(sheet.header[at]) + 2, *(len(row[at]) for row in sheet.rows))


def _block(sheet: Sheet, columns: list[int], width: int) -> str:
    """Long names wrap."""
    widths = {at: _width(sheet, at) - 2 for at in columns}
    while sum(widths.values()) + 2 * (len(widths) - 1) > width:
        widest = max(sheet.names, key=widths.__getitem__)
        widths[
            widest if widths[widest] > NARROWEST_NAME + 2 else max(widths, key=widths.__getitem__)
        ] -= 1

    def wrapped(text: str, room: int) -> str:
        return text if len(text) <= room else textwrap.fill(text, room)

    header = [wrapped(sheet.header[at], widths[at] - 2) for at in columns]
    rows = [[wrapped(row[at], widths[at]) for at in columns] for row in sheet.rows]
    align = ["left" if at in sheet.names else "right" for at in columns]
    return tabulate(rows, header, "simple", disable_numparse=True, colalign=align)


def _escaped(text: str) -> str:
    """An underscore inside a word is no markup, so `fine_acc` stays as it is."""
    special = r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])|^[-+](?= )|^#(?=.)|(?<= )#"
    escaped = re.sub(special, r"\\\g<0>", " ".join(text.split()))
    return re.sub(r"^(\d+)([.)] )", r"\1\\\2", escaped)  # Else a note would open a numbered list.
