"""Sheets as booktabs tables."""

import re
import unicodedata
from collections.abc import Sequence

from benchmark.reporting.sheets import Sheet, Strong

REPLACEMENTS = str.maketrans(
    {
        **{mark: f"\\{mark}" for mark in "#$%&_{}"},
        **{mark: f"{{{mark}}}" for mark in "[]*`"},  # After a row's end, [ and * are arguments.
        **{"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"},
        **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"},
        **{"±": r"$\pm$", "≈": r"$\approx$", "×": r"$\times$", "–": "--", "…": r"\dots{}"},
    }
)
GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "phi chi psi omega"
)


def to_latex(sheets: Sequence[Sheet]) -> str:
    return "\n".join(["% Needs \\usepackage{booktabs, graphicx}\n", *map(_table, sheets)])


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
    escaped = " ".join(text.split()).translate(REPLACEMENTS)
    escaped = re.sub(r"^-(?=\d)", "$-$", escaped)
    return re.sub(r"[^\x20-\x7e]", _beyond_ascii, escaped)


def _beyond_ascii(match: re.Match[str]) -> str:
    """pdflatex reads accented letters. Greek goes to maths, and the rest is spelled by number."""
    name = unicodedata.name(match[0], "").lower().replace("lamda", "lambda")
    if name.startswith("latin") and unicodedata.decomposition(match[0]) and ord(match[0]) < 0x100:
        return match[0]
    if (letter := name.removeprefix("greek small letter ")) in GREEK.split():
        return f"$\\{letter}$"
    return f"U+{ord(match[0]):04X}"
