"""A document as terminal text, Markdown, LaTeX or HTML. Each escapes everything that it is given."""

import re
from collections.abc import Iterable, Iterator
from html import escape
from itertools import groupby, islice

from wcwidth import wcswidth

from rankgauge._core.errors import printable
from rankgauge._show.document import MARKS, Document, Grid
from rankgauge._show.text import aligned, note_lines, warnings_first

# Markup, and what GitHub would make a link or a formula of. An underscore inside a word does
# nothing, so most names stay as they are.
_MARKDOWN = re.compile(
    r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])|^[-+=](?![\d.])|^#|:(?=//)|(?<=www)\."
)
_NUMBERED = re.compile(r"^(\d+)([.)] )")  # it would start a list
_MENTIONS = re.compile(r"(?<![^\W_])@(?=\w)|#(?=\d)")  # no backslash stops these, but a gap does
_OUR_BRACKETS = re.compile(r"([-+\d.e]+ )?\[[-+\d.einf, ]+\]|difference \[[\d.]+% interval\]")
_MARK = re.compile(r" \(([-+])\)")  # either of MARKS
# What a page of LaTeX's article class holds in \small: rows, and then widths in points.
_PAGE_ROWS, _PAGE_WIDTH, _LETTER, _GAP = 40, 345, 4.7, 10
_LATEX = {c: "\\" + c for c in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",  # a bare one curls, and is a command under some of babel's languages
    "`": r"\textasciigrave{}",
}
_QUOTED = re.compile("(.*?)".join([re.escape(_LATEX['"'])] * 2))


def as_text(document: Document) -> str:
    blocks = [list(map(printable, document.lead))]
    for _, group in groupby(document.grids, lambda grid: (grid.align, grid.header[1:])):
        blocks += _lined_up(list(group))
    blocks += [list(map(printable, document.remarks)), note_lines(document.notes)]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def as_markdown(document: Document) -> str:
    blocks = [f"**{_markdown(line)}**" for line in document.lead[:1]]
    blocks.append("\n".join(f"- {_markdown(line)}" for line in document.lead[1:]))
    for grid in (*document.overview, *document.grids):
        rule = ["---:" if side == "r" else ":---" for side in grid.align]
        head, *rows = ([*map(_markdown, row)] for row in (grid.header, *grid.rows))
        for n, row in enumerate(rows):
            for at, side in enumerate(grid.align):
                if (n, at) in grid.bold or (side == "v" and row[at] in MARKS):
                    row[at] = f"**{row[at]}**"
        blocks.append("\n".join(f"| {' | '.join(row)} |" for row in (head, rule, *rows)))
        blocks.append(_markdown(grid.legend))
    blocks += map(_markdown, document.remarks)
    blocks.append(
        "\n".join(
            f"- {'**Warning:** ' * note.warns}{_markdown(note.message)}"
            for note in warnings_first(document.notes)
        )
    )
    blocks += map(_markdown, document.inputs)
    return "\n\n".join(filter(None, blocks)) + "\n"


def as_latex(document: Document) -> str:
    """Write tables for booktabs. The sentences become comments, to make a caption of."""
    said = [
        *document.lead,
        *document.remarks,
        *(note.message for note in warnings_first(document.notes)),
    ]
    said += document.inputs
    comments = (_QUOTED.sub(r"``\1''", _latex(line)) for line in said)
    lines = [r"% Needs \usepackage{booktabs}.", *(f"% {line}" for line in comments), ""]
    for grid in document.paper or document.grids:
        for rows, columns in _pieces(grid):
            lines += [r"\begingroup\small\setlength{\tabcolsep}{5pt}\noindent"]
            lines += [*_tabular(grid, rows, columns), r"\par\endgroup\medskip", ""]
        if grid.legend:
            legend = _raised(_latex(grid.legend), "%s")
            lines += [rf"{{\footnotesize\noindent {legend}\par}}\bigskip", ""]
    return "\n".join(lines)


