cdef extern from "loops.h" nogil:
    void count_double(const double* x, int64_t n, double own, int64_t* above, int64_t* tied)
    bint falls(const double* x, int64_t n)
    bint order_distinct(const int64_t* x, int64_t n, int64_t limit, uint64_t* work, int64_t* places)

cdef enum:
    FEW = 48  # up to this many found items, counting better scores beats sorting the list


cdef int64_t longest(const int64_t[::1] offsets) noexcept nogil:
    cdef int64_t row, most = 0
    for row in range(offsets.shape[0] - 1):
        most = max(most, offsets[row + 1] - offsets[row])
    return most


cdef inline int bits_for_list(int64_t length) noexcept nogil:
    """A collision costs a mispredicted branch, so the table is sparse while it fits the cache."""
    return bits_for(max(min(64 * length, 4096), min(16 * length, 65536), 3 * length))


cdef inline int64_t enter_new(
    uint32_t* table, int bits, const int64_t* keys, int64_t start, int64_t i, int64_t end
) noexcept nogil:
    """Enter items from `i` on while their slots are free, and return where that stops."""
    cdef uint64_t slot
    while i < end:
        prefetch(keys + i + 256)
        slot = slot_of(keys[i], bits)
        if table[slot] > start or keys[i] == EMPTY:
            break
        i += 1
        table[slot] = i
    return i


cdef bint enter_crowded(
    uint32_t* table, int bits, int64_t start, const Column* have, const double* scores, int64_t i,
    int64_t* empty, int64_t* surplus,
) noexcept nogil:
    """Enter an item that is an empty slot, a repeat or a collision. Say if it almost matches another."""
    cdef uint64_t slot
    if have.keys[i] == EMPTY:
        empty[0] += 1
        return False
    cdef int64_t at = probe(table, bits, start, have, have, i, &slot)
    surplus[0] += at >= 0
    if at < 0 or (scores and scores[i] > scores[at]):
        table[slot] = i + 1
    return at == ALMOST


cdef inline int64_t probe_keys(
    const uint32_t* table, int bits, int64_t start, const Column* have, const Column* want, int64_t i
) noexcept nogil:
    """`probe` in a list that is not empty, with masks, since hit or miss cannot be predicted."""
    cdef uint64_t slot = slot_of(want.keys[i], bits)
    cdef int64_t at = <int64_t>table[slot] - 1
    cdef int64_t taken = -<int64_t>(at >= start)
    cdef int64_t hit = taken & -<int64_t>(have.keys[(at & taken) | (start & ~taken)] == want.keys[i])
    if taken != hit:
        return probe(table, bits, start, have, want, i, &slot)
    return (at & hit) | (<int64_t>ABSENT & ~hit)


cdef void confirm(const Column* have, const Column* want, int64_t* position) noexcept nogil:
    """Compare the text of what was found by key. Apart from the search, it can be fetched ahead."""
    cdef int64_t i
    for i in range(want.n):
        if have.spans != NULL and have.n > 0 and i + 2 * AHEAD < want.n:
            prefetch(have.spans + position[i + 2 * AHEAD])
            prefetch(have.data + (have.spans[max(position[i + AHEAD], 0)] >> SPAN_BITS))
        if position[i] >= 0 and not same_text(have, position[i], want, i):
            position[i] = ALMOST


def find(
    const int64_t[::1] offsets, items, const double[::1] scores,
    const int64_t[::1] wanted_offsets, wanted,
):
    cdef const int32_t[::1] narrow = items.narrow
    cdef bint is_narrow = narrow is not None
    cdef int64_t[::1] wide = np.empty(longest(offsets), np.int64) if is_narrow else None
    cdef Column have = Column(NULL, NULL, NULL, narrow.shape[0]) if is_narrow else column(items)
    cdef Column want = column(wanted)
    cdef Column have_keys = Column(have.keys, NULL, NULL, 0), want_keys = Column(want.keys, NULL, NULL, 0)
    cdef int64_t row, i, start, end, n = offsets.shape[0] - 1
    cdef bint shared_key
    cdef const double* order = NULL
    cdef uint64_t slot
    cdef int bits
    cdef uint32_t[::1] slots = new_table(bits_for_list(longest(offsets)), have.n)
    cdef uint32_t* table = &slots[0]
    if scores is not None:
        order = &scores[0]
    out = np.empty(want.n, np.int64), np.zeros(n, np.int64), np.zeros(n, np.int64)
    cdef int64_t[::1] position = out[0], empty = out[1], surplus = out[2]
    with nogil:
        for row in range(n):
            start, end = offsets[row], offsets[row + 1]
            bits, shared_key = bits_for_list(end - start), False
            if is_narrow:  # no key of another row is read
                widen(&narrow[start], end - start, &wide[0])
                have.keys = have_keys.keys = &wide[0] - start
            i = enter_new(table, bits, have.keys, start, start, end)
            while i < end:
                shared_key |= enter_crowded(table, bits, start, &have, order, i, &empty[row], &surplus[row])
                i = enter_new(table, bits, have.keys, start, i + 1, end)
            for i in range(wanted_offsets[row], wanted_offsets[row + 1]):
                if shared_key or start == end:
                    position[i] = probe(table, bits, start, &have, &want, i, &slot)
                else:
                    position[i] = probe_keys(table, bits, start, &have_keys, &want_keys, i)
        if have.spans != NULL or want.spans != NULL:
            confirm(&have, &want, &position[0])
    return out


