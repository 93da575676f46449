cdef enum:  # as in layout.py
    EMPTY = -1
    ABSENT = -1
    ALMOST = -2
    SPAN_BITS = 24
    MAX_ID_BYTES = 0xFFFFFF
    INPUT = 0
    TEXT_DESCENDING = 1
    VALUE_ASCENDING = 2

cdef enum:
    AHEAD = 24  # steps of a loop that pass while a cache miss is served

cdef extern from "loops.h" nogil:
    const uint64_t GOLDEN
    int bit_length(uint64_t value)
    void prefetch(const void* address)

cdef extern from "text.h" nogil:
    enum: BLOCK
    int64_t hash_without_case(const uint8_t* floor, const uint8_t* text, int64_t n)
    bint read_digits(const uint8_t* floor, const uint8_t* text, int64_t n, uint64_t* out)
    void copy_back(uint8_t* target_end, const uint8_t* floor, const uint8_t* text, int64_t n)
    bint equal_text(const uint8_t*, const uint8_t*, const uint8_t*, const uint8_t*, int64_t n)
    int digits_of(uint64_t value)
    uint64_t power_of_ten(int exponent)

ctypedef fused Place:
    int
    int64_t


cdef struct Column:
    const int64_t* keys
    const int64_t* spans  # NULL without text
    const uint8_t* data
    int64_t n


cdef Column column(ids) except *:
    """Borrow the arrays of a column of ids, which the caller keeps alive."""
    cdef const int64_t[::1] keys = ids.keys, spans
    cdef const uint8_t[::1] data
    cdef Column out = Column(&keys[0], NULL, NULL, keys.shape[0])
    if ids.spans is not None:
        spans, data = ids.spans, ids.data
        out.spans, out.data = &spans[0], &data[0]
    return out


cdef inline int64_t span_at(const Column* ids, int64_t i) noexcept nogil:
    return ids.spans[i] if ids.spans else -1


cdef inline bint same_text(const Column* a, int64_t i, const Column* b, int64_t j) noexcept nogil:
    """Confirm that two ids with equal keys are the same."""
    cdef int64_t x = span_at(a, i), y = span_at(b, j)
    if x < 0 or y < 0:
        return x == y
    return (x & MAX_ID_BYTES) == (y & MAX_ID_BYTES) and equal_text(
        a.data, a.data + (x >> SPAN_BITS), b.data, b.data + (y >> SPAN_BITS), x & MAX_ID_BYTES
    )


cdef inline bint is_space(uint8_t c) noexcept nogil:
    return c == 32 or 9 <= c <= 13


cdef inline bint read_integer(
    const uint8_t* floor, const uint8_t* text, int64_t n, int64_t* out
) noexcept nogil:
    cdef bint negative = n > 1 and text[0] == c'-'
    cdef uint64_t value = 0
    if n == 0 or n - negative > 19 or text[0] > c'9' or (negative and text[1] == c'0'):
        return False
    if not read_digits(floor, text + negative, n - negative, &value):
        return False
    out[0] = <int64_t>(0 - value if negative else value)
    return value <= <uint64_t>INT64_MAX + negative


cdef bint loose_key_of(
    const uint8_t* floor, const uint8_t* text, int64_t length, int64_t* key
) noexcept nogil:
    cdef int64_t n = length
    while n and is_space(text[0]):
        text += 1
        n -= 1
    while n and is_space(text[n - 1]):
        n -= 1
    if n > 2 and text[n - 2] == c'.' and text[n - 1] == c'0':
        n -= 2
    while n > 1 and text[0] == c'0':
        text += 1
        n -= 1
    cdef bint integer = read_integer(floor, text, n, key)
    if not integer:
        key[0] = hash_without_case(floor, text, n)
    if key[0] == EMPTY:
        key[0] = INT64_MIN
        return True
    return not integer or n != length


cdef inline bint key_of(
    const uint8_t* floor, const uint8_t* text, int64_t n, int64_t* key
) noexcept nogil:
    """Set the key of a written id, and say whether its text must be kept."""
    if n > 1 and text[0] > c'0' and text[n - 1] > c' ' and text[n - 2] != c'.':  # its own loose form
        if text[0] <= c'9' and n < 19 and read_digits(floor, text, n, <uint64_t*>key):
            return False
        key[0] = hash_without_case(floor, text, n)
        if key[0] != EMPTY and (n != 19 or text[0] > c'9'):
            return True
    return loose_key_of(floor, text, n, key)


cdef inline const uint8_t* text_of(
    const Column* ids, int64_t i, uint8_t* end, int64_t* n
) noexcept nogil:
    """Return an id's written form. An integer is written into the 20 bytes before `end`."""
    cdef int64_t span = span_at(ids, i), key = ids.keys[i]
    if span >= 0:
        n[0] = span & MAX_ID_BYTES
        return ids.data + (span >> SPAN_BITS)
    cdef uint64_t value = 0 - <uint64_t>key if key < 0 else <uint64_t>key
    cdef uint8_t* start = end
    while value or start == end:
        start -= 1
        start[0] = c'0' + value % 10
        value //= 10
    if key < 0:
        start -= 1
        start[0] = c'-'
    n[0] = end - start
    return start


