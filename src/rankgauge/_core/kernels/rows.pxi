cdef extern from "loops.h" nogil:
    void split_float(const float* x, int64_t n, float own, int64_t* above, int64_t* level)
    void split_double(const double* x, int64_t n, double own, int64_t* above, int64_t* level)
    int64_t unequal_float(const float* x, int64_t i, int64_t n, float own)
    int64_t unequal_double(const double* x, int64_t i, int64_t n, double own)


cdef struct Standing:
    int64_t above, level, tied, ahead


cdef inline void leave_out(
    Standing* s, const floating* x, const int64_t* columns, int64_t n, floating own,
    const int64_t* priority, int64_t own_priority,
) noexcept nogil:
    cdef int64_t i
    cdef floating score
    for i in range(n):
        score = x[columns[i]]
        s.above -= score > own
        s.level -= 1 - (score > own) - (score < own)
        if score == own:
            s.tied -= 1
            s.ahead -= priority[columns[i]] < own_priority


cdef inline void add_ties(
    Standing* s, const floating* x, int64_t n, floating own, const int64_t* priority,
    int64_t own_priority,
) noexcept nogil:
    cdef int64_t i = 0, j, tied = 0, ahead = 0
    while i < n:
        if floating is float:
            i = unequal_float(x, i, n, own)
        else:
            i = unequal_double(x, i, n, own)
        for j in range(i, min(i + 32, n)):
            tied += x[j] == own
            ahead += (x[j] == own) & (priority[j] < own_priority)
        i += 32
    s.tied += tied
    s.ahead += ahead


def count_in_place(
    const floating[:, :] scores, const int64_t[::1] rows, targets, hidden,
    const int64_t[::1] skipped, const int64_t[::1] priority,
):
    cdef const int64_t[::1] offsets = targets[0], columns = targets[1]
    cdef const int64_t[::1] hidden_offsets = hidden[0], hidden_columns = hidden[1]
    cdef int64_t row, i, first, stop, own_priority, n = scores.shape[1], bad = -1
    cdef const floating* x
    cdef floating own
    cdef Standing s
    out = np.zeros((3, columns.shape[0]), np.int64)
    cdef int64_t[:, ::1] counts = out
    with nogil:
        for row in range(rows.shape[0]):
            x, first, stop = &scores[rows[row], 0], offsets[row], offsets[row + 1]
            for i in range(first, max(stop, first + 1)):  # a row without a target is checked too
                own = x[columns[i]] if i < stop else INFINITY
                own_priority = priority[columns[i]] if i < stop else 0
                s.tied = s.ahead = 0
                if floating is float:
                    split_float(x, n, own, &s.above, &s.level)
                else:
                    split_double(x, n, own, &s.above, &s.level)
                leave_out(&s, x, &skipped[0], skipped.shape[0], own, &priority[0], own_priority)
                leave_out(
                    &s, x, &hidden_columns[hidden_offsets[row]],
                    hidden_offsets[row + 1] - hidden_offsets[row], own, &priority[0], own_priority,
                )
                if s.level == (i < stop) and own == own:
                    s.tied, s.ahead = s.level, 0
                else:
                    add_ties(&s, x, n, own, &priority[0], own_priority)
                if s.tied != s.level:
                    bad = row
                    break
                if i < stop:
                    counts[0, i], counts[1, i], counts[2, i] = s.above + s.ahead + 1, s.above, s.tied
            if bad >= 0:
                break
    return out, bad


def distinct_places(ids, const int64_t[::1] places, unwanted):
    cdef const int64_t[::1] offsets = ids[0], keys = ids[1]
    cdef const int64_t[::1] gone_offsets = unwanted[0], gone = unwanted[1]
    cdef int64_t row, i, place, n = 0
    cdef uint64_t width = places.shape[0]
    new_offsets, found = np.zeros(offsets.shape[0], np.int64), np.empty(keys.shape[0], np.int64)
    cdef int64_t[::1] ends = new_offsets, out = found
    cdef uint8_t[::1] taken = np.zeros(width, np.uint8)
    with nogil:
        for row in range(offsets.shape[0] - 1):
            for i in range(gone_offsets[row], gone_offsets[row + 1]):
                taken[gone[i]] = True
            for i in range(offsets[row], offsets[row + 1]):
                place = places[keys[i]] if <uint64_t>keys[i] < width else -1
                if place >= 0 and not taken[place]:
                    out[n], taken[place] = place, True
                    n += 1
            ends[row + 1] = n
            for i in range(ends[row], n):
                taken[out[i]] = False
            for i in range(gone_offsets[row], gone_offsets[row + 1]):
                taken[gone[i]] = False
    return new_offsets, found[:n]


def distinct_columns(ids, int64_t width, int64_t padding):
    cdef const int64_t[::1] offsets = ids[0], keys = ids[1]
    cdef int64_t row, i, key, n = 0, n_again = 0, bad = -1
    both_offsets, both = np.zeros((2, offsets.shape[0]), np.int64), np.empty((2, keys.shape[0]), np.int64)
    cdef int64_t[:, ::1] ends = both_offsets, out = both
    cdef uint8_t[::1] taken = np.zeros(width, np.uint8)
    with nogil:
        for row in range(offsets.shape[0] - 1):
            for i in range(offsets[row], offsets[row + 1]):
                key = keys[i]
                if key == padding or key == -1:
                    continue
                if <uint64_t>key >= <uint64_t>width:
                    bad = i if bad < 0 else bad
                elif taken[key]:
                    out[1, n_again] = key
                    n_again += 1
                else:
                    out[0, n], taken[key] = key, True
                    n += 1
            ends[0, row + 1], ends[1, row + 1] = n, n_again
            for i in range(ends[0, row], n):
                taken[out[0, i]] = False
    return (both_offsets[0], both[0, :n].copy()), (both_offsets[1], both[1, :n_again].copy()), bad
