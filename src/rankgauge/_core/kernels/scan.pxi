cdef extern from "loops.h" nogil:
    void count_float(const float* x, int64_t n, float own, int64_t* above, int64_t* tied)
    int64_t ahead_float(const float* x, const int64_t* priority, int64_t n, float own, int64_t p)
    int64_t ahead_double(const double* x, const int64_t* priority, int64_t n, double own, int64_t p)
    int64_t skip_float(const float* x, int64_t i, int64_t n, float bar)
    int64_t skip_double(const double* x, int64_t i, int64_t n, double bar)


cdef inline bint worse(floating score, int64_t priority, floating than, int64_t its) noexcept nogil:
    return (score < than) | ((score == than) & (priority > its))


cdef inline void replace_worst(
    floating* heap, int64_t* priorities, int64_t k, floating score, int64_t priority
) noexcept nogil:
    cdef int64_t at = 0, child = 1
    while child < k:
        if child + 1 < k:
            child += worse(heap[child + 1], priorities[child + 1], heap[child], priorities[child])
        if not worse(heap[child], priorities[child], score, priority):
            break
        heap[at], priorities[at] = heap[child], priorities[child]
        at, child = child, 2 * child + 1
    heap[at], priorities[at] = score, priority


def scan(
    const floating[:, ::1] block, const int64_t[::1] priority, floating[:, ::1] best,
    int64_t[:, ::1] best_priority,
):
    cdef int64_t row, i, j, n = block.shape[1], k = best.shape[1]
    cdef const floating* x
    cdef floating* heap
    cdef int64_t* priorities
    with nogil:
        for row in range(block.shape[0]):
            x, heap, priorities = &block[row, 0], &best[row, 0], &best_priority[row, 0]
            i = 0
            while i < n:
                if floating is float:
                    i = skip_float(x, i, n, heap[0])
                else:
                    i = skip_double(x, i, n, heap[0])
                for j in range(i, min(i + 32, n)):
                    if x[j] >= heap[0] and worse(heap[0], priorities[0], x[j], priority[j]):
                        replace_worst(heap, priorities, k, x[j], priority[j])
                i += 32


def count(
    const floating[:, ::1] block, const int64_t[::1] offsets, const int64_t[::1] columns,
    const int64_t[::1] priority,
):
    cdef int64_t row, i, at, n = block.shape[1]
    cdef const floating* x
    out = np.zeros((3, columns.shape[0]), np.int64)
    cdef int64_t[::1] rank = out[0], above = out[1], tied = out[2]
    with nogil:
        for row in range(block.shape[0]):
            x = &block[row, 0]
            for i in range(offsets[row], offsets[row + 1]):
                at = columns[i]
                if floating is float:
                    count_float(x, n, x[at], &above[i], &tied[i])
                    if tied[i] > 1:
                        rank[i] = ahead_float(x, &priority[0], n, x[at], priority[at])
                else:
                    count_double(x, n, x[at], &above[i], &tied[i])
                    if tied[i] > 1:
                        rank[i] = ahead_double(x, &priority[0], n, x[at], priority[at])
                rank[i] += above[i] + 1
    return tuple(out)
