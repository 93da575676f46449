"""Each compiled kernel against its NumPy twin."""

import ast
import gc
import math
import os
import re
from collections import Counter
from uuid import UUID

import numpy as np
import pytest
from generated import HUGE, NUMBERS, TEXTS, WIDE
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ROOT, require

import rankgauge as rg
from rankgauge._core.ids import Ids, NarrowIds
from rankgauge._core.kernels import fallback
from rankgauge._core.kernels.layout import TieOrder
from rankgauge._core.kernels.objects import Unreadable

ALMOST = [
    " 7",
    "7.0",
    "7 ",
    "-1",
    "-01",
    "-0",
    "00",
    "",
    ".0",
    "É",
    "ABCDEFGHIJ",
    "abcdefghij",
    "@",
    "`",
]
ids = st.sampled_from([NUMBERS, WIDE, HUGE, TEXTS + ALMOST + WIDE + [None, -1]])
many = settings(max_examples=150)


@pytest.fixture(scope="module")
def native():
    try:
        from rankgauge._core.kernels import native
    except ImportError:
        require(False, "the kernels were not compiled")
    return native


@st.composite
def ragged(draw, longest=70):
    """Draw two lists of lists of ids, equally many, and scores for the first."""
    row = st.lists(st.sampled_from(draw(ids)), max_size=draw(st.sampled_from([5, longest])))
    n = draw(st.integers(0, 4))
    rows, others = (draw(st.lists(row, min_size=n, max_size=n)) for _ in range(2))
    rng = np.random.default_rng(draw(st.integers(0, 99)))
    return rows, others, rng.choice([-np.inf, -0.0, 0, 1, 2.5], sum(map(len, rows)))


def read(kernels, rows):
    walked = kernels.walk(iter(rows), 10**6, True, True)
    return walked.offsets, Ids(walked.keys, walked.spans, walked.data)


def same(native, work):
    """Run the same work on both backends. Their hashes differ, so each reads the ids itself."""
    for ours, theirs in zip(work(native), work(fallback), strict=True):
        np.testing.assert_array_equal(ours, theirs)


def test_the_backend_is_the_one_asked_for(native):
    assert rg.backend() == (os.environ.get("RANKGAUGE_BACKEND") or "compiled")


@many
@given(ragged(), st.sampled_from(list(TieOrder)), st.booleans())
def test_find_and_place(native, data, ties, scored):
    def work(kernels):
        (offsets, items), (bounds, wanted) = read(kernels, data[0]), read(kernels, data[1])
        scores = data[2] if scored else None
        yield from kernels.find(offsets, items, scores, bounds, wanted)
        everything = np.where(items.keys == -1, -1, np.arange(len(items)))
        if not (items.keys == -1).any() or not scored:
            yield from kernels.place(offsets, items, scores, ties, offsets, everything)

    same(native, work)


@many
@given(ragged(), st.sampled_from([1, 2, 0.5]), st.booleans(), st.randoms())
def test_contradicts(native, data, step, tied, rng):
    rows, _, scores = data
    ranks = [
        rng.choices(range(4), k=len(r)) if tied else rng.sample(range(len(r)), len(r)) for r in rows
    ]
    ranks = np.array([rank * step for row in ranks for rank in row], float)
    scores = scores if rng.random() < 0.5 else -ranks // 2
    offsets = read(fallback, rows)[0]
    by_hand = [
        any(ranks[i] < ranks[j] and scores[i] < scores[j] for i in range(a, b) for j in range(a, b))
        for a, b in zip(offsets, offsets[1:], strict=False)  # noqa: RUF007
    ]
    for kernels in (native, fallback):
        assert kernels.contradicts(offsets, ranks, scores).tolist() == by_hand


@many
@given(ragged())
def test_grouping(native, data):
    def work(kernels):
        items, others = read(kernels, data[0])[1], read(kernels, data[1])[1]
        numbers, firsts = kernels.factorize(items)
        yield from (numbers, firsts, kernels.runs(items))
        if len(items):
            yield kernels.smallest(items)
        yield kernels.earlier(np.sort(numbers))
        for values in (None, np.sqrt(np.arange(len(numbers)))):
            yield kernels.totals(numbers, values, len(firsts) + 1)
        yield kernels.Index(items[firsts]).find(others)
        yield from kernels.compact([items[np.arange(len(items))[::-1]], others])

    same(native, work)


