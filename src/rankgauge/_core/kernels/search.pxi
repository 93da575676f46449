cdef extern from "search.h" nogil:
    ctypedef struct Search:
        const void* users
        const void* items
        int64_t width, k
        bint is_double
        const double* user_norms
        const double* item_norms
        const int64_t* original
        const int64_t* priority
        double rounding, underflow
        double* best
        double* bars
        int64_t* best_priority
        int64_t* sizes
        const int64_t* target_offsets
        const double* target_scores
        int64_t last_user, last_item

    double dot_double(const double* u, const double* v, int64_t width)
    double squares_in_double(const float* x, int64_t n)
    double score_of(Search* s, int64_t user, int64_t place)
    double slack_of(const Search* s, int64_t user, int64_t place)
    bint are_copies(const Search* s, int64_t first, int64_t n)
    bint are_spare_copies(Search* s, int64_t user, int64_t first, int64_t n)
    bint offer(Search* s, int64_t user, int64_t place)
    void write_in_order(
        Search* s, int64_t user, const int64_t* by_priority, int64_t* columns, double* out
    )


cdef const void* start_of(matrix) except? NULL:
    cdef const float[:, ::1] narrow
    cdef const double[:, ::1] wide
    if matrix.itemsize == 4:
        narrow = matrix
        return &narrow[0, 0]
    wide = matrix
    return &wide[0, 0]


cdef Search of_vectors(vectors) except *:
    """Point into the arrays, which the caller keeps alive."""
    cdef const double[::1] user_norms = vectors.user_norms, item_norms = vectors.item_norms
    cdef const int64_t[::1] original = vectors.original
    cdef Search s
    memset(&s, 0, sizeof(s))
    assert vectors.users.dtype == vectors.items.dtype
    s.users, s.items = start_of(vectors.users), start_of(vectors.items)
    s.width, s.is_double = vectors.items.shape[1], vectors.items.itemsize == 8
    s.user_norms, s.item_norms, s.original = &user_norms[0], &item_norms[0], &original[0]
    s.rounding, s.underflow, s.last_user, s.last_item = vectors.rounding, vectors.underflow, -1, -1
    return s


cdef Search of_search(search) except *:
    cdef Search s = of_vectors(search.vectors)
    cdef const int64_t[::1] priority = search.priority, target_offsets = search.target_offsets
    cdef const double[::1] target_scores = search.target_scores
    cdef double[:, ::1] best = search.best
    cdef int64_t[:, ::1] best_priority = search.best_priority
    cdef int64_t[::1] sizes = search.sizes
    cdef double[::1] bars = search.bars
    s.priority, s.k, s.bars = &priority[0], best.shape[1], &bars[0]
    s.best, s.best_priority, s.sizes = &best[0, 0], &best_priority[0, 0], &sizes[0]
    if target_offsets is not None:
        s.target_offsets, s.target_scores = &target_offsets[0], &target_scores[0]
    return s


cdef inline int64_t skip(const floating* x, int64_t i, int64_t n, floating bar) noexcept nogil:
    if floating is float:
        return skip_float(x, i, n, bar)
    else:
        return skip_double(x, i, n, bar)


def squares(const floating[:, ::1] matrix):
    cdef int64_t row, width = matrix.shape[1]
    out = np.empty(matrix.shape[0])
    cdef double[::1] sums = out
    with nogil:
        for row in range(matrix.shape[0]):
            if floating is float:
                sums[row] = squares_in_double(&matrix[row, 0], width)
            else:
                sums[row] = dot_double(&matrix[row, 0], &matrix[row, 0], width)
    return out


def dots(vectors, const int64_t[::1] users, const int64_t[::1] places):
    cdef Search s = of_vectors(vectors)
    cdef int64_t i, at, n = users.shape[0], size = s.width * (8 if s.is_double else 4)
    out = np.empty(n)
    cdef double[::1] scores = out
    with nogil:
        for i in range(n):
            if i + 8 < n:
                prefetch(s.original + places[i + 8])
                for at in range(0, min(size, 512), 64):
                    prefetch(<const char*>s.items + places[i + 8] * size + at)
            scores[i] = score_of(&s, users[i], places[i])
    return out


def sift(
    search, floating[:, ::1] tile, const int64_t[::1] users, int64_t first,
    const int64_t[::1] hidden_rows, const int64_t[::1] hidden_columns,
):
    cdef Search s = of_search(search)
    cdef int64_t row, user, i, j, n = tile.shape[1]
    cdef const floating* x
    cdef floating lowest
    cdef double slack
    with nogil:
        for i in range(hidden_rows.shape[0]):
            if 0 <= hidden_rows[i] < tile.shape[0] and 0 <= hidden_columns[i] < n:
                tile[hidden_rows[i], hidden_columns[i]] = NAN
        for row in range(tile.shape[0]):
            x, user, i = &tile[row, 0], users[row], 0
            slack = slack_of(&s, user, first)
            lowest = s.bars[user] - slack
            while i < n:
                i = skip(x, i, n, lowest)
                if i < n and not are_spare_copies(&s, user, first + i, min(32, n - i)):
                    for j in range(i, min(i + 32, n)):
                        if x[j] >= lowest:
                            offer(&s, user, first + j)
                            lowest = s.bars[user] - slack
                i += 32


def outcome(search, const int64_t[::1] by_priority):
    cdef Search s = of_search(search)
    cdef int64_t user
    out = np.empty(search.best.shape, np.int64), np.empty(search.best.shape)
    cdef int64_t[:, ::1] columns = out[0]
    cdef double[:, ::1] scores = out[1]
    with nogil:
        for user in range(columns.shape[0]):
            write_in_order(&s, user, &by_priority[0], &columns[user, 0], &scores[user, 0])
    return out


def settle(vectors, floating[:, ::1] block, const double[::1] scores):
    cdef Search s = of_vectors(vectors)
    cdef int64_t row, i, j, n = block.shape[1]
    cdef floating* x
    cdef floating low, high, score
    with nogil:
        for row in range(block.shape[0]):
            x, i = &block[row, 0], 0
            low, high = scores[row] - slack_of(&s, row, 0), scores[row] + slack_of(&s, row, 0)
            while i < n:
                i = skip(x, i, n, low)
                if i + 32 <= n and are_copies(&s, i, 32):
                    score = score_of(&s, row, i)
                    for j in range(i, i + 32):
                        x[j] = score if x[j] == x[j] else x[j]
                else:
                    for j in range(i, min(i + 32, n)):
                        if low <= x[j] <= high:
                            x[j] = score_of(&s, row, j)
                i += 32
