"""Read rows of text cells, with every check. Text files and spreadsheets share this."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

from rankgauge._core.errors import counted, quoted
from rankgauge._read.context import ReadContext
from rankgauge._read.files.layout.by_content import layout_by_content, layout_numbered
from rankgauge._read.files.layout.by_name import layout_by_name, layout_spread, titles_of
from rankgauge._read.files.layout.dialect import NOTHING, SPACES, Unclosed, filled
from rankgauge._read.files.layout.header import Row, TableTop, is_numbering, is_trec
from rankgauge._read.files.layout.layout import NUMBERS, FileLayout
from rankgauge._read.files.stream import empty
from rankgauge._read.files.text.lists import PADDING_ID
from rankgauge._read.files.text.numbers import is_number
from rankgauge._read.files.text.values import CellError, convert
from rankgauge._read.tables.column_names import is_index
from rankgauge._read.tables.columns import seek

_FORMS = {",": "CSV", "\t": "TSV", SPACES: "text cut at spaces", NOTHING: "text"}
_TREC_NAMES = ("query", "Q0", "document", "rank", "score", "run tag")
_TAG = 5  # a run's last column
_QRELS_NAMES = ("query", "iteration", "document", "relevance")


@dataclass(frozen=True)
class RowReader:
    """What the rows of one table must look like, and what is read from them."""

    layout: FileLayout
    context: ReadContext
    header: list[str] | None
    separator: str
    width: int
    least: int  # the cells after these are mostly empty, and a row may leave them out
    even: bool  # every row has all its cells, so a last one that lacks some was cut off

    def keep(self, rows: Iterable[Row]) -> list[Row]:
        """The rows that hold data: not comments, nor the header of a file that was appended."""
        header = self.header
        return [
            row
            for row in rows
            if row[1] != header and not (row[1][0][:1] == "#" and self._is_comment(row[1]))
        ]

    def read(self, rows: list[Row]) -> dict[str, Any]:
        """The columns of these rows. Raises a CellError for the first fault."""
        table = [cells for _, cells in rows]
        if self.layout.spread:
            return self._read_spread(table)
        for index, cells in enumerate(table):
            if len(cells) != self.width or type(cells) is Unclosed:
                table[index] = self._mended(cells, index)
        picked = {field: [cells[i] for cells in table] for field, i in self.layout.fields.items()}
        raw = {key: [cells[i] for cells in table] for key, i in self.layout.raw.items()}
        return convert(picked, self.layout, self.context) | raw

    def shown(self, cells: list[str]) -> str:
        """A row for a message."""
        return quoted((self.separator.strip("\t\0") or " ").join(cells[:50]))

    def _read_spread(self, table: list[list[str]]) -> dict[str, Any]:
        user, start = self.layout.fields["user"], self.layout.fields["item"]
        for index, cells in enumerate(table):
            if type(cells) is Unclosed or len(cells) <= user:
                self._mended(cells, index)
        items = [
            [None if cell in ("", PADDING_ID) else cell for cell in cells[start : filled(cells)]]
            for cells in table
        ]
        return convert({"user": [c[user] for c in table], "item": items}, self.layout, self.context)

    def _mended(self, cells: list[str], index: int) -> list[str]:
        if type(cells) is Unclosed:
            fault = f"a quote opens and never closes in {self.shown(cells)}"
            advice = 'Close it, or write a quote in a quoted cell as "".'
            raise CellError(index, fault, advice, unfinished=True)
        if self.layout.trec and self.separator == "\t" and len(cells) < self.least:
            cells = " ".join(cells).split()  # trec_eval takes tabs and spaces alike
        if len(cells) >= self.least and (filled(cells) <= self.width or self._is_remark(cells)):
            return cells + [""] * (self.width - len(cells))
        fault = f"found {counted(len(cells), 'cell')}, not {self.width}, in {self.shown(cells)}"
        if len(cells) < self.least:
            raise CellError(index, fault, "Complete the row, or remove it.")
        held = "a space" if self.separator == SPACES else quoted(self.separator)
        raise CellError(index, fault, f"Put quotes around any cell that holds {held}.")

    def _is_remark(self, cells: list[str]) -> bool:
        """trec_eval ignores words after a run's tag. A number there is an id's space, though."""
        if not self.layout.trec:
            return False
        if cells[self.width].startswith("#"):
            return True
        return self.width >= 5 and not is_number(cells[5])

    def _is_comment(self, cells: list[str]) -> bool:
        """Whether a line that starts with "#" lacks the shape of a row."""
        if self.layout.trec or not self.least <= len(cells) <= self.width:
            return True
        fields = self.layout.fields
        places = [fields[f] for f in NUMBERS if f in fields and f not in self.layout.lists]
        return any(cells[i].isalpha() or " " in cells[i] for i in places if not is_number(cells[i]))


def row_reader(
    top: TableTop,
    context: ReadContext,
    name: str,
    separator: str,
    format: str | None,
    form: str = "",
    one_tag: Callable[[str], bool] = lambda _: False,
) -> RowReader:
    """Decide how to read a table from its top. `one_tag` says if a run's last line has this tag."""
    header, sample, width = top.header, top.sample, top.width
    if not sample:
        raise empty(name, " but for its header" if header else " but for blank lines and comments")
    layout = _layout(top, context, name, separator, format)
    layout = replace(layout.with_mark(sample, separator), guesses=top.guesses + layout.guesses)
    layout = layout.accounted(*_described(layout, top, separator, form), sample, context)
    if layout.trec:
        layout = _without_fixed_columns(layout, top, context, one_tag)
    # A user without a list may have no cell for it.
    needed = [i + 1 for field, i in layout.fields.items() if field not in layout.lists]
    usual = sorted(map(filled, sample))[(len(sample) - 1) // 2]
    if layout.trec and header is None:
        width = 6 if width > 5 else max(width, *needed)
        usual = 0  # a run's tag is not needed
    if layout.lists and max(layout.fields.values()) == width - 1:
        usual = 0 if separator in (SPACES, "\t") else width
    width = max(width, max([*layout.fields.values(), *layout.raw.values()]) + 1)
    least = min(width, max(usual, *needed, 1))
    full = header is not None and {len(cells) for cells in sample[:-1]} == {width}
    even = layout.trec or (layout.spread and full)
    return RowReader(layout, context, header, separator, width, least, even)


def _layout(
    top: TableTop, context: ReadContext, name: str, separator: str, format: str | None
) -> FileLayout:
    header, sample = top.header, top.sample
    if header is None:
        return layout_by_content(sample, context, name, separator, format)
    if _is_unnamed(header, context):
        return layout_numbered(header, sample, context, name, separator)
    if spread := layout_spread(header, sample):
        seek(context, name, header, [str(place + 1) for place in spread.fields.values()])
        return spread
    # A run keeps trec_eval's order when someone has put a header on it.
    trec = is_trec(sample) and sample[0][1:2] == ["Q0"]
    return replace(layout_by_name(header, sample, context, name), trec=trec)


def _without_fixed_columns(
    layout: FileLayout, top: TableTop, context: ReadContext, one_tag: Callable[[str], bool]
) -> FileLayout:
    """TREC's own columns say nothing, so they are not judged, unless a run's tags differ."""
    tags = {cells[_TAG].partition(" ")[0] for cells in top.sample if len(cells) > _TAG}
    judged = {at for at in layout.raw.values() if top.header and at not in (1, _TAG)}
    if len(tags) > 1 or (len(tags) == 1 and context.ordered and not one_tag(*tags)):
        judged.add(_TAG)
    raw = {key: at for key, at in layout.raw.items() if key == "grade" or at in judged}
    return replace(layout, raw=raw)


def _described(
    layout: FileLayout, top: TableTop, separator: str, form: str
) -> tuple[str, list[str]]:
    """Return what to call a table's format, and each of its columns."""
    form = form or _FORMS.get(separator, f"text cut at {quoted(separator)}")
    if top.header:
        return form, titles_of(top.header)
    if not layout.trec:
        width = max(top.width, max(layout.fields.values()) + 1)
        return f"{form} without a header", [str(at + 1) for at in range(width)]
    if top.width > 4:
        return "TREC run", list(_TREC_NAMES[: top.width])
    return "TREC qrels", list(_QRELS_NAMES)


def _is_unnamed(header: list[str], context: ReadContext) -> bool:
    """Whether the header is only pandas' numbers, and the request does not go by them."""
    numbered = is_numbering(header[1:] if is_index(header[0]) else header)
    return numbered and not any(context.columns.get(f) in header for f in ("user", "item"))
