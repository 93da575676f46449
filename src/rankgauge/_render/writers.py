"""A sheet as terminal text, Markdown, LaTeX or HTML. Each escapes everything that it is given."""

import re
from collections.abc import Iterable
from html import escape
from itertools import groupby

from rankgauge._errors import printable
from rankgauge._render.sheet import Grid, Sheet
from rankgauge._render.text import note_lines, padded, warnings_first, width

# Markup, and what GitHub would make a link or a formula of. An underscore inside a word does
# nothing, so most names stay as they are.
_MARKDOWN = re.compile(
    r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])|^[-+=](?![\d.])|^#|:(?=//)|(?<=www)\."
)
_NUMBERED = re.compile(r"^(\d+)([.)] )")  # it would start a list
_MENTIONS = re.compile(r"(?<![^\W_])@(?=\w)|#(?=\d)")  # no backslash stops these, but a gap does
_OUR_BRACKETS = re.compile(r"([-+\d.e]+ )?\[[-+\d.einf, ]+\]|difference \[[\d.]+% interval\]")
_LONG_WORD = 24
_LATEX = {c: "\\" + c for c in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
}


def as_text(sheet: Sheet) -> str:
    blocks = [list(map(printable, sheet.lead))]
    for _, group in groupby(sheet.grids, lambda grid: (grid.align, grid.header[1:])):
        blocks += _lined_up(list(group))
    blocks += [list(map(printable, sheet.remarks)), note_lines(sheet.notes)]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def as_markdown(sheet: Sheet) -> str:
    blocks = [f"**{_markdown(line)}**" for line in sheet.lead[:1]]
    blocks.append("\n".join(f"- {_markdown(line)}" for line in sheet.lead[1:]))
    for grid in sheet.grids:
        rule = ["---:" if side == "r" else ":---" for side in grid.align]
        head, *rows = ([*map(_markdown, row)] for row in (grid.header, *grid.rows))
        for row in rows:
            for at, side in enumerate(grid.align):
                if side == "v" and row[at] in ("better", "worse"):
                    row[at] = f"**{row[at]}**"
        blocks.append("\n".join(f"| {' | '.join(row)} |" for row in (head, rule, *rows)))
    blocks += map(_markdown, sheet.remarks)
    blocks.append(
        "\n".join(
            f"- {'**Warning:** ' * note.warns}{_markdown(note.message)}"
            for note in warnings_first(sheet.notes)
        )
    )
    return "\n\n".join(filter(None, blocks)) + "\n"


def as_latex(sheet: Sheet) -> str:
    """Write tables for booktabs. The sentences become comments, to make a caption of."""
    said = [*sheet.lead, *sheet.remarks, *(note.message for note in warnings_first(sheet.notes))]
    lines = [r"% Needs \usepackage{booktabs}.", *(f"% {_latex(line)}" for line in said)]
    for align, group in groupby(sheet.grids, lambda grid: grid.align):
        lines.append(rf"\begin{{tabular}}{{{align.replace('v', 'l')}}}")
        for at, grid in enumerate(group):
            lines += [r"\midrule" if at else r"\toprule", _latex_row(grid.header), r"\midrule"]
            lines += (_latex_row(row, align) for row in grid.rows)
        lines += [r"\bottomrule", r"\end{tabular}", ""]
    return "\n".join(lines)


def as_html(sheet: Sheet) -> str:
    """Write a fragment for a notebook, which brings its own styles."""
    parts = [f"<p><strong>{_html(line)}</strong></p>" for line in sheet.lead]
    parts += map(html_table, sheet.grids)
    parts += (f"<p>{_html(line)}</p>" for line in sheet.remarks)
    if sheet.notes:
        items = (
            f"<li>{'<strong>Warning:</strong> ' * note.warns}{_html(note.message)}</li>"
            for note in warnings_first(sheet.notes)
        )
        parts.append(f"<ul>{''.join(items)}</ul>")
    # The classes keep a notebook from reading text between two dollar signs as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def html_table(grid: Grid) -> str:
    def line(row: Iterable[str], tag: str) -> str:
        cells = []
        for cell, side in zip(row, grid.align, strict=True):
            kind = f' class="{cell}"' if side == "v" and cell in ("better", "worse") else ""
            if max(map(len, cell.split()), default=0) > _LONG_WORD:
                kind = ' class="long"'  # so that a page may break it
            style = f'style="text-align:{"right" if side == "r" else "left"}"'
            cells.append(f"<{tag}{kind} {style}>{_html(cell)}</{tag}>")
        return f"<tr>{''.join(cells)}</tr>"

    body = "".join(line(row, "td") for row in grid.rows)
    return f"<table><thead>{line(grid.header, 'th')}</thead><tbody>{body}</tbody></table>"


def _lined_up(grids: list[Grid]) -> list[list[str]]:
    """Lay out tables of one kind with the same widths."""
    tables = [[[*map(printable, row)] for row in (grid.header, *grid.rows)] for grid in grids]
    columns = zip(*(row for table in tables for row in table), strict=True)
    widths = [max(map(width, column)) for column in columns]
    flush_left = [side != "r" for side in grids[0].align]
    return [
        ["  ".join(map(padded, row, widths, flush_left)).rstrip() for row in table]
        for table in tables
    ]


def _html(text: str) -> str:
    return escape(printable(text))


def _markdown(text: str) -> str:
    if _OUR_BRACKETS.fullmatch(text):
        return text
    text = _NUMBERED.sub(r"\1\\\2", _MARKDOWN.sub(r"\\\g<0>", printable(text).strip()))
    return _MENTIONS.sub(r"\g<0>&#8203;", escape(text, quote=False))


def _latex(text: str) -> str:
    return "".join(_LATEX.get(c, c) for c in printable(text)).replace("--", "-{}-")


def _latex_row(row: Iterable[str], align: str = "") -> str:
    cells = list(map(_latex, row))
    for at, side in enumerate(align):
        if side == "r":
            cells[at] = re.sub(r"(?<![\w.])-(?=\d|inf)", "$-$", cells[at])
    # After the line before it, a leading "[" or "*" would be read as an argument of "\\".
    return "{}" * cells[0].lstrip().startswith(("[", "*", "(")) + " & ".join(cells) + r" \\"