cdef inline int compare_text(const Column* ids, int64_t i, int64_t j) noexcept nogil:
    cdef uint8_t first[20]
    cdef uint8_t second[20]
    cdef int64_t n, m
    cdef uint64_t x = ids.keys[i], y = ids.keys[j]
    if span_at(ids, i) < 0 and span_at(ids, j) < 0 and <int64_t>(x | y) >= 0:
        n, m = digits_of(x), digits_of(y)  # pad both to 19 digits, and no text need be written
        x, y = x * power_of_ten(19 - n), y * power_of_ten(19 - m)
        return (x > y) - (x < y) if x != y else n - m
    cdef const uint8_t* a = text_of(ids, i, &first[0] + 20, &n)
    cdef const uint8_t* b = text_of(ids, j, &second[0] + 20, &m)
    return memcmp(a, b, min(n, m)) or (n > m) - (n < m)


cdef inline bint wins_tie(const Column* ids, int ties, int64_t i, int64_t j) noexcept nogil:
    cdef int sign
    if ties == INPUT:
        return i < j
    cdef bint x = span_at(ids, i) >= 0, y = span_at(ids, j) >= 0
    if ties == TEXT_DESCENDING or (x and y):
        sign = compare_text(ids, i, j)
    elif x or y:
        sign = x - y
    else:
        sign = (ids.keys[i] > ids.keys[j]) - (ids.keys[i] < ids.keys[j])
    if sign == 0:
        return i < j
    return (sign < 0) == (ties == VALUE_ASCENDING)


def parse(const Place[:] starts, const Place[:] ends, const uint8_t[::1] data):
    cdef int64_t i, start, length, key = 0, span = -1, previous = -1, n = starts.shape[0]
    cdef bint any_text = False
    cdef const uint8_t* floor = &data[0]
    out_keys, out_spans = np.empty(n, np.int64), np.empty(n, np.int64)
    cdef int64_t[::1] keys = out_keys, spans = out_spans
    # In a column of users, most ids repeat the one before, and can share its key and its text.
    cdef bint in_runs = True
    cdef int64_t fresh = 0
    with nogil:
        for i in range(n):
            start, length = starts[i], ends[i] - starts[i]
            if not (
                in_runs
                and length == previous
                and equal_text(floor, floor + starts[i - 1], floor, floor + start, length)
            ):
                span = start << SPAN_BITS | length if key_of(floor, floor + start, length, &key) else -1
                any_text |= span >= 0
                fresh += 1
                in_runs = 2 * fresh < i + 64
            keys[i], spans[i], previous = key, span, length
    return out_keys, out_spans if any_text else None


def whole(const floating[::1] floats, double limit):
    cdef int64_t i
    cdef bint exact = True
    out = np.empty(floats.shape[0], np.int64)
    cdef int64_t[::1] keys = out
    with nogil:
        for i in range(floats.shape[0]):
            keys[i] = <int64_t>floats[i] if fabs(floats[i]) < limit else 0
            exact &= keys[i] == floats[i]
    return out if exact else None


def smallest(ids):
    cdef Column held = column(ids)
    cdef int64_t i, least = 0
    with nogil:
        for i in range(1, held.n):
            if wins_tie(&held, VALUE_ASCENDING, i, least):
                least = i
    return least


cdef int64_t text_size(const int64_t[::1] spans) noexcept:
    cdef int64_t i, size = 0
    with nogil:
        for i in range(spans.shape[0]):
            size += spans[i] & MAX_ID_BYTES if spans[i] >= 0 else 0
    return size


def compact(columns):
    cdef Column ids
    cdef int64_t i, length, n = sum([len(one.keys) for one in columns])
    cdef int64_t size = sum([text_size(one.spans) for one in columns if one.spans is not None])
    out_spans, out_data = np.empty(n, np.int64), np.empty(BLOCK + size, np.uint8)
    cdef int64_t[::1] moved = out_spans
    cdef uint8_t[::1] copy = out_data
    for one in reversed(columns):  # from the end, since each copy spills over the text before it
        ids = column(one)
        n -= ids.n
        with nogil:
            for i in reversed(range(ids.n)):
                moved[n + i] = -1
                if span_at(&ids, i) >= 0:
                    prefetch(ids.data + (ids.spans[max(i - AHEAD, 0)] >> SPAN_BITS))
                    length = ids.spans[i] & MAX_ID_BYTES
                    copy_back(&copy[BLOCK + size], ids.data, ids.data + (ids.spans[i] >> SPAN_BITS), length)
                    size -= length
                    moved[n + i] = size << SPAN_BITS | length
    return out_spans, out_data[BLOCK:]
