from cpython.dict cimport PyDict_Next, PyDict_Size
from cpython.sequence cimport PySequence_Fast_GET_SIZE, PySequence_Fast_ITEMS

from collections import Counter, defaultdict
from collections.abc import Mapping

from rankgauge._core.kernels.objects import Unreadable, Walked, plain_row

cdef extern from "objects.h":
    int64_t read_small_ints(PyObject** values, int64_t n, int64_t* out)
    int64_t read_numbered(PyObject** keys, PyObject** values, int64_t n, int64_t* ids, double* numbers)
    int64_t read_named(
        PyObject** keys, PyObject** values, int64_t n, int64_t* ids, double* numbers,
        int64_t* spans, uint8_t* data, int64_t used, int span_bits,
    )

cdef enum:
    DRAWN = 128

cdef object ndarray = np.ndarray, INT32 = np.dtype(np.int32), INT64 = np.dtype(np.int64)
cdef frozenset DICTS = frozenset([defaultdict, Counter])  # which iterate as a dict does
cdef tuple NESTED = (tuple, list, dict, ndarray)


cdef int put_sequence(Buffers out, row, bint slots) except -1:
    cdef int64_t i = 0, n = PySequence_Fast_GET_SIZE(row)
    out.reserve(n)
    if slots:
        i = read_small_ints(PySequence_Fast_ITEMS(row), n, &out.keys[out.n])
        out.n += i
    while i < min(n, PySequence_Fast_GET_SIZE(row)):  # an id's own code could shrink the list
        if i + AHEAD < PySequence_Fast_GET_SIZE(row):
            prefetch(PySequence_Fast_ITEMS(row)[i + AHEAD])
        if not out.put_plain(PySequence_Fast_ITEMS(row)[i], slots):
            out.put_other(<object>PySequence_Fast_ITEMS(row)[i], slots)
        i += 1
    return 0


cdef inline bint put_plain_entry(Buffers out, PyObject* key, PyObject* value) except -1:
    cdef int64_t length = 0
    cdef const uint8_t* text = read_ascii(key, &length)
    if not out.set_plain_value(out.n, value):
        return False
    if not text or length > MAX_ID_BYTES:
        return out.put_plain(key, False)
    out.textual = True  # the usual key, without the cost of a call
    out.put_text(key, text, length)
    return True


cdef int64_t put_usual_entries(Buffers out, PyObject** keys, PyObject** values, int64_t n) except -1:
    """Append entries as far as their keys are of one usual kind, and return how far that is."""
    cdef int64_t at = out.n, done
    if out.n_spans == at and out.n_bytes + n * BLOCK <= out.data.shape[0]:
        done = read_named(
            keys, values, n, &out.keys[at], &out.values[at], &out.spans[at], &out.data[0],
            out.n_bytes, SPAN_BITS,
        )
        out.n_spans += done
        out.n_bytes += done * BLOCK
        at += done
    if at == out.n:
        at += read_numbered(keys, values, n, &out.keys[at], &out.values[at])
    done, out.n = at - out.n, at
    out.textual |= done > 0
    return done


cdef bint put_plain_dict(Buffers out, row) except -1:
    """Append a dict of plain ids and numbers, or else leave all as it was and say so."""
    cdef Py_ssize_t at = 0
    cdef PyObject* keys[DRAWN]
    cdef PyObject* values[DRAWN]
    cdef int64_t i, drawn, n = PyDict_Size(row)
    cdef int64_t start = out.n
    out.reserve(n)
    while n:
        drawn = min(n, DRAWN)
        n -= drawn
        # Drawing an entry reads its key. In a loop of nothing else, many are fetched at once.
        for i in range(drawn):
            if not PyDict_Next(row, &at, &keys[i], &values[i]):
                return out.undo(start)
            prefetch(keys[i])  # a string's head and its text may lie on two cache lines
            prefetch(<char*>keys[i] + 56)
        for i in range(put_usual_entries(out, keys, values, drawn), drawn):
            if not put_plain_entry(out, keys[i], values[i]):
                return out.undo(start)
    out.n_values = out.n
    return True


