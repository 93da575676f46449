from cpython.dict cimport PyDict_Next
from cpython.object cimport PyObject
from cpython.sequence cimport PySequence_Fast_GET_SIZE, PySequence_Fast_ITEMS

from collections.abc import Mapping

from rankgauge._kernels.objects import Unreadable, Walked, encoded, number, plain_row, written

cdef extern from "objects.h":
    bint read_small_int(PyObject* value, int64_t* out)
    int64_t read_small_ints(PyObject** values, int64_t n, int64_t* out)
    void** text_entries(PyObject* row)
    void prefetch_entry(void** entry, Py_ssize_t stride)
    bint read_number(PyObject* value, double* out)
    ctypedef struct PyDictObject:
        void* ma_keys
    const uint8_t* read_ascii(PyObject* value, int64_t* length)

cdef object ndarray = np.ndarray, int32 = np.int32, int64 = np.int64, float32 = np.float32
cdef object INT32 = np.dtype(np.int32), INT64 = np.dtype(np.int64)


cdef object grown(array, int64_t used, int64_t size):
    larger = np.empty(size, array.dtype)
    larger[:used] = array[:used]
    return larger


@cython.final
cdef class Buffers:
    """Growing arrays of ids and values. Spans are filled in only up to the last text."""

    cdef int64_t[::1] keys, spans
    cdef double[::1] values
    cdef uint8_t[::1] data
    cdef int64_t n, n_spans, n_values, n_bytes
    cdef bint textual
    cdef void** last_entries

    def __cinit__(self, int64_t size):
        self.keys, self.spans = np.empty(size, np.int64), np.empty(size, np.int64)
        self.values, self.data = np.empty(size), np.empty(BLOCK * size, np.uint8)

    # Growing has methods of its own, since one that assigns a memoryview is slow even to enter.
    cdef int grow(self, int64_t size) except -1:
        self.keys = grown(self.keys.base, self.n, size)
        self.spans = grown(self.spans.base, self.n_spans, size)
        self.values = grown(self.values.base, self.n_values, size)
        return 0

    cdef int grow_data(self, int64_t size) except -1:
        self.data = grown(self.data.base, self.n_bytes, size)
        return 0

    cdef inline int reserve(self, int64_t more) except -1:
        if self.n + more > self.keys.shape[0]:
            self.grow(max(2 * self.keys.shape[0], self.n + more))
        return 0

    cdef inline void fill_spans(self) noexcept:
        while self.n_spans < self.n:
            self.spans[self.n_spans] = -1
            self.n_spans += 1

    cdef inline int put_text(self, PyObject* owner, const uint8_t* text, int64_t length) except -1:
        cdef int64_t n = self.n, end = self.n_bytes + max(length, BLOCK)
        if key_of(<uint8_t*>owner, text, length, &self.keys[n]):
            if end > self.data.shape[0]:
                self.grow_data(2 * end)
            if self.n_spans < n:
                self.fill_spans()
            self.spans[n], self.n_spans, self.n_bytes = (end - length) << SPAN_BITS | length, n + 1, end
            copy_back(&self.data[end], <uint8_t*>owner, text, length)
        self.n = n + 1
        return 0

    cdef inline int put(self, PyObject* item, bint slots) except -1:
        cdef int64_t key, length
        cdef const uint8_t* text
        if read_small_int(item, &key) and (slots or key != EMPTY):
            self.keys[self.n] = key
            self.n += 1
            return 0
        text = read_ascii(item, &length)
        if text and length <= MAX_ID_BYTES:
            self.textual = True
            return self.put_text(item, text, length)
        return self.put_other(<object>item, slots)

    cdef int put_other(self, item, bint slots) except -1:
        cdef bytes text
        if type(item) is int64 or type(item) is int32:
            item = int(item)
            return self.put(<PyObject*>item, slots)
        if type(item) is not int and type(item) is not str:
            item = written(item, slots)
        if item is None:
            self.keys[self.n] = EMPTY
            self.n += 1
            return 0
        self.textual |= isinstance(item, str)
        text = encoded(item)
        return self.put_text(<PyObject*>text, text, len(text))

    cdef int put_sequence(self, row, bint slots) except -1:
        cdef int64_t i = 0, n = PySequence_Fast_GET_SIZE(row)
        self.reserve(n)
        if slots:
            i = read_small_ints(PySequence_Fast_ITEMS(row), n, &self.keys[self.n])
            self.n += i
        while i < min(n, PySequence_Fast_GET_SIZE(row)):  # an id's own code could shrink the list
            if i + 8 < PySequence_Fast_GET_SIZE(row):
                prefetch(PySequence_Fast_ITEMS(row)[i + 8])
            self.put(PySequence_Fast_ITEMS(row)[i], slots)
            i += 1
        return 0

    cdef bint put_plain_dict(self, dict row) except -1:
        """Append a dict of plain ids and numbers, or else leave all as it was and say so.

        No code of the user's runs here, so the references can stay borrowed.
        """
        cdef Py_ssize_t at = 0
        cdef PyObject* key
        cdef PyObject* value
        cdef const uint8_t* text
        cdef int64_t i, length = 0, n = len(row), start = self.n
        cdef void** entries = text_entries(<PyObject*>row)
        cdef int64_t known = n if entries else 0
        cdef Py_ssize_t stride = <char*>entries - <char*>self.last_entries
        self.last_entries = entries
        self.reserve(n)
        prefetch(<char*>(<PyDictObject*>row).ma_keys + stride)
        for i in range(min(known, AHEAD)):
            prefetch_entry(entries + 2 * i, stride)
        for i in range(n):
            if i + AHEAD < known:
                prefetch_entry(entries + 2 * (i + AHEAD), stride)
            PyDict_Next(row, &at, &key, &value)
            text = read_ascii(key, &length)
            if not read_number(value, &self.values[self.n]) or not (
                length <= MAX_ID_BYTES if text else read_small_int(key, &length)
            ):
                self.n, self.n_spans = start, min(self.n_spans, start)
                return False
            if text:
                self.textual = True
                self.put_text(key, text, length)
            else:
                self.put(key, False)
        self.n_values = self.n
        return True

    cdef int put_array(self, row) except -1:
        cdef const int[:] narrow
        cdef const int64_t[:] wide
        cdef int64_t i, n = len(row)
        self.reserve(n)
        if row.dtype is INT32:
            narrow = row
            for i in range(n):
                self.keys[self.n + i] = narrow[i]
        else:
            wide = row
            for i in range(n):
                self.keys[self.n + i] = wide[i]
        self.n += n
        return 0

    cdef bint put_row(self, row, bint ordered, bint slots, split) except -1:
        """Append a row, and say whether it has values."""
        cdef int64_t i, start = self.n
        cdef object kind = type(row)
        if kind is dict and self.put_plain_dict(row):
            return True
        if kind is list and len(<list>row) and type((<list>row)[0]) is int:
            self.put_sequence(row, slots)
            return False
        if kind is set and not ordered:
            row, kind = list(row), list
        if (kind is list or kind is tuple) and not (
            len(row) and isinstance(row[0], (tuple, list, dict, ndarray))
        ):
            self.put_sequence(row, slots)
            return False
        if slots and kind is ndarray and row.ndim == 1 and (row.dtype is INT32 or row.dtype is INT64):
            self.put_array(row)
            return False
        items, values = split(row, ordered)
        self.put_sequence(items, slots and not isinstance(row, Mapping))
        if values is None:
            return False
        for i, value in zip(range(start, self.n), values):
            if not read_number(<PyObject*>value, &self.values[i]):
                self.values[i] = value if type(value) is float32 else number(value)
        self.n_values = self.n
        return True


def walk(rows, int64_t budget, bint ordered, bint slots, split=plain_row):
    cdef Buffers out = Buffers(min(budget, 1 << 19) + 2048)
    cdef int64_t n = 0
    cdef int64_t[::1] offsets = np.zeros(1024, np.int64)
    cdef uint8_t[::1] valued = np.empty(1024, np.uint8)
    for row in rows:
        if n + 1 == offsets.shape[0]:
            offsets, valued = grown(offsets.base, n + 1, 4 * n), grown(valued.base, n, 4 * n)
        try:
            valued[n] = out.put_row(row, ordered, slots, split)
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