cdef struct Order:
    const double* scores  # highest first; NULL sorts the numbers themselves
    const Column* ids
    int ties


cdef inline bint before(const Order* order, int64_t i, int64_t j) noexcept nogil:
    if not order.scores:
        return i < j
    if order.scores[i] != order.scores[j]:
        return order.scores[i] > order.scores[j]
    return wins_tie(order.ids, order.ties, i, j)


cdef void sort(const Order* order, int64_t* x, int64_t n, int64_t* spare) noexcept nogil:
    """Merge sort, which takes linear time on what is already in order."""
    cdef int64_t i, j, value, half = n // 2
    if n <= 12:
        for i in range(1, n):
            value, j = x[i], i
            while j and before(order, value, x[j - 1]):
                x[j] = x[j - 1]
                j -= 1
            x[j] = value
        return
    sort(order, x, half, spare)
    sort(order, x + half, n - half, spare)
    if before(order, x[half - 1], x[half]):
        return
    memcpy(spare, x, half * sizeof(int64_t))
    i, j = 0, half
    while i < half:
        if j < n and before(order, x[j], spare[i]):
            x[i + j - half] = x[j]
            j += 1
        else:
            x[i + j - half] = spare[i]
            i += 1


cdef struct Places:  # the outputs of `place`, from one row's first found item on
    int64_t* entry
    int64_t* rank
    int64_t* above
    int64_t* tied


cdef inline void place_few(
    const Order* order, int64_t start, int64_t end, const int64_t* position, int64_t found,
    Places out,
) noexcept nogil:
    """Rank each found item by counting what comes before it, and insert it by that rank."""
    cdef int64_t i, j, entry, at, rank, above, tied = 1
    for i in range(found):
        entry = out.entry[i]
        at = position[entry]
        above = at - start
        if order.scores:
            count_double(order.scores + start, end - start, order.scores[at], &above, &tied)
        rank = above + 1
        if tied > 1:
            for j in range(start, end):
                if order.scores[j] == order.scores[at]:
                    rank += wins_tie(order.ids, order.ties, j, at)
        j = i
        while j and out.rank[j - 1] > rank:
            out.entry[j], out.rank[j] = out.entry[j - 1], out.rank[j - 1]
            out.above[j], out.tied[j] = out.above[j - 1], out.tied[j - 1]
            j -= 1
        out.entry[j], out.rank[j], out.above[j], out.tied[j] = entry, rank, above, tied


cdef void place_many(
    const Order* order, int64_t start, int64_t end, const int64_t* position, int64_t found,
    Places out, int64_t* ranked, int64_t* entry_at,
) noexcept nogil:
    """Sort the whole list, and read the found items off it, block of ties by block."""
    cdef int64_t i, first = 0, last, n = end - start
    for i in range(n):
        ranked[i] = start + i
    sort(order, ranked, n, entry_at)
    for i in range(n):
        entry_at[i] = -1
    for i in range(found):
        entry_at[position[out.entry[i]] - start] = out.entry[i]
    found = 0
    while first < n:
        last = first + 1
        while order.scores and last < n and order.scores[ranked[last]] == order.scores[ranked[first]]:
            last += 1
        for i in range(first, last):
            if entry_at[ranked[i] - start] >= 0:
                out.entry[found], out.rank[found] = entry_at[ranked[i] - start], i + 1
                out.above[found], out.tied[found] = first, last - first
                found += 1
        first = last


cdef bint all_fall(const int64_t[::1] offsets, const double* scores) noexcept nogil:
    """Whether every list stands in the order of its scores, without ties."""
    cdef int64_t row
    for row in range(offsets.shape[0] - 1):
        if not falls(scores + offsets[row], offsets[row + 1] - offsets[row]):
            return False
    return True


