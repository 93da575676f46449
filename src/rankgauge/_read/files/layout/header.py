"""Where a table starts, what separates its cells, and whether it has a header."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise

from rankgauge._core.errors import InputError, counted, quoted
from rankgauge._read.files import limits
from rankgauge._read.files.layout.dialect import NOTHING, SPACES, Unclosed, filled, records
from rankgauge._read.files.text.numbers import is_number
from rankgauge._read.tables.column_names import fit, is_index, is_usual, plain

SAMPLE_ROWS = 1000
_TOP_ROWS = 50  # how far down a header is looked for
_SEPARATORS = ("\t", "::", ",", ";", "|")

Row = tuple[int, list[str]]  # a line's index, and its cells


@dataclass(frozen=True)
class TableTop:
    """A table's header, if any, the index of the line where its rows start, and the first ones."""

    header: list[str] | None
    first: int
    sample: list[list[str]]
    guesses: tuple[str, ...] = ()

    @property
    def width(self) -> int:
        """The number of columns."""
        return len(self.header) if self.header else _usual_width(self.sample)


def choose_separator(text: str, named: Collection[str]) -> str:
    """The separator that yields a known header, or else the one that the rows have in common."""
    told = re.match(r'"?sep=([\t,;|])', text)
    if told:
        return told[1]
    tables = {s: _top(text, s) for s in (*_SEPARATORS, SPACES) if s in text or s == SPACES}
    # On a line such as "user, item", spaces would yield the header too, so they come last.
    known = {s: _header_strength(rows, named) for s, rows in tables.items()}
    if max(known.values()) >= 2:
        return max(known, key=lambda s: (known[s] >= 2 and s != SPACES, known[s]))
    spaced = tables.pop(SPACES)
    if is_trec(spaced) and not any(is_trec(rows) for rows in tables.values()):
        return SPACES
    shares = {s: sum(len(c) > 1 for c in rows) / len(rows) for s, rows in tables.items() if rows}
    common = [s for s, share in shares.items() if share >= max(0.5, 0.9 * max(shares.values()))]
    if "\t" in common:  # unless spaces part the first two numbers, as in old test collections
        joined = all(re.fullmatch(r"\d+ +\d+", cells[0]) for cells in tables["\t"])
        return SPACES if joined else "\t"
    if common:
        # Lists and titles hold separators of their own, but the id that opens a line does not.
        return min(common, key=lambda s: sum(len(cells[0]) for cells in tables[s]))
    alone = spaced and len(spaced[0]) == 1 and fit(spaced[0][0], "item") + fit(spaced[0][0], "user")
    return NOTHING if alone else SPACES


def text_top(text: str, separator: str, named: Collection[str], name: str) -> TableTop:
    """The layout of a text file, from its first lines."""
    found = islice(records(text, separator), SAMPLE_ROWS)
    rows = [(line, cells) for line, cells in found if not cells[0].startswith("sep=")]
    lines = text.split("\n", rows[min(len(rows) - 1, _TOP_ROWS)][0] + 1 if rows else 0)
    if separator == SPACES:
        rows[:_TOP_ROWS] = [(n, _joined(cells, lines[n])) for n, cells in rows[:_TOP_ROWS]]
    top = find_top(rows, named, name, row_names=separator in (SPACES, "\t"))
    if top.header is None and top.sample:
        # NumPy and many scripts write the header as a comment.
        for line in reversed(lines[: top.first]):
            for variant in (line.lstrip("# \t"), line.replace("#", "index", 1)):
                for _, cells in records(variant, separator):
                    if len(cells) == top.width and _known(cells, named) >= max(2, len(cells) / 2):
                        return TableTop(cells, top.first, top.sample, top.guesses)
    return top


