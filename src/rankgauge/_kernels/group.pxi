cdef inline uint64_t slot_of(int64_t key, int bits) noexcept nogil:
    return <uint64_t>key * GOLDEN >> (64 - bits)


cdef inline int bits_for(int64_t size) noexcept nogil:
    return bit_length(max(size, 16) - 1)


cdef inline int64_t probe(
    const uint32_t* table, int bits, int64_t floor, const Column* held, const Column* ids,
    int64_t i, uint64_t* slot,
) noexcept nogil:
    """Look id `i` up in a hash table of positions in `held`, and set the slot where that ended.

    The table holds each position plus one. Positions below `floor` count as free slots, so one
    table serves list after list without being cleared.
    """
    cdef int64_t at, key = ids.keys[i], missing = ABSENT
    slot[0] = slot_of(key, bits)
    while table[slot[0]] > floor:
        at = table[slot[0]] - 1
        if held.keys[at] == key:
            if same_text(held, at, ids, i):
                return at
            missing = ALMOST
        slot[0] = (slot[0] + 1) & ((<uint64_t>1 << bits) - 1)
    return missing


cdef object new_table(int bits, int64_t n):
    if n >= 0xFFFFFFFF:
        raise MemoryError("rankgauge cannot hold 2^32 ids in one table")
    return np.zeros(<int64_t>1 << bits, np.uint32)


@cython.final
cdef class Index:
    cdef object owner
    cdef Column held
    cdef uint32_t[::1] table
    cdef int bits

    def __cinit__(self, ids):
        cdef int64_t i
        cdef uint64_t slot
        self.owner, self.held = ids, column(ids)
        self.bits = bits_for(3 * self.held.n)
        self.table = new_table(self.bits, self.held.n)
        with nogil:
            for i in range(self.held.n):
                probe(&self.table[0], self.bits, 0, &self.held, &self.held, i, &slot)
                self.table[slot] = i + 1

    def find(self, ids):
        cdef Column wanted = column(ids)
        cdef int64_t i
        cdef uint64_t slot
        out = np.empty(wanted.n, np.int64)
        cdef int64_t[::1] position = out
        with nogil:
            for i in range(wanted.n):
                position[i] = probe(&self.table[0], self.bits, 0, &self.held, &wanted, i, &slot)
        return out


cdef struct Seen:  # a hash table of distinct ids, each slot holding a number plus one
    uint32_t* table
    int bits
    int64_t* keys  # by number
    int64_t* firsts


cdef inline uint64_t slot_for(const Seen seen, const Column* ids, int64_t i) noexcept nogil:
    """Return the slot that holds id `i`, or else the free one where it belongs."""
    cdef int64_t number, key = ids.keys[i]
    cdef uint64_t slot = slot_of(key, seen.bits)
    while seen.table[slot]:
        number = seen.table[slot] - 1
        if seen.keys[number] == key and (not ids.spans or same_text(ids, seen.firsts[number], ids, i)):
            break
        slot = (slot + 1) & ((<uint64_t>1 << seen.bits) - 1)
    return slot


def factorize(ids):
    cdef Column held = column(ids)
    cdef int64_t i = 0, j, n = 0, size = held.n
    cdef uint64_t slot
    cdef uint32_t[::1] table
    out_numbers, out_firsts = np.empty(size, np.int64), np.empty(size, np.int64)
    cdef int64_t[::1] numbers = out_numbers, firsts = out_firsts, keys = np.empty(size, np.int64)
    cdef Seen seen = Seen(NULL, min(bits_for(4 * size), 16), &keys[0], &firsts[0])
    while i < size:  # the table grows with the distinct ids, to stay in cache while they are few
        table = new_table(seen.bits, size)
        seen.table = &table[0]
        with nogil:
            for j in range(n):
                table[slot_for(seen, &held, firsts[j])] = j + 1
            while i < size and 4 * n < (<int64_t>1 << seen.bits):
                slot = slot_for(seen, &held, i)
                if not table[slot]:
                    keys[n], firsts[n], table[slot] = held.keys[i], i, n + 1
                    n += 1
                numbers[i] = table[slot] - 1
                i += 1
        seen.bits += 2
    return out_numbers, out_firsts[:n].copy()


def runs(ids):
    cdef Column held = column(ids)
    cdef const int64_t* keys = held.keys
    cdef const int64_t* spans = held.spans
    cdef int64_t i, n = 1, size = held.n
    out = np.empty(size + 1, np.int64)
    cdef int64_t[::1] offsets = out
    with nogil:
        offsets[0] = 0
        for i in range(1, size):
            if keys[i] != keys[i - 1] or (
                spans and spans[i] != spans[i - 1] and not same_text(&held, i, &held, i - 1)
            ):
                offsets[n] = i
                n += 1
        if size:
            offsets[n] = size
            n += 1
    return out[:n].copy()


cdef inline int64_t bucket_of(int64_t number, int bits) noexcept nogil:
    return <uint64_t>number * 0xD6E8FEB86659FD93ULL >> (64 - bits) if bits else number


cdef inline tuple sort_by_counting(const int64_t[::1] numbers, int64_t n, int bits):
    cdef int64_t i
    out_places, out_offsets = np.empty(numbers.shape[0], np.int64), np.zeros(n + 2, np.int64)
    cdef int64_t[::1] places = out_places, offsets = out_offsets
    with nogil:
        for i in range(numbers.shape[0]):
            offsets[bucket_of(numbers[i], bits) + 2] += 1
        for i in range(n):
            offsets[i + 2] += offsets[i + 1]
        for i in range(numbers.shape[0]):
            n = bucket_of(numbers[i], bits) + 1
            places[i] = offsets[n]
            offsets[n] += 1
    return out_places, out_offsets[: offsets.shape[0] - 1]


def bucket(const int64_t[::1] numbers, int64_t n):
    return sort_by_counting(numbers, n, 0)


def deal(const int64_t[::1] keys, int bits):
    return sort_by_counting(keys, 1 << bits, bits)


def scatter(column, const int64_t[::1] places, room=None):
    cdef int64_t i
    out = np.empty_like(column) if room is None else room.view(column.dtype)
    cdef const int64_t[::1] source = column.view(np.int64)
    cdef int64_t[::1] target = out.view(np.int64)
    with nogil:
        for i in range(source.shape[0]):
            if i + 2 * AHEAD < source.shape[0]:
                prefetch(&target[places[i + 2 * AHEAD]])
            target[places[i]] = source[i]
    return out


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
            count = (count + 1) * (numbers[i] == numbers[i - 1])
            counts[i] = count
    return out
