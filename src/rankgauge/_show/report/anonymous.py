"""Notes without what they quote of the data, for a page that is to hold no ids.

A saved result has its notes as sentences alone, so this goes by their form. An id may hold quotes and
brackets itself. Where that leaves its end in doubt, too much is taken out rather than too little.
"""

import re

_EXAMPLE = re.compile(r' \(such as (?:user|item) (?:-?\d+|.*"|.*, (?:item|case) -?\d+)\)')
_ROW = re.compile(r"(?<=starts with ).*(?=, which looks like a row)")  # as Python writes a tuple
_QUOTED = r'(?<![^ =(\[{])"[^"]*"(?![^ ,.;:)\]}])'
# An option's value, a column's name and the ".0" of a spelling are no ids.
_ID = re.compile(
    rf"(?P<kept>(?:(?<!padding)=|column |leading zeros, ){_QUOTED})"
    rf"|{_QUOTED}|(?:(?<=user )|(?<=item )|(?<=case ))-?\d+"
)


def without_example(message: str) -> str:
    return _EXAMPLE.sub("", message)


def without_ids(message: str) -> str:
    message = _ROW.sub("…", without_example(message))
    for pad in re.findall(r"padding=(-?\d+)", message):
        message = re.sub(rf"(?<![\w,]){pad}(?![\w,%]|\.\d)", "…", message)
    if '"' in re.sub(_QUOTED, "", message):
        message = re.sub('".*"', "…", message)
    return _ID.sub(lambda found: found["kept"] or "…", message)
