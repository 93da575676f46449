"""Numbers as people write them."""

import re
from collections.abc import Iterable

_SPACED = r"[-+]?[0-9]{1,3}(?:[ \xa0\u202f'][0-9]{3})+(?:[.,][0-9]+)?"
_COMMA_GROUPS = r"[-+]?[1-9][0-9]{0,2}(?:,[0-9]{3})+(?:\.[0-9]*)?"
_POINT_GROUPS = r"[-+]?[1-9][0-9]{0,2}(?:(?:\.[0-9]{3})+,[0-9]*|(?:\.[0-9]{3}){2,})"
_EITHER = r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}"
_NUMERIC = re.compile(
    r"[-+\u2212]?(?:[.,]?[0-9][0-9.,]*+(?:e[-+]?[0-9]+)?|inf(?:inity)?|nan)", re.IGNORECASE
).fullmatch

YES_NO = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}


def is_number(text: str) -> bool:
    """Whether the text looks like a number, with either decimal mark."""
    return bool(_NUMERIC(text))


def decimal_mark(cells: Iterable[str], separator: str) -> str | None:
    """The decimal mark that these cells give away, if any."""
    marked = [cell for cell in cells if "," in cell or "." in cell]
    commas = [cell for cell in marked if "," in cell and is_number(cell)]
    if any(not re.fullmatch(_COMMA_GROUPS, cell) for cell in commas):
        return ","
    if any("." in cell and not re.fullmatch(_EITHER, cell) for cell in marked):
        return "."
    # Spreadsheets switch to semicolons because the comma is their decimal mark.
    return "," if commas and separator == ";" else None


def groups_thousands(cells: list[str]) -> bool:
    """Whether a column holds 1.200 beside 900, which no format of decimals writes."""
    padded = any(cell.endswith("0") and re.fullmatch(_EITHER, cell) for cell in cells)
    return padded and any(cell.isdigit() and cell != "0" for cell in cells)


def number(text: str, mark: str | None) -> float:
    """Read a number, or raise a ValueError that says why it is not one."""
    text = text.replace("\u2212", "-")
    if re.fullmatch(_SPACED, text):
        text = re.sub("[^-+0-9.,]", "", text)
    if re.fullmatch(_EITHER, text) and (mark is None if "," in text else mark == ","):
        raise ValueError("which may have a decimal mark or a thousands mark")
    if mark != "," and re.fullmatch(_COMMA_GROUPS, text):
        text = text.replace(",", "")
    elif mark != "." and re.fullmatch(_POINT_GROUPS, text):
        text = text.replace(".", "")
    try:
        # Python allows underscores in a number, but "12_3" is an id.
        return float(text.replace(",", ".").replace("_", "?"))
    except ValueError:
        raise ValueError("which is not a number") from None
