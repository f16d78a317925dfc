"""Sheets as booktabs tables."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace

from benchmark.reporting.sheets import Sheet, Strong

ROWS_A_PAGE = 36
REPLACEMENTS = str.maketrans(
    {
        **{mark: f"\\{mark}" for mark in "#$%&_{}"},
        **{mark: f"{{{mark}}}" for mark in "[]*`"},  # After a row's end, [ and * are arguments.
        **{"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"},
        **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': r'\texttt{"}'},
        **{"±": r"$\pm$", "≈": r"$\approx$", "×": r"$\times$", "–": "--", "…": r"\dots{}"},
    }
)
GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "phi chi psi omega"
)


def to_latex(sheets: Sequence[Sheet]) -> str:
    parts = (
        replace(sheet, rows=sheet.rows[first : first + ROWS_A_PAGE])
        for sheet in sheets
        for first in range(0, len(sheet.rows), ROWS_A_PAGE)
    )
    return "\n".join(["% Needs \\usepackage{booktabs, graphicx}\n", *map(_table, parts)])


def _table(sheet: Sheet) -> str:
    align = "".join("l" if at in sheet.names else "r" for at in range(len(sheet.header)))
    header, *rows = (" & ".join(map(_cell, row)) + r" \\" for row in (sheet.header, *sheet.rows))
    lines = [
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{_escaped(' '.join([f'{sheet.title}.', *sheet.notes]))}}}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{align}}}",
        *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
        r"\end{tabular}}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _cell(text: str) -> str:
    return rf"\textbf{{{_escaped(text)}}}" if isinstance(text, Strong) else _escaped(text)


def _escaped(text: str) -> str:
    parts = re.split("(?<=-)(?=-)", " ".join(text.split()))  # Two hyphens would become a dash.
    escaped = "{}".join(part.translate(REPLACEMENTS) for part in parts)
    escaped = re.sub(r"^-(?=\d)", "$-$", escaped)
    return re.sub(r"[^\x20-\x7e]", _beyond_ascii, escaped)


def _beyond_ascii(match: re.Match[str]) -> str:
    """pdflatex reads accented letters. Greek goes to maths, and the rest is spelled by number."""
    name = unicodedata.name(match[0], "").lower().replace("lamda", "lambda")
    if name.startswith("latin") and ord(match[0]) < 0x100 and match[0] not in "ÐðÞþ":
        return match[0]
    if (letter := name.removeprefix("greek small letter ")) in GREEK.split():
        return f"$\\{letter}$"
    return f"U+{ord(match[0]):04X}"
