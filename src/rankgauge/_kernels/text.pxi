cdef extern from "loops.h" nogil:
    double quotient(uint64_t whole, int places)


def split(const uint8_t[::1] data, const uint8_t[::1] kinds, int64_t width):
    cdef int64_t i, n = 1, lines = 0, size = data.shape[0]
    cdef uint8_t kind, seen = 0
    cdef bint regular = True
    out = np.empty(size + 2, np.int32)
    cdef int[::1] edges = out
    with nogil:
        edges[0] = -1
        for i in range(size):  # without a branch, since cells end where nothing predicts it
            kind = kinds[data[i]]
            edges[n] = i
            n += kind & 1
            lines += kind >> 1 & 1
            seen |= kind
        regular = not seen & 4 and n - 1 == lines * width and edges[n - 1] == size - 1
        for i in range(1, n):
            regular &= edges[i] - edges[i - 1] > 1
        for i in range(lines if regular else 0):
            regular &= kinds[data[edges[(i + 1) * width]]] == 3
    return out[:n] if regular else None


def decimals(const int64_t[:] starts, const int64_t[:] ends, const uint8_t[::1] data):
    cdef int64_t i, at, end, first, point
    cdef uint64_t whole
    cdef uint8_t digit
    cdef bint negative
    out = np.full(starts.shape[0], np.nan)
    cdef double[::1] values = out
    with nogil:
        for i in range(starts.shape[0]):
            at, end, point, whole = starts[i], ends[i], -1, 0
            negative = at < end and data[at] == c'-'
            at += negative
            first = at
            while at < end:
                digit = data[at] - c'0'
                if digit <= 9 and whole < 1000000000000000000ULL:
                    whole = whole * 10 + digit
                elif data[at] == c'.' and point < 0 and first < at < end - 1:
                    point = at
                else:
                    break
                at += 1
            if at == end and end > first:
                values[i] = quotient(whole, 0 if point < 0 else end - point - 1) * (1 - 2 * negative)
    return out