cdef bint put_plain_pairs(Buffers out, row, bint slots) except -1:
    """The same for a list of (id, number) pairs."""
    cdef int64_t i, n = PySequence_Fast_GET_SIZE(row), start = out.n
    out.reserve(n)
    for i in range(n):
        pair = <object>PySequence_Fast_ITEMS(row)[i]
        if not (
            (type(pair) is tuple or type(pair) is list)
            and PySequence_Fast_GET_SIZE(pair) == 2
            and out.set_plain_value(out.n, PySequence_Fast_ITEMS(pair)[1])
            and out.put_plain(PySequence_Fast_ITEMS(pair)[0], slots)
        ):
            return out.undo(start)
    out.n_values = out.n
    return True


cdef bint put_integers(Buffers out, row) except -1:
    """Append an array, if it is flat and int64 can hold all of its type."""
    cdef const int[:] narrow
    cdef const int64_t[:] wide
    dtype = row.dtype
    if row.ndim != 1 or not (
        dtype is INT32 or dtype is INT64 or (dtype.kind in "iu" and dtype.itemsize < 8)
    ):
        return False
    cdef int64_t i, n = len(row)
    out.reserve(n)
    if dtype is INT32:
        narrow = row
        for i in range(n):
            out.keys[out.n + i] = narrow[i]
    else:
        wide = row if dtype is INT64 else row.astype(INT64)
        for i in range(n):
            out.keys[out.n + i] = wide[i]
    out.n += n
    return True


cdef bint put_row(Buffers out, row, bint ordered, bint slots, split) except -1:
    """Append a row, and say whether it has values."""
    cdef int64_t i, start = out.n
    cdef object kind = type(row)
    if kind is set and not ordered:
        row, kind = list(row), list
    if kind is list or kind is tuple:
        first = <object>PySequence_Fast_ITEMS(row)[0] if PySequence_Fast_GET_SIZE(row) else 0
        if type(first) is int or type(first) is str or not isinstance(first, NESTED):
            put_sequence(out, row, slots)
            return False
        if put_plain_pairs(out, row, slots):
            return not ordered
    elif kind is dict or is_among(kind, DICTS):
        if put_plain_dict(out, row):
            return True
    elif kind is ndarray and slots and put_integers(out, row):
        return False
    items, values = split(row, ordered)
    put_sequence(out, items, slots and not isinstance(row, Mapping))
    if values is None:
        return False
    for i, value in zip(range(start, out.n), values):
        if not out.set_plain_value(i, <PyObject*>value):
            out.values[i] = number(value)
    out.n_values = out.n
    return True


def walk(rows, int64_t budget, bint ordered, bint slots, split=plain_row):
    cdef Buffers out = Buffers(min(budget, 1 << 20) + 2048)
    cdef int64_t n = 0
    cdef int64_t[::1] offsets = np.zeros(1024, np.int64)
    cdef uint8_t[::1] valued = np.empty(1024, np.uint8)
    for row in rows:
        if n + 1 == offsets.shape[0]:
            offsets, valued = grown(offsets.base, n + 1, 4 * n), grown(valued.base, n, 4 * n)
        try:
            valued[n] = put_row(out, row, ordered, slots, split)
        except Unreadable as error:
            error.row, error.at = n, out.n - offsets[n]
            raise
        n += 1
        offsets[n] = out.n
        if out.n + n >= budget:
            break
    spans = None
    if out.n_spans:
        out.fill_spans()
        spans = out.spans.base[: out.n]
    return Walked(
        offsets.base[: n + 1],
        out.keys.base[: out.n],
        spans,
        out.data.base[: out.n_bytes],
        out.values.base[: out.n],
        valued.base[:n].view(bool),
        out.textual,
    )
