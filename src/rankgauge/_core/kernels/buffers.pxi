from cpython.object cimport PyObject
from cpython.unicode cimport PyUnicode_AsUTF8String

from sys import modules

from rankgauge._core.kernels.objects import encoded, number, written

cdef extern from "objects.h":
    bint read_small_int(PyObject* value, int64_t* out)
    bint read_number(PyObject* value, double* out)
    const uint8_t* read_ascii(PyObject* value, int64_t* length)

cdef extern from "Python.h":
    int PyGC_Disable()
    int PyGC_Enable()

cdef object float32 = np.float32, float64 = np.float64, numpy_str = np.str_
cdef frozenset NUMPY_INTS = frozenset([np.dtype(code).type for code in np.typecodes["AllInteger"]])


cdef inline bint is_among(kind, frozenset kinds) except -1:
    return type(kind) is type and kind in kinds  # a metaclass could run code, or have no hash


cdef bint is_plain_number(value) except -1:
    return type(value) is float32 or type(value) is bool or is_among(type(value), NUMPY_INTS)


cdef bytes uuid_text(bytes number):
    """Write a UUID as str() does, but faster."""
    cdef const char* digits = "0123456789abcdef"
    cdef const uint8_t* raw = number
    cdef char text[36]
    cdef int i, n = 0
    for i in range(16):
        if i in (4, 6, 8, 10):
            text[n] = c'-'
            n += 1
        text[n], text[n + 1] = digits[raw[i] >> 4], digits[raw[i] & 15]
        n += 2
    return text[:36]


cdef object grown(array, int64_t used, int64_t size):
    """NumPy's copy would let other threads run, while a walk holds borrowed references."""
    larger = np.empty(size, array.dtype)
    cdef uint8_t[::1] source = array.view(np.uint8), target = larger.view(np.uint8)
    memcpy(&target[0], &source[0], used * <int64_t>array.itemsize)
    return larger


@cython.final
cdef class Buffers:
    """Growing arrays of ids and values. Spans are filled in only up to the last text.

    A plain id or number is of one of Python's or NumPy's own types, so reading it runs no code of
    the user's. The methods for those say whether the object was one. `written` and `number` decide
    about the rest.
    """

    cdef int64_t[::1] keys, spans
    cdef double[::1] values
    cdef uint8_t[::1] data
    cdef int64_t n, n_spans, n_values, n_bytes, full
    cdef bint textual

    def __cinit__(self, int64_t full):
        """Start small: the first write to a large array clears a huge page, which takes 0.1 ms."""
        cdef int64_t size = min(full, 12_000)
        self.full = full
        self.keys, self.spans = np.empty(size, np.int64), np.empty(size, np.int64)
        self.values, self.data = np.empty(size), np.empty(BLOCK * size, np.uint8)

    # Growing has methods of its own, since one that assigns a memoryview is slow even to enter.
    # It must not start a collection, whose callbacks could change the row that is being read.
    cdef int grow(self, int64_t size) except -1:
        cdef bint collecting = PyGC_Disable()
        try:
            self.keys = grown(self.keys.base, self.n, size)
            self.spans = grown(self.spans.base, self.n_spans, size)
            self.values = grown(self.values.base, self.n_values, size)
        finally:
            if collecting:
                PyGC_Enable()
        return 0

    cdef int grow_data(self, int64_t size) except -1:
        cdef bint collecting = PyGC_Disable()
        try:
            self.data = grown(self.data.base, self.n_bytes, size)
        finally:
            if collecting:
                PyGC_Enable()
        return 0

    cdef inline int reserve(self, int64_t more) except -1:
        if self.n + more > self.keys.shape[0]:
            self.grow(max(2 * self.keys.shape[0], self.n + more, self.full))
        return 0

    cdef inline void fill_spans(self) noexcept:
        while self.n_spans < self.n:
            self.spans[self.n_spans] = -1
            self.n_spans += 1

    cdef inline int put_text(self, PyObject* owner, const uint8_t* text, int64_t length) except -1:
        cdef int64_t n = self.n, end = self.n_bytes + max(length, BLOCK)
        if key_of(<uint8_t*>owner, text, length, &self.keys[n]):
            if end > self.data.shape[0]:
                self.grow_data(max(2 * end, BLOCK * self.full))
            if self.n_spans < n:
                self.fill_spans()
            self.spans[n], self.n_spans, self.n_bytes = (end - length) << SPAN_BITS | length, n + 1, end
            copy_back(&self.data[end], <uint8_t*>owner, text, length)
        self.n = n + 1
        return 0

    cdef inline bint put_plain(self, PyObject* item, bint slots) except -1:
        cdef int64_t key, length
        cdef const uint8_t* text
        if read_small_int(item, &key) and (slots or key != EMPTY):
            self.keys[self.n] = key
            self.n += 1
            return True
        text = read_ascii(item, &length)
        if text and length <= MAX_ID_BYTES:
            self.textual = True
            self.put_text(item, text, length)
            return True
        return self.put_converted(<object>item, slots)

    cdef bint put_converted(self, item, bint slots) except -1:
        cdef object kind = type(item)
        cdef double real
        cdef bytes text
        if kind is float or kind is float64 or kind is float32:
            real = item
            if fabs(real) < (2.0**24 if kind is float32 else 2.0**53) and real == <int64_t>real:
                item = <int64_t>real
            elif real != real and slots:
                item = EMPTY
            else:
                return False
            return self.put_plain(<PyObject*>item, slots)
        if is_among(kind, NUMPY_INTS) or (item is None and slots):
            item = EMPTY if item is None else int(item)
            return self.put_plain(<PyObject*>item, slots)
        if kind is str or kind is numpy_str:
            try:
                text = PyUnicode_AsUTF8String(item)
            except UnicodeEncodeError:
                return False
            if kind is numpy_str and text.endswith(b"\0"):  # which its written form lacks
                return False
        elif kind is bytes and item.isascii():
            text = item
        elif kind is int:
            text = str(item).encode()
        elif kind is getattr(modules.get("uuid"), "UUID", None):
            text = uuid_text(item.int.to_bytes(16))
        else:
            return False
        if len(text) > MAX_ID_BYTES:
            return False
        self.textual |= kind is not int
        self.put_bytes(text)
        return True

    cdef int put_other(self, item, bint slots) except -1:
        item = written(item, slots)
        if not isinstance(item, str) and self.put_plain(<PyObject*>item, slots):
            return 0
        self.textual |= isinstance(item, str)
        return self.put_bytes(encoded(item))

    cdef int put_bytes(self, bytes text) except -1:
        return self.put_text(<PyObject*>text, text, len(text))

    cdef inline bint set_plain_value(self, int64_t at, PyObject* value) except -1:
        if read_number(value, &self.values[at]):
            return True
        if not is_plain_number(<object>value):
            return False
        self.values[at] = <object>value
        return True

    cdef inline bint undo(self, int64_t start) noexcept:
        """Take back the ids from `start` on, and return False."""
        self.n, self.n_spans = start, min(self.n_spans, start)
        return False