cdef bint place_as_listed(
    const int64_t[::1] offsets, const int64_t[::1] wanted_offsets, const int64_t[::1] position,
    int64_t[:, ::1] out, uint64_t* work,
) noexcept nogil:
    """Without scores, the order of all found positions is the answer, unless one is found twice."""
    cdef int64_t row, i, n = 0
    cdef int64_t* rows = &out[0, 0]
    cdef int64_t* entries = &out[1, 0]
    cdef int64_t* ranks = &out[2, 0]
    cdef int64_t* places = &out[3, 0]  # these two rows are written last
    cdef int64_t* found = &out[4, 0]
    cdef const int64_t* at = &position[0]
    for row in range(offsets.shape[0] - 1):
        for i in range(wanted_offsets[row], wanted_offsets[row + 1]):
            rows[n], found[n], ranks[n] = row, i, at[i]
            n += at[i] >= 0
    if not order_distinct(ranks, n, offsets[offsets.shape[0] - 1], work, places):
        return False
    for i in range(n):
        entries[places[i]], ranks[places[i]] = found[i], at[found[i]] - offsets[rows[i]] + 1
    for i in range(n):
        out[3, i], out[4, i] = ranks[i] - 1, 1
    return True


def place(
    const int64_t[::1] offsets, items, const double[::1] scores, int ties,
    const int64_t[::1] wanted_offsets, const int64_t[::1] position,
):
    cdef Column have
    cdef Order order = Order(NULL, &have, ties)
    cdef int64_t row, i, found, start, end, n = 0
    cdef Places at
    cdef uint64_t[::1] marks
    cdef bint placed
    if scores is not None:
        have, order.scores = column(items), &scores[0]
    with nogil:
        for i in range(position.shape[0]):
            n += position[i] >= 0
        if order.scores and all_fall(offsets, order.scores):
            order.scores = NULL
    result = np.empty((5, n + 1), np.int64)  # one to spare, since entries are written unasked
    cdef int64_t[:, ::1] out = result
    if not order.scores:
        marks = np.zeros(offsets[offsets.shape[0] - 1] // 32 + 2, np.uint64)
        with nogil:
            placed = place_as_listed(offsets, wanted_offsets, position, out, &marks[0])
        if placed:
            return tuple(result[:, :n])
    cdef int64_t[:, ::1] work = np.empty((2, longest(offsets) + 1), np.int64)
    with nogil:
        n = 0
        for row in range(offsets.shape[0] - 1):
            start, end, found = offsets[row], offsets[row + 1], 0
            at = Places(&out[1, n], &out[2, n], &out[3, n], &out[4, n])
            for i in range(wanted_offsets[row], wanted_offsets[row + 1]):
                out[0, n + found], at.entry[found] = row, i
                found += position[i] >= 0
            if found <= FEW:
                place_few(&order, start, end, &position[0], found, at)
            else:
                place_many(&order, start, end, &position[0], found, at, &work[0, 0], &work[1, 0])
            n += found
    return tuple(result[:, :n])


cdef bint row_contradicts(
    const double* ranks, const double* scores, int64_t n, int64_t* work, double* by_rank
) noexcept nogil:
    cdef int64_t i, at
    cdef bint ordered = True, rising = False
    cdef double low = ranks[0], bar = INFINITY, lowest = INFINITY
    for i in range(1, n):
        ordered &= ranks[i] > ranks[i - 1]
        rising |= scores[i] > scores[i - 1]
        low = min(low, ranks[i])
    if ordered:
        return rising
    for i in range(n):  # ranks that count up without gaps need no sort
        work[i] = 0
    for i in range(n):
        at = <int64_t>(ranks[i] - low) if ranks[i] - low < n else 0
        if at != ranks[i] - low or work[at]:
            break
        work[at], by_rank[at] = 1, scores[i]
    else:
        for i in range(1, n):
            if by_rank[i] > by_rank[i - 1]:
                return True
        return False
    cdef Order order = Order(by_rank, NULL, INPUT)
    for i in range(n):
        work[i], by_rank[i] = i, -ranks[i]
    sort(&order, work, n, work + n)
    for i in range(n):
        if i and ranks[work[i]] != ranks[work[i - 1]]:
            bar = lowest
        if scores[work[i]] > bar:
            return True
        lowest = min(lowest, scores[work[i]])
    return False


def contradicts(const int64_t[::1] offsets, const double[::1] ranks, const double[::1] scores):
    cdef int64_t row, start, n, most = longest(offsets) + 1
    out = np.zeros(offsets.shape[0] - 1, np.uint8)
    cdef uint8_t[::1] differs = out
    cdef int64_t[::1] work = np.empty(2 * most, np.int64)
    cdef double[::1] by_rank = np.empty(most)
    with nogil:
        for row in range(differs.shape[0]):
            start, n = offsets[row], offsets[row + 1] - offsets[row]
            if n > 1:
                differs[row] = row_contradicts(&ranks[start], &scores[start], n, &work[0], &by_rank[0])
    return out.view(bool)
