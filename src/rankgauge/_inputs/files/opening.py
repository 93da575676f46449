"""Find a file's format and hand it to that format's reader."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from rankgauge._errors import InputError
from rankgauge._inputs.columns import pick_columns
from rankgauge._inputs.files.file import File, paths_of
from rankgauge._inputs.polars_guard import require_polars
from rankgauge._inputs.tabular import Chunk, Request, Tabular


def open_any(file: File, request: Request) -> Tabular | Mapping[Any, Any] | list[Any]:
    """Read a clean CSV, Parquet or TREC file."""
    name = file.path
    request = replace(request, columns={**request.columns, **(file.columns or {})})
    paths = paths_of(file)
    if not paths:
        raise InputError(f"{name}: no such file.")
    pl = require_polars(name)
    with open(paths[0], "rb") as stream:
        first = stream.readline(4096)
    trec = False
    if first.startswith(b"PAR1"):
        frame = pl.read_parquet(paths)
    elif b"," in first:
        frame = pl.read_csv(paths[0], infer_schema=False)
    else:
        trec = True
        names = ["user", "q0", "item", "rank", "score", "tag"]
        if len(first.split()) == 4:
            names = ["user", "q0", "item", "grade"]
        rows = [line.split()[: len(names)] for line in paths[0].read_text().splitlines()]
        frame = pl.DataFrame(rows, schema=names, orient="row")
    picked = pick_columns(frame.columns, request, name)
    columns = {
        field: frame[column] if field in ("user", "item") else frame[column].cast(pl.Float64)
        for field, column in picked.fields.items()
    }
    chunk = Chunk(columns, lambda row: f"{name}, line {row + 2 - trec}")
    return Tabular(name, lambda: [lambda: chunk], by_score=trec, unused=picked.unused)