@many
@given(st.lists(st.lists(st.integers(-3, 40), max_size=70), max_size=5), st.randoms())
def test_int32_is_found_as_its_keys_are(native, rows, rng):
    offsets, items = read(fallback, rows)
    bounds, wanted = read(fallback, [[rng.choice([-2, 0, 7, 2**32 + 7]), 9] for _ in rows])
    narrow = NarrowIds(items.keys.astype(np.int32))
    ours = native.find(offsets, narrow, None, bounds, wanted)
    assert "keys" not in vars(narrow)
    for one, other in zip(ours, fallback.find(offsets, items, None, bounds, wanted), strict=True):
        assert one.tolist() == other.tolist()
    assert narrow.keys.tolist() == narrow[:].keys.tolist() == items.keys.tolist()


@pytest.mark.skipif(rg.backend() == "numpy", reason="the fallback reads every key")
def test_a_plain_evaluation_never_widens_int32(monkeypatch):
    monkeypatch.setattr(NarrowIds, "keys", property(lambda _: pytest.fail("it was widened")))
    lists = np.arange(60, dtype=np.int32).reshape(3, 20)
    assert rg.evaluate(lists, truth=[[0], [21], [99]], metrics="mrr")["mrr"] == 1.5 / 3


@many
@given(st.lists(st.integers(0, 200), max_size=5), st.booleans(), st.randoms())
def test_places_in_ordered_lists_are_positions(native, lengths, twice, rng):
    offsets, items = read(fallback, [list(range(n)) for n in lengths])
    scores = rng.choice([None, -1.0 * items.keys])
    found = [
        rng.sample([-1, -2, *range(n)], rng.randint(0, min(n, 9))) * (1 + twice) for n in lengths
    ]
    rows = zip(offsets, found, strict=False)
    position = np.array([at + start * (at >= 0) for start, row in rows for at in row], np.int64)
    by_hand = [(row, at + 1) for row, own in enumerate(found) for at in sorted(own) if at >= 0]
    for kernels in (native, fallback):
        user, entry, rank, above, tied = kernels.place(
            offsets, items, scores, TieOrder.INPUT, read(fallback, found)[0], position
        )
        assert list(zip(user, rank, strict=True)) == by_hand
        assert (position[entry] - offsets[user] == above).all() and len(set(entry)) == len(entry)
        assert (above == rank - 1).all() and (tied == 1).all()


@many
@given(st.lists(st.integers(0, 40), max_size=6), st.data())
def test_gather(native, lengths, data):
    offsets, n = np.cumsum([0, *lengths], dtype=np.int64), len(lengths)
    rows = data.draw(st.lists(st.integers(-2, n - 1), max_size=8) | st.just([-1, *range(n)]))
    by_hand = [list(range(*offsets[row : row + 2])) if row >= 0 else [] for row in rows]
    for kernels in (native, fallback):
        taken, at = kernels.gather(offsets, np.array(rows, np.int64))
        assert [x.tolist() for x in np.split(np.arange(offsets[-1])[at], taken)[1:-1]] == by_hand
        with pytest.raises(IndexError):
            kernels.gather(offsets, np.array([n], np.int64))


@pytest.mark.parametrize("n", [0, 1, 7, 8, 5000])
@pytest.mark.parametrize("scale", [0, 1e-250, 1, 1e12])
def test_a_steady_sum_is_the_same_in_any_order(native, n, scale):
    rng = np.random.default_rng(n)
    values = rng.standard_normal(n) * 10.0 ** rng.integers(-6, 1, n) * scale
    total = fallback.steady_sum(values)
    assert native.steady_sum(values) == total == pytest.approx(math.fsum(values), 1e-14, 0)
    if scale >= 1:
        assert native.steady_sum(rng.permutation(values)) == total
    assert math.isnan(native.steady_sum(np.append(values, np.nan)))


@pytest.mark.parametrize("sizes", [[0], [1], [2048], [3, 0, 5000, 2049]])
def test_bucket_and_deal(native, sizes):
    numbers = np.random.default_rng(0).integers(0, 9, sum(sizes))
    rows = np.arange(len(numbers))
    pieces = [[at, at / 2] for at in np.split(rows, np.cumsum(sizes)[:-1])]
    order = sorted(rows, key=numbers.__getitem__)
    for kernels in (native, fallback):
        offsets, (at, halves) = kernels.bucket(numbers, 10, pieces)
        assert offsets.tolist() == [(numbers < number).sum() for number in range(11)]
        assert at.tolist() == (2 * halves.view(float)).tolist() == order
        narrow = [[x.astype(f"{x.dtype.kind}4") for x in pieces[0]], *pieces[1:]]
        assert kernels.bucket(numbers, 10, narrow)[1].tolist() == [at.tolist(), halves.tolist()]
    columns = [rows.astype(np.int32), numbers, (rows / 2).astype(np.float32)]
    same(native, lambda kernels: kernels.deal(numbers - 3, 2, columns))
    assert [x.dtype for x in native.deal(numbers, 2, columns)[1]] == [x.dtype for x in columns]


