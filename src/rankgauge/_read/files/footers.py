"""What a Parquet or Arrow file says it holds, without unpacking any of it.

Polars tells only the number of rows, and ends the process if it runs out of memory. On damage,
these functions raise errors of any kind.
"""

import struct
from collections import Counter
from collections.abc import Iterator
from mmap import mmap
from typing import Any, NamedTuple

CONTINUATION = b"\xff\xff\xff\xff"  # before each message of an Arrow stream

_DICTIONARY, _BATCH = 2, 3  # kinds of Arrow message


class Extent(NamedTuple):
    values: int  # of the longest column, with each element of a list
    at_once: int  # the most bytes that are unpacked together
    joined: bool  # whether the file is really several, of which one alone would be read
    uuids: tuple[int, ...]  # the columns that hold UUIDs, which Polars reads as bare bytes


def of_parquet(data: mmap) -> Extent:
    """Read the footer, whose fields have the numbers that parquet.thrift gives them."""
    start = len(data) - 8 - _number(data, "<I", len(data) - 8)
    if start < 4:
        raise ValueError("its footer is longer than the file")
    footer = _Thrift(data[start:-8]).struct()
    values: Counter[int] = Counter()
    at_once = end = rows = 0
    for group in footer.get(4, ()):
        rows += group[3]
        for place, column in enumerate(chunk[3] for chunk in group[1]):
            values[place] += column[5]
            at_once = max(at_once, column[6])
            end = max(end, (column.get(11) or column[9]) + column[7])
    if rows != footer[3]:
        raise ValueError("its row groups do not add up to its number of rows")
    joined = data.find(b"PAR1PAR1", end, start) >= 0
    return Extent(max([rows, *values.values()]), at_once, joined, tuple(_with_uuids(footer[2])))


def _with_uuids(schema: list[dict[int, Any]]) -> Iterator[int]:
    """The schema is a tree, written depth first. Yield each column that has a UUID in it."""
    nodes = iter(schema[1:])
    for place, top in enumerate(nodes):
        family, left = [top], top.get(5, 0)
        while left > 0:
            family.append(next(nodes))
            left += family[-1].get(5, 0) - 1
        if any(14 in node.get(10, ()) for node in family):
            yield place


def of_arrow_file(data: mmap) -> Extent:
    """Read the messages that the footer lists, as Arrow's File.fbs lays it out."""
    start = len(data) - 10 - _number(data, "<I", len(data) - 10)
    footer = _Flat.at(data, start)
    blocks = [block for field in (2, 3) for block in footer.structs(field, "<qi4xq")]
    batches = [_message(data, offset) for offset, _, _ in blocks]
    end = max(map(sum, blocks), default=0)
    at_once = max((one.n_bytes for one in batches), default=0)
    joined = data.find(b"ARROW1ARROW1", end, start) >= 0
    return Extent(sum(one.values for one in batches), at_once, joined, _uuids(footer.table(1)))


def of_arrow_stream(data: mmap) -> Extent:
    """Walk the messages. The end marker is optional, so only a cut inside one is an EOFError."""
    at = values = n_bytes = 0
    while at < len(data) and data[at : at + 8] != CONTINUATION + bytes(4):
        message = _message(data, at)
        at, values, n_bytes = message.end, values + message.values, n_bytes + message.n_bytes
    uuids = _uuids(_Flat.at(data, 8).table(2)) if at else ()  # the first message is the schema
    return Extent(values, n_bytes, at + 8 < len(data), uuids)


def _uuids(schema: "_Flat") -> tuple[int, ...]:
    """The columns that have a UUID in them, as Arrow's Schema.fbs lays them out."""

    def has_uuid(field: _Flat) -> bool:
        named = (pair.place(1) and pair.text(1) == b"arrow.uuid" for pair in field.tables(6))
        return any(named) or any(map(has_uuid, field.tables(5)))

    return tuple(place for place, field in enumerate(schema.tables(1)) if has_uuid(field))


class _Message(NamedTuple):
    values: int
    n_bytes: int
    end: int