def find_top(
    rows: Sequence[Row], named: Collection[str], name: str, *, row_names: bool = False
) -> TableTop:
    """Find the header among the first rows. `named` are the names that the user has given."""
    plain_rows = [row for row in rows if not row[1][0].startswith("#")]
    body = [cells for _, cells in plain_rows or rows]
    width = _usual_width(body[len(body) // 2 :])
    at = _known_header(rows, named, width)
    guesses = []
    if at is None:
        start = _after_titles(rows, width)
        at = start if _is_header([cells for _, cells in rows[start:]], named) else None
        # Above a header there is no doubt; above bare rows, a title could be a damaged row.
        doubtful = [] if at is not None else [r for r in rows[:start] if r[1][0][:1] != "#"]
    else:
        start = at
        doubtful = [row for row in rows[:at] if _may_be_data(row[1], width)]
    if doubtful:
        line, cells = doubtful[0]
        guesses.append(f"{name}, line {line + 1}: {quoted(' '.join(cells))} was taken for a title.")
    header = None if at is None else rows[at][1]
    if header is not None:
        start += 1
        if start < len(rows) and re.fullmatch("[-+:=| ]*--[-+:=| ]*", "".join(rows[start][1])):
            start += 1  # the rule that Markdown and SQL clients draw under a header
    rest = [cells for _, cells in rows[start:] if cells != header]
    sample = [cells for cells in rest if not cells[0].startswith("#")] or rest
    if header and row_names and _lacks_index(header, sample):
        header = ["", *header]
    if header and len(header) > limits.COLUMNS:
        raise InputError(
            f"{name} has more than {limits.COLUMNS:,} columns, the limit for a table. Write one "
            "row for each user and item."
        )
    first = rows[start][0] if start < len(rows) else rows[-1][0] + 1 if rows else 0
    return TableTop(header, first, sample, tuple(guesses))


def is_trec(rows: Sequence[list[str]]) -> bool:
    """Whether most rows carry TREC's unused second column."""
    marked = sum(
        len(cells) >= 4 and (cells[1] in ("Q0", "q0") or (cells[1] == "0" and is_number(cells[3])))
        for cells in rows
    )
    return 2 * marked >= len(rows) > 0


def is_numbering(cells: Sequence[str]) -> bool:
    """Whether the cells are 0, 1, 2, ..., as pandas names the columns that have no name."""
    return bool(cells) and all(cell == str(i) for i, cell in enumerate(cells))


def _top(text: str, separator: str) -> list[list[str]]:
    # The first lines are enough, and a very long one is not split once for each separator.
    top = "\n".join(line[:4096] for line in text.split("\n", 200)[:200])
    rows = [cells for _, cells in islice(records(top, separator), 2 * _TOP_ROWS)]
    if separator == SPACES:
        rows = [_joined(cells, " ".join(cells)) for cells in rows]
    return [c for c in rows if not c[0].startswith("#") or _known(c, ()) >= 2] or rows


def _usual_width(rows: Sequence[list[str]]) -> int:
    counts = Counter(len(cells) for cells in rows)
    return max(counts, key=lambda width: (counts[width], width), default=0)


def _known(cells: list[str], named: Collection[str]) -> int:
    """How many of the cells are names of columns."""
    if len(cells) > 1 and is_number(cells[1]) and cells[1] not in ("0", "1"):
        return 0  # pandas numbers the columns that have no name from 0
    wanted = {plain(name) for name in named if not name.isdigit()} - {""}
    return sum(
        len(cell) < 200 and not is_number(cell) and (is_usual(cell) or plain(cell) in wanted)
        for cell in cells[:100]
    )


def _header_strength(rows: list[list[str]], named: Collection[str]) -> int:
    best = 0
    for index, cells in enumerate(rows[:_TOP_ROWS]):
        below = rows[index + 1 : index + 6]
        if len(cells) > 1 and (not below or 2 * sum(len(c) > 1 for c in below) >= len(below)):
            if _may_be_data(cells, len(cells)) and index > 10:
                break
            best = max(best, _known(cells, named))
    return best


def _known_header(rows: Sequence[Row], named: Collection[str], width: int) -> int | None:
    """The row with the most known names, which need not be the first with some."""
    best, found = (False, 1), None
    for index, (_, cells) in enumerate(rows[:_TOP_ROWS]):
        count = _known(cells, named)
        numbered = any(map(is_number, cells)) and cells[1:2] not in (["0"], ["1"])
        score = (abs(len(cells) - width) <= 1, count)
        if count >= 2 and score > best and not (numbered and found is not None):
            best, found = score, index
        elif _may_be_data(cells, width) and (found is not None or width > 2 or index > 10):
            break
    # A title that only mentions users and items sits above rows of another width.
    if found is not None and len(rows[found][1]) > width + 1 and is_trec([c for _, c in rows]):
        return None
    return found


def _may_be_data(cells: list[str], width: int) -> bool:
    return filled(cells) == width > 1 and any(map(is_number, cells)) and cells[0][:1] != "#"


def _after_titles(rows: Sequence[Row], width: int) -> int:
    """The first row that is as wide as the rest, or that starts as they do."""
    later = [cells for _, cells in rows[len(rows) // 2 :]]
    full = _usual_width([cells[: filled(cells)] for cells in later])
    trec = is_trec(later)

    def is_whole(cells: list[str]) -> bool:
        if not trec:
            return filled(cells) >= full
        # The second column may vary, as the round of judging does in some qrels.
        return is_trec([cells]) or (filled(cells) == full and all(map(is_number, cells[3:5])))

    firsts = {cells[0] for _, cells in rows[: 4 * _TOP_ROWS] if is_whole(cells)}
    shapes = set(map(shape_of, firsts)) - {"a"}
    for index, (_, cells) in enumerate(rows[:_TOP_ROWS]):
        if cells[0].startswith("#") and (trec or len(cells) != width):
            continue
        if is_whole(cells) or cells[0] in firsts or shape_of(cells[0]) in shapes:
            return index
    return 0


def shape_of(cell: str) -> str:
    return re.sub(r"[^\W\d]+", "a", re.sub(r"\d+", "9", cell[:100]))


def check_quotes(block: bytes, separator: str, width: int, place: Callable[[int], str]) -> None:
    """Refuse a quote that is closed by chance, as by 12" in a later title, and takes rows with it."""
    if width < 2 or separator in (SPACES, NOTHING, "::") or b'"' not in block:
        return
    mark, lines = separator.encode(), block.split(b"\n")
    odd = [at for at, line in enumerate(lines) if line.count(b'"') % 2]
    for start, stop in pairwise(odd):
        held = lines[start : stop + 1]
        if any(line.count(mark) != width - 1 for line in held):
            continue
        if mark + b" " in b"".join(held[1:]) and mark + b" " not in held[0]:
            continue  # prose has a space after a comma, and this table does not
        shapes = {shape_of(line.partition(mark)[0].decode()) for line in held}
        _, cells = next(records(b"\n".join(held).decode(), separator), (0, [""]))
        # The second line of a text may well open with one word, and have as many commas.
        alike = len(shapes) == 1 and (len(held) > 2 or "9" in min(shapes))
        if alike and any("\n" in cell for cell in cells):
            raise InputError(
                f"{place(start)}: a quote opens in {quoted(held[0].decode())} and closes "
                f"{counted(stop - start, 'line')} later, so those rows would become one cell. Remove "
                'the quote, or put quotes around its cell and write it as "".'
            )


def _is_header(rows: list[list[str]], named: Collection[str]) -> bool:
    """Whether the first row differs from the rest as names do from values."""
    if not rows or isinstance(rows[0], Unclosed):
        return False
    first, rest = rows[0], rows[1:200]
    columns = [[c[i] for c in rest if i < len(c) and c[i]] for i in range(min(len(first), 100))]
    if is_numbering(first[1:]):
        return is_index(first[0]) or is_usual(first[0])
    if len(first) > 1 and is_numbering(first):
        whole = re.compile(r"-?\d+").fullmatch
        return any(len(cells) > 1 and not any(map(whole, cells)) for cells in columns)
    if any(map(is_number, first)) or is_trec([first]):
        return False
    known, recurs = _known(first, named), [cells for cells in rest if cells[0] == first[0]]
    if known and not recurs:
        return True
    if not known and first[0] and any(cells != first for cells in recurs):
        return False  # a user's row, whose number is faulty
    if len(first) == 1:
        return plain(first[0]) in ("id", "ids")
    if any(cells and all(map(is_number, cells)) and first[i] for i, cells in enumerate(columns)):
        return True
    has_digit = re.compile(r"\d").search
    digits = [bool(cells) and all(map(has_digit, cells)) for cells in columns]
    return all(digits) and not any(map(has_digit, first))


def _lacks_index(header: list[str], sample: list[list[str]]) -> bool:
    """R and printed data frames have no header cell above their row numbers."""
    numbers = {cells[0] for cells in sample if filled(cells) == len(header) + 1}
    listing = len(header) == 2 and not fit(header[1], "item")
    return len(numbers) == len(sample) > 0 and all(map(str.isdigit, numbers)) and not listing


def _joined(cells: list[str], line: str) -> list[str]:
    """Keep a name such as "User ID" whole where spaces are also the separator."""
    if not any(cell.lower() == "id" for cell in cells[1:]):
        return cells
    return [cell.strip('"') for cell in re.findall(r"(?i)\S+(?: id\b\S*)?", line)]