@pytest.mark.parametrize("at", [0, 2047, 2048, 4999])
def test_only_what_loses_nothing_is_narrowed(native, at):
    cases = {2**31 - 1: 4, -(2**31): 4, 2**31: 8, 2**32 + 1: 8, 0.5: 4, -np.inf: 4}
    for value, size in (cases | {0.1: 8, 1e300: 8, 1e-300: 8, 2.0**24 + 1: 8, np.nan: 8}).items():
        column = np.arange(5000).astype(type(value))
        column[at] = value
        for kernels in (native, fallback):
            assert kernels.narrowed(column).dtype == f"{column.dtype.kind}{size}"
            np.testing.assert_array_equal(kernels.narrowed(column), column)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_whole(native, dtype):
    for kernels in (native, fallback):
        assert kernels.whole(np.array([-0.0, 7, -9], dtype), 10).tolist() == [0, 7, -9]
        for odd in (0.5, 10, -10, 1e30, np.nan, np.inf):
            assert kernels.whole(np.array([1, odd], dtype), 10) is None


@pytest.mark.parametrize("odd", [0, 63, 64, 127, 128, -2, 2**40])
def test_factorize_small_integers(native, odd):
    keys = np.append(np.random.default_rng(0).integers(0, 40, 99), odd)
    order = list(dict.fromkeys(keys.tolist()))
    numbers, firsts = native.factorize(Ids.of_keys(keys))
    assert numbers.tolist() == list(map(order.index, keys.tolist()))
    assert firsts.tolist() == list(map(keys.tolist().index, order))


def test_factorize_outgrows_its_first_table(native):
    keys = Ids.of_keys(np.random.default_rng(0).integers(0, 50_000, 100_000) << 20)
    same(native, lambda kernels: kernels.factorize(keys))


@many
@given(st.lists(st.text("01.9- Aa\té", max_size=21) | st.integers().map(str), max_size=8))
def test_parse(native, texts):
    def work(kernels):
        raw = [text.encode() for text in texts for _ in range(1 + len(text) % 3)]
        offsets = np.cumsum([0, *map(len, raw)])
        keys, spans = kernels.parse(
            offsets[:-1], offsets[1:], np.frombuffer(b"".join(raw), np.uint8)
        )
        spans = np.full(len(keys), -1) if spans is None else spans
        ids = Ids(keys, spans, np.frombuffer(b"".join(raw), np.uint8))
        return list(map(repr, ids.values())), keys[:, None] == keys

    same(native, work)


@settings(max_examples=400)
@given(
    st.integers(0, 40),
    st.lists(st.sampled_from([b"a,b\n", b"a,b\n", b"a", b",", b"\n", b"#", b"c" * 63]), max_size=5),
)
def test_split(native, lines, pieces):
    data = np.frombuffer(b"a,b\n" * lines + b"".join(pieces), np.uint8)
    same(native, lambda kernels: [kernels.split(data, ord(","), width) for width in (1, 2, 3)])


def test_split_takes_only_plain_bytes(native):
    plain = set(range(ord("!"), ord("~") + 1)) - set(b'"#`+;')
    for kernels in (native, fallback):
        lines = {byte: np.frombuffer(b"a;b%cc\n" % byte, np.uint8) for byte in range(256)}
        assert {b for b in lines if kernels.split(lines[b], ord(";"), 2) is not None} == plain


def test_every_byte_of_a_text_counts_but_for_its_case(native):
    """At each length, and at the very start of a buffer, where nothing lies before the text."""
    for n in range(1, 50):
        for first in (b"7", b"q"):
            base = first + b"1" * n
            texts = [
                base[:at] + bytes([c]) + base[at + 1 :] for at in range(n + 1) for c in b"2:/aA"
            ]
            edges = np.cumsum([0, *map(len, texts)])
            data = np.frombuffer(b"".join(texts), np.uint8)
            keys = native.parse(edges[:-1], edges[1:], data)[0].tolist()
            assert len(set(keys)) == len(set(zip(keys, map(bytes.lower, texts), strict=True)))
            assert len(set(keys)) == len(set(map(bytes.lower, texts)))
            assert (
                keys
                == native.walk(iter([[x.decode() for x in texts]]), 1, True, True).keys.tolist()
            )
            for key, text in zip(keys, texts, strict=True):
                assert not (text.isdigit() and int(text) < 2**63) or key == int(text)


