def totals(const int64_t[:] numbers, const double[:] values, int64_t n):
    cdef int64_t i
    out = np.zeros(n)
    cdef double[::1] sums = out
    cdef bint counting = values is None
    with nogil:
        for i in range(numbers.shape[0]):
            sums[numbers[i]] += 1 if counting else values[i]
    return out


def earlier(const int64_t[:] numbers):
    cdef int64_t i, count = 0
    out = np.zeros(numbers.shape[0], np.int64)
    cdef int64_t[::1] counts = out
    with nogil:
        for i in range(1, numbers.shape[0]):
            count = (count + 1) & -<int64_t>(numbers[i] == numbers[i - 1])
            counts[i] = count
    return out


def steady_sum(const double[:] values):
    cdef int64_t i, n = values.shape[0]
    cdef int exponent, spare = bit_length(n) + 1
    cdef double largest = 0, coarse, fine, part, total = 0, lost = 0
    for i in range(n):
        largest = max(largest, fabs(values[i]))
    if not 1e-200 < largest < 1e200:
        return float(np.sum(values))
    frexp(largest, &exponent)
    coarse, fine = ldexp(1, exponent + spare), ldexp(1, exponent + 2 * spare - 52)
    for i in range(n):
        part = values[i] + coarse - coarse
        total += part
        lost += values[i] - part + fine - fine
    return total + lost