def _message(data: mmap, at: int) -> _Message:
    """Measure one message, as Arrow's Message.fbs lays it out."""
    at += 4 * (data[at : at + 4] == CONTINUATION)  # which files before Arrow 0.15 lack
    if at + 4 > len(data) or (body := at + 4 + _number(data, "<I", at)) > len(data):
        raise EOFError
    message = _Flat.at(data, at + 4)
    kind, n_bytes = message.number(1, "B"), message.number(3, "<Q")
    if (end := body + n_bytes) > len(data):
        raise EOFError
    if kind not in (_DICTIONARY, _BATCH):
        return _Message(0, 0, end)
    batch = message.table(2) if kind == _BATCH else message.table(2).table(1)
    if batch.place(3):  # compressed: each buffer starts with its full length, or else -1
        buffers = (buffer for buffer in batch.structs(2, "<QQ") if buffer[1])
        n_bytes = sum(max(size, _number(data, "<q", body + offset)) for offset, size in buffers)
    lengths = (length for length, _ in batch.structs(1, "<QQ"))
    return _Message(max(lengths, default=0), n_bytes, end)


def _number(data: mmap, form: str, at: int) -> int:
    return int(struct.unpack_from(form, data, at)[0])


class _Flat(NamedTuple):
    """A FlatBuffers table, whose fields go by their position."""

    data: mmap
    start: int

    @staticmethod
    def at(data: mmap, pointer: int) -> "_Flat":
        return _Flat(data, pointer + _number(data, "<I", pointer))

    def place(self, field: int) -> int:
        """Where a field is, or 0 if it is left out."""
        index, entry = self.start - _number(self.data, "<i", self.start), 4 + 2 * field
        listed = entry < _number(self.data, "<H", index)
        offset = _number(self.data, "<H", index + entry) if listed else 0
        return offset and self.start + offset

    def number(self, field: int, form: str) -> int:
        return (at := self.place(field)) and _number(self.data, form, at)

    def table(self, field: int) -> "_Flat":
        return _Flat.at(self.data, self.place(field))

    def text(self, field: int) -> bytes:
        start = self.table(field).start
        return self.data[start + 4 : start + 4 + _number(self.data, "<I", start)]

    def tables(self, field: int) -> Iterator["_Flat"]:
        for n, _ in enumerate(self.structs(field, "<I")):
            yield _Flat.at(self.data, self.table(field).start + 4 + 4 * n)

    def structs(self, field: int, form: str) -> Iterator[tuple[int, ...]]:
        if self.place(field):
            start, size = self.table(field).start, struct.calcsize(form)
            for n in range(_number(self.data, "<I", start)):
                yield struct.unpack_from(form, self.data, start + 4 + n * size)


class _Thrift:
    """Reads Thrift's compact protocol. A struct is a dict by field number, and only integers count."""

    def __init__(self, data: bytes) -> None:
        self._data, self._at = data, 0

    def struct(self) -> dict[int, Any]:
        fields, number = {}, 0
        while head := self._byte():
            number = number + (head >> 4) if head >> 4 else self._value(4)
            fields[number] = self._value(head & 15) if head & 15 > 2 else None  # else true or false
        return fields

    def _value(self, kind: int) -> Any:
        if 4 <= kind <= 6:
            zigzag = self._unsigned()
            return (zigzag >> 1) ^ -(zigzag & 1)
        if kind == 12:
            return self.struct()
        if kind in (9, 10):
            head = self._byte()
            count = self._unsigned() if head >> 4 == 15 else head >> 4
            if count > len(self._data) - self._at:
                raise ValueError("a list in its footer is longer than the footer")
            return [self._value(head & 15) for _ in range(count)]
        length = self._unsigned() if kind == 8 else {1: 1, 2: 1, 3: 1, 7: 8, 13: 16}[kind]
        self._at += length
        return None

    def _unsigned(self) -> int:
        value = 0
        for shift in range(0, 70, 7):
            value |= ((byte := self._byte()) & 127) << shift
            if byte < 128:
                return value
        raise ValueError("a number in its footer has no end")

    def _byte(self) -> int:
        self._at += 1
        return self._data[self._at - 1]