def as_html(document: Document) -> str:
    """Write a fragment for a notebook, which brings its own styles."""
    parts = [f"<p><strong>{_html(line)}</strong></p>" for line in document.lead]
    parts += map(_html_table, document.grids)
    parts += (f"<p>{_html(line)}</p>" for line in document.remarks)
    if document.notes:
        items = (
            f"<li>{'<strong>Warning:</strong> ' * note.warns}{_html(note.message)}</li>"
            for note in warnings_first(document.notes)
        )
        parts.append(f"<ul>{''.join(items)}</ul>")
    parts += (f"<p>{_html(line)}</p>" for line in document.inputs)
    # The classes keep a notebook from reading text between two dollar signs as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _html_table(grid: Grid) -> str:
    def line(row: Iterable[str], tag: str, n: int = -1) -> str:
        cells = []
        for at, (cell, side) in enumerate(zip(row, grid.align, strict=True)):
            style = f'style="text-align:{"right" if side == "r" else "left"}"'
            text = f"<strong>{_html(cell)}</strong>" if (n, at) in grid.bold else _html(cell)
            cells.append(f"<{tag} {style}>{text}</{tag}>")
        return f"<tr>{''.join(cells)}</tr>"

    body = "".join(line(row, "td", n) for n, row in enumerate(grid.rows))
    return f"<table><thead>{line(grid.header, 'th')}</thead><tbody>{body}</tbody></table>"


def _lined_up(grids: list[Grid]) -> list[list[str]]:
    """Lay out tables of one kind with the same widths."""
    lines = iter(
        aligned([row for grid in grids for row in (grid.header, *grid.rows)], grids[0].align)
    )
    return [list(islice(lines, 1 + len(grid.rows))) for grid in grids]


def _html(text: str) -> str:
    return escape(printable(text))


def _markdown(text: str) -> str:
    if _OUR_BRACKETS.fullmatch(text):
        return text
    text = _NUMBERED.sub(r"\1\\\2", _MARKDOWN.sub(r"\\\g<0>", printable(text).strip()))
    return _MENTIONS.sub(r"\g<0>&#8203;", escape(text, quote=False))


def _latex(text: str) -> str:
    return "".join(_LATEX.get(c, c) for c in printable(text)).replace("--", "-{}-")


def _pieces(grid: Grid) -> Iterator[tuple[range, list[int]]]:
    """Cut a table into rows and columns that fit a page. Each piece repeats the first column."""
    first, *sizes = (
        _GAP + _LETTER * max(wcswidth(_MARK.sub("", cell)) for cell in cells)
        for cells in zip(grid.header, *grid.rows, strict=True)
    )
    groups, used = [[0]], first
    for at, size in enumerate(sizes, 1):
        # Cutting gains nothing where the column is too wide for a piece of its own.
        if first + size <= _PAGE_WIDTH < used + size:
            groups.append([0])
            used = first
        groups[-1].append(at)
        used += size
    for columns in groups:
        for start in range(0, len(grid.rows) or 1, _PAGE_ROWS):
            yield range(len(grid.rows))[start : start + _PAGE_ROWS], columns


def _tabular(grid: Grid, rows: range, columns: list[int]) -> list[str]:
    def cell(n: int, at: int) -> str:
        text = _latex(grid.rows[n][at])
        if grid.align[at] == "m":
            text = _raised(text, r"\rlap{%s}")
        if grid.align[at] in "rm":
            text = re.sub(r"(?<![\w.])-(?=\d|inf)", "$-$", text)
        return rf"\textbf{{{text}}}" if (n, at) in grid.bold else text

    align = "".join("r" if grid.align[at] in "rm" else "l" for at in columns)
    title = rf"\multicolumn{{{len(columns)}}}{{l}}{{{_latex(grid.title)}}} \\"
    return [
        rf"\begin{{tabular}}{{{align}}}",
        *[title] * bool(grid.title),
        r"\toprule",
        _latex_row([_latex(grid.header[at]) for at in columns]),
        r"\midrule",
        *(_latex_row([cell(n, at) for at in columns]) for n in rows),
        r"\bottomrule",
        r"\end{tabular}",
    ]


def _raised(text: str, form: str) -> str:
    """Write the marks of verdicts as superscripts."""
    return _MARK.sub(lambda mark: form % f"$^{{{mark[1]}}}$", text)


def _latex_row(cells: list[str]) -> str:
    # After the line before it, a leading "[" or "*" would be read as an argument of "\\".
    return "{}" * cells[0].lstrip().startswith(("[", "*", "(")) + " & ".join(cells) + r" \\"
