"""A list that Python, JSON or NumPy wrote into a cell is read back as it was."""

import csv
import io
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rankgauge._read.files.text.lists import BRACKETS, split

IDS = st.integers(-(2**70), 2**70) | st.text("ab07-.e,:()[]{}'\" \\é", max_size=4)
SCORES = st.floats(allow_nan=False) | st.integers(-9, 9)


@given(st.lists(IDS) | st.lists(st.tuples(IDS, SCORES)) | st.dictionaries(IDS, SCORES, min_size=1))
def test_what_python_prints(value):
    assert repr(split(repr(value), BRACKETS)) == repr(value)


def test_an_id_that_looks_like_a_numpy_scalar():
    cell = "[('np.sum(a)', np.float64(0.5)), (np.str_('np.max(b)'), 0.25)]"
    assert split(cell, BRACKETS) == [("np.sum(a)", 0.5), ("np.max(b)", 0.25)]


def test_a_key_twice():
    with pytest.raises(ValueError, match="a key twice"):
        split("{1: 0.5, 1: 0.25}", BRACKETS)


@pytest.mark.parametrize("kind", [int, "0{}".format, "a, {}".format, lambda n: 10**18 + n])
@pytest.mark.parametrize(
    "write",
    [str, json.dumps, lambda ids: str(np.array(ids)), lambda ids: str(list(np.array(ids)))],
    ids=["python", "json", "numpy", "numpy scalars"],
)
@pytest.mark.usefixtures("every_route")
def test_a_column_of_lists(read, kind, write):
    rows = [(f"u{n}", [kind(i * 7) for i in range(n)]) for n in (2, 40, 0, 1)]
    content = io.StringIO()
    csv.writer(content).writerows([("user", "items"), *((u, write(ids)) for u, ids in rows)])
    assert read.rows(content.getvalue()) == rows
