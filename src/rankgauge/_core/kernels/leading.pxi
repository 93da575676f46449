cdef extern from "leading.h" nogil:
    double bar_of(const double* x, int64_t n, int64_t depth)
    int64_t reaching(const double* x, int64_t n, double bar, int64_t level, int64_t* at)
    void count_above(const double* x, int64_t n, int64_t* above)
    int64_t count_set(const uint8_t* marks, int64_t n)


cdef inline void sort_few(const double* x, int64_t* at, int64_t n) noexcept nogil:
    """Order positions by falling value, each by the count of better ones, which needs no branch."""
    cdef double own[FEW + 8]
    cdef int64_t above[FEW + 8]
    cdef int64_t given[FEW]
    cdef int64_t taken[FEW]
    cdef int64_t i
    for i in range(n):
        own[i], given[i], taken[i] = x[at[i]], at[i], 0
    for i in range(n, n + 8):
        own[i] = 0
    count_above(own, n, above)
    for i in range(n):
        at[above[i] + taken[above[i]]] = given[i]
        taken[above[i]] += 1


def leading(
    const int64_t[::1] offsets, const double[::1] values, int64_t depth, bint whole_ties,
    double least=-INFINITY,
):
    cdef int64_t row, i, start, size, found, n = 0, n_rows = offsets.shape[0] - 1
    cdef int64_t most = longest(offsets) + 1
    cdef const double* x
    cdef double bar
    cdef Order order = Order(NULL, NULL, INPUT)
    result = np.empty(n_rows + 1, np.int64), np.empty(values.shape[0] + 1, np.int64)
    cdef int64_t[::1] starts = result[0], out = result[1], spare = np.empty(most, np.int64)
    cdef int64_t* at
    depth = min(depth, most)
    with nogil:
        starts[0] = 0
        for row in range(n_rows):
            start, size, at = offsets[row], offsets[row + 1] - offsets[row], &out[n]
            x = &values[start]
            bar = max(bar_of(x, size, depth), least)
            found = reaching(x, size, bar, size if whole_ties else depth, at)
            if found <= FEW:
                sort_few(x, at, found)
            else:
                order.scores = x
                sort(&order, at, found, &spare[0])
            size = min(found, depth)
            while whole_ties and size < found and x[at[size]] == x[at[size - 1]]:
                size += 1
            for i in range(size):
                at[i] += start
            n += size
            starts[row + 1] = n
    return result[0], result[1][:n]


def count_marks(const int64_t[::1] offsets, marks):
    cdef const uint8_t[::1] own = np.ascontiguousarray(marks, bool).view(np.uint8)
    cdef int64_t row
    out = np.empty(offsets.shape[0] - 1, np.int64)
    cdef int64_t[::1] counts = out
    with nogil:
        for row in range(counts.shape[0]):
            counts[row] = count_set(&own[offsets[row]], offsets[row + 1] - offsets[row])
    return out
