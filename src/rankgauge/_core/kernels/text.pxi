cdef extern from "text.h" nogil:
    double quotient(uint64_t whole, int places)
    int64_t find_edges(const uint8_t* data, int64_t size, uint8_t separator, int* edges, int64_t* lines)


def split(const uint8_t[::1] data, uint8_t separator, int64_t width):
    cdef int64_t i, n, lines = 0, size = data.shape[0]
    cdef bint regular
    out = np.empty(1 + size // 2 + 64, np.int32)
    cdef int[::1] edges = out
    with nogil:
        edges[0] = -1
        n = find_edges(&data[0], size, separator, &edges[1], &lines)
        regular = n == lines * width and edges[n] == size - 1
        for i in range(lines if regular else 0):
            regular &= data[edges[(i + 1) * width]] == c'\n'
    return out[: n + 1] if regular else None


cdef inline double decimal(const uint8_t* floor, const uint8_t* text, int64_t n) noexcept nogil:
    cdef uint64_t whole = 0, fraction = 0
    cdef int64_t places, point = 0
    while point < min(n, 19) and <uint8_t>(text[point] - c'0') <= 9:
        whole = whole * 10 + (text[point] - c'0')
        point += 1
    places = n - point - 1
    if point == 0 or places < 0:
        return <double>whole if point else NAN
    if places == 0 or text[point] != c'.':
        return NAN
    point += 1
    while n - point > 19 and text[point] == c'0':
        point += 1
    if n - (1 if whole else point) > 19 or not read_digits(floor, text + point, n - point, &fraction):
        return NAN
    return quotient(whole * power_of_ten(n - point) + fraction, places)


def decimals(const Place[:] starts, const Place[:] ends, const uint8_t[::1] data):
    cdef int64_t i, start
    cdef bint negative
    out = np.empty(starts.shape[0])
    cdef double[::1] values = out
    with nogil:
        for i in range(starts.shape[0]):
            negative = starts[i] < ends[i] and data[starts[i]] == c'-'
            start = starts[i] + negative
            values[i] = decimal(&data[0], &data[start], ends[i] - start) * (1 - 2 * negative)
    return out