def test_no_two_ids_of_a_family_share_a_key(native):
    for shape in ("d{}", "{}-a-longer-tail", "passage_{:02}_{}", "{:08}x{:08}"):
        texts = [
            shape.format(i) if shape.count("{") == 1 else shape.format(*divmod(i, 700))
            for i in range(300_000)
        ]
        keys = native.walk(iter([texts]), 1, True, True).keys
        assert len(np.unique(keys)) == len(set(texts))


def test_decimals_are_rounded_as_python_rounds_them(native):
    rng = np.random.default_rng(0)
    wholes = [int(x) >> int(by) for x, by in rng.integers(0, [2**63, 12], (20_000, 2))]
    wholes += [
        (2**53 + 1) * 10**n + nudge for n in range(4) for nudge in (-1, 0, 1)
    ] * 50  # halfway
    digits = [str(whole).zfill(21) for whole in wholes]
    cells = [
        f"{int(x[:at])}.{x[at:]}"
        for x, at in zip(digits, rng.integers(2, 21, len(digits)), strict=True)
    ]
    cells += ["-0", "007", "9" * 19, "0.0000000000000000000001"]
    odd = ["", "-", ".5", "5.", "1.2.3", "1e5", "nan", "--1", "1-"]
    edges = np.cumsum([0, *map(len, cells + odd)])
    data = np.frombuffer("".join(cells + odd).encode(), np.uint8)
    for kernels in (native, fallback):
        values = kernels.decimals(edges[:-1], edges[1:], data)
        np.testing.assert_array_equal(values, [*map(float, cells), *[np.nan] * len(odd)])


SCALARS = [1, -1, 2**70, "a", "é", "\ud800", None, True, b"x", b"\xff", np.str_("7"), UUID(int=5)]
SCALARS += [
    2.0,
    -1.0,
    0.5,
    np.nan,
    np.inf,
    2.0**53,
    np.float64(3),
    np.float16(4),
    np.timedelta64(1, "s"),
]
SCALARS += [np.float32(2**24), np.float32(2**24 - 1), np.int32(-1), np.uint64(2**63), np.uint8(3)]
SCALARS += [np.str_("a\0"), UUID("0123abcd-4567-89ef-fedc-ba9876543210")]
ARRAYS = [np.arange(3), np.ones((1, 2)), np.array(["a"]), np.array([2**32 - 1], ">u4")]
scalars = st.sampled_from(SCALARS)
anything = st.recursive(
    scalars | st.lists(st.tuples(scalars, scalars), max_size=3),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.tuples(inner, inner)
        | st.dictionaries(st.sampled_from([1, -1, "a", None]), inner, max_size=3)
        | st.sampled_from([*ARRAYS, {1}, range(2), Counter("aab")])
    ),
    max_leaves=6,
)


@settings(max_examples=400)
@given(anything, st.booleans())
def test_walk_reads_or_refuses_any_object_alike(native, row, ordered):
    check_walk(native, row, ordered)


@pytest.mark.parametrize("ordered", [True, False])
def test_walk_reads_each_scalar_alike_as_id_and_as_number(native, ordered):
    for x in SCALARS:
        for row in ([x], ["b", x], {x: 1}, {"b": x}, [(x, 1)], [("b", 1), [x, 2]], [("b", x)]):
            check_walk(native, row, ordered)


def check_walk(native, row, ordered):
    def work(kernels):
        try:
            walked = kernels.walk(iter([[5], row]), 100, ordered, True)
        except Unreadable as error:
            return [error.row]
        items = Ids(walked.keys, walked.spans, walked.data)
        values = walked.values[1:] if walked.valued[1] else []
        return [
            list(map(repr, items.values())),
            walked.offsets,
            walked.valued,
            values,
            walked.textual,
        ]

    same(native, work)


def test_walk_reads_dicts_however_they_are_stored(native):
    class Fields:
        def __init__(self):
            self.a, self.b = 1.0, 2.0

    holes = {f"d{i}": float(i) for i in range(200)}
    for i in range(0, 200, 3):
        del holes[f"d{i}"]
    rows = [
        {},
        vars(Fields()),
        holes,
        {"a": 1.0, 5: 2.0},
        dict.fromkeys(map(str, range(70_000)), 1),
    ]
    walked = native.walk(iter(rows * 2), 10**6, True, True)
    items = Ids(walked.keys, walked.spans, walked.data)
    assert list(map(str, items.values())) == [str(key) for row in rows * 2 for key in row]
    assert walked.values.tolist() == [value for row in rows * 2 for value in row.values()]


