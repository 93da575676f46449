"""Polars reads a large catalogue's text as plain Python does, or leaves it to Python."""

import random

import numpy as np
import pytest

from rankgauge import File, InputError
from rankgauge._read import catalog_file
from rankgauge._read.account import Account

NUMBERS = [f"{{{n}}}" for n in range(8)]
NAMES = [f"v{n}" for n in range(8)]
TABLES = {
    "columns": (",".join(["item", "genres", *NAMES]), ",".join(["0{i}", '"A, B{i}"', *NUMBERS])),
    "pandas": (",item,0,1,2", "{i},d{i},{0},{1},{2}"),
    "tabs": ("x\ty\titem", "{0}\t{1}\t{i}"),
    "no header": ("", " ".join(["w{i}", *NUMBERS])),
    "json lists": ("item,embedding", '{i},"[{0}, {1}, {2}]"'),
    "numpy lists": ("item;vector", "{i};[ {0}  {1} {2}]"),
}
NOISE = [*' \t\n,;"#.-e_[|\xa0', "\n\n", "\n# x\n", "nan", "NA", "\nd,,,,\n", "\n9,d9999,,,\n"]


@pytest.mark.slow
@pytest.mark.parametrize("name", TABLES)
def test_both_ways_agree(read, route, monkeypatch, name):
    rng = random.Random(name)
    header, row = TABLES[name]
    rows = (row.format(*(round(rng.gauss(), 3) for _ in NUMBERS), i=i) for i in range(40))
    clean = "\n".join(filter(None, [header, *rows])) + "\n"
    monkeypatch.setattr(catalog_file.stream, "HEAD_BYTES", 64)  # so that faults lie past the sample

    def outcome(way, content):
        route(way, 400)
        try:
            items, vectors, *labels = catalog_file.read_catalog(
                File(read.write(content)), Account()
            )
        except InputError as error:
            return str(error)
        return items, repr(np.asarray(vectors).tolist()), labels

    for _ in range(40):
        at = rng.randrange(len(clean) * 2 // 3, len(clean))
        content = clean[:at] + rng.choice(NOISE) + clean[at + rng.randint(0, 2) :]
        assert outcome("polars", content) == outcome("python", content), content[at - 30 : at + 30]
    joined = clean + clean
    assert outcome("polars", joined) == outcome("python", joined)
    expected = outcome("python", clean)
    assert len(expected[0]) == 40
    monkeypatch.setattr(catalog_file, "read_keyed", None)  # the general way
    assert outcome("polars", clean) == expected