@pytest.mark.parametrize("kind", [dict, list])
def test_no_collection_can_empty_a_row_while_it_is_read(native, kind):
    row, started = kind((f"a long item {i:020}", 1.0) for i in range(5000)), []

    def rows():
        started.append(True)
        yield row

    thresholds = gc.get_threshold()
    gc.callbacks.append(lambda *_: started and row.clear())
    gc.set_threshold(1)
    try:
        walked = native.walk(rows(), 1, True, True)
    finally:
        gc.callbacks.pop()
        gc.set_threshold(*thresholds)
    assert len(walked.keys) in (0, 5000)
    assert gc.isenabled()


@pytest.mark.parametrize(
    "first", ["1", "12345678", "123456789", "0", "07", "1/", "1:", "-1", "", "é"]
)
def test_keys_of_digits_are_read_as_in_a_list(native, first):
    keys = [first, *(str(7 * 10**n - 1) for n in range(1, 10)), "9", "x", "8"]
    walked = native.walk(iter([{key: at for at, key in enumerate(keys)}]), 99, True, True)
    ids = Ids(walked.keys, walked.spans, walked.data, walked.textual)
    assert ids.to_numpy().tolist() == keys and walked.values.tolist() == list(range(len(keys)))
    assert ids.keys.tolist() == read(native, [keys])[1].keys.tolist()


@pytest.mark.parametrize(
    "odd", ["a", "Ab", "a.0", "ab ", " ab", ":b", "x" * 16, "x" * 17, "7", "é"]
)
def test_keys_of_letters_are_read_as_in_a_list(native, odd):
    rows = [[f"Doc{n}" for n in range(at)] + [odd, "last"] for at in (0, 1, 127, 128, 13_000)]
    walked = native.walk(iter([dict.fromkeys(row, 2) for row in rows]), 10**6, True, True)
    ids = Ids(walked.keys, walked.spans, walked.data, walked.textual)
    assert ids.to_numpy().tolist() == [key for row in rows for key in row]
    assert ids.keys.tolist() == read(native, rows)[1].keys.tolist() and set(walked.values) == {2}


def test_walk_grows_its_buffers(native):
    rows = [[f"item {i}" * 3 for i in range(3000)], dict.fromkeys(range(9000), 1.0), list(range(9))]
    walked = native.walk(iter(rows), 10, True, True), native.walk(iter(rows), 13_000, True, True)
    assert [len(one.valued) for one in walked] == [1, 3]
    items = Ids(walked[1].keys, walked[1].spans, walked[1].data)
    assert items.values() == [item for row in rows for item in row]
    assert native.walk(iter([[1]] * 9000), 10**6, True, True).offsets.tolist() == list(range(9001))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@given(seed=st.integers(0, 999), width=st.integers(1, 100), k=st.integers(1, 12))
def test_scan_and_count(native, dtype, seed, width, k):
    rng = np.random.default_rng(seed)
    block = rng.choice([np.nan, -np.inf, -1, 0, 1, 2, np.inf], (4, width)).astype(dtype)
    priority = rng.permutation(2 * width)

    def work(kernels):
        best, priorities = np.full((4, k), -np.inf, dtype), np.full((4, k), 10**6)
        for half in (priority[:width], priority[width:]):
            kernels.scan(block, half, best, priorities)
        yield from (best[:, 0], priorities[:, 0], np.sort(best), np.sort(priorities))
        rows, columns = np.nonzero(~np.isnan(block))
        offsets = np.searchsorted(rows, np.arange(5))
        yield from kernels.count(block, offsets, columns.copy(), priority[:width])

    same(native, work)


def test_no_kernel_or_back_end_leaves_the_width_of_an_integer_to_numpy():
    """Before NumPy 2, the default on Windows has 32 bits, which the compiled kernels refuse."""
    folders = ["_core/kernels", "_match/backends"]
    paths = [path for name in folders for path in (ROOT / "src/rankgauge" / name).rglob("*.py")]
    calls = [
        (path.name, ast.unparse(node))
        for path in paths
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Call) and ast.unparse(node.func) in ("np.arange", "np.full")
    ]
    assert len(calls) > 20
    assert [call for call in calls if not re.search(r"np\.(u?int\d|inf)|dtype", call[1])] == []
