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


cdef inline int64_t number_known(
    const Seen seen, const int64_t* keys, int64_t* numbers, int64_t i, int64_t end
) noexcept nogil:
    """Number integers from `i` on while they are in their first slot, and return where that stops."""
    cdef int64_t number
    while i < end:
        number = <int64_t>seen.table[slot_of(keys[i], seen.bits)] - 1
        if number < 0 or seen.keys[number] != keys[i]:
            break
        numbers[i] = number
        i += 1
    return i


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
                if not held.spans:
                    i = number_known(seen, held.keys, &numbers[0], i, size - 1)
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


cdef enum:
    TILE = 2048  # rows whose places stay in the nearest cache while each column is moved


cdef inline int64_t bucket_of(int64_t number, int bits) noexcept nogil:
    return <uint64_t>number * 0xD6E8FEB86659FD93ULL >> (64 - bits) if bits else number


cdef inline void move(
    const int64_t* source, int64_t* target, const int64_t* places, int64_t n, int64_t lead
) noexcept nogil:
    """With few buckets the coming places are in the cache already, so `lead` looks past them."""
    cdef int64_t i
    for i in range(n):
        prefetch(target + lead + places[i + 2 * AHEAD])
        target[places[i]] = source[i]


cdef tuple sort_by_counting(const int64_t[::1] numbers, int64_t n, int bits, pieces):
    cdef int64_t i, j, at, size = 0, tile, start, width = len(pieces[0])
    cdef int64_t lead = 32 if n <= 256 else 0
    cdef const int64_t* number = &numbers[0]
    cdef const int64_t[::1] column
    cdef const int64_t* sources[8]
    sizes = [{len(one) for one in piece} for piece in pieces if len(piece) == width <= 8]
    if [len(one) for one in sizes] != [1] * len(pieces) or sum(map(max, sizes)) != len(numbers):
        raise ValueError("the pieces do not make one table")
    out_offsets, out = np.zeros(n + 2, np.int64), np.empty((width, numbers.shape[0]), np.int64)
    cdef int64_t[::1] offsets = out_offsets, places = np.zeros(TILE + 2 * AHEAD, np.int64)
    cdef int64_t[:, ::1] moved = out
    cdef int64_t* free = &offsets[1]  # each bucket's next place, which ends as the next one's offset
    with nogil:
        for i in range(numbers.shape[0]):
            free[bucket_of(number[i], bits) + 1] += 1
        for i in range(n):
            free[i + 1] += free[i]
    for piece in pieces:
        for j in range(width):
            column = piece[j].view(np.int64)
            sources[j], size = &column[0], column.shape[0]
        with nogil:
            for tile in range((size + TILE - 1) // TILE):
                start = tile * TILE
                for i in range(min(size - start, TILE)):
                    at = bucket_of(number[start + i], bits)
                    places[i] = free[at]
                    free[at] += 1
                for j in range(width):
                    move(sources[j] + start, &moved[j, 0], &places[0], min(size - start, TILE), lead)
        number += size
    return out_offsets[: n + 1], out


def bucket(numbers, int64_t n, pieces):
    return sort_by_counting(numbers, n, 0, pieces)


def deal(keys, int bits, columns):
    return sort_by_counting(keys, 1 << bits, bits, [columns])


def gather(const int64_t[::1] offsets, const int64_t[:] rows):
    cdef int64_t i, j, row, first = -1, end = -1, n = rows.shape[0]
    cdef bint adjacent = True
    out = np.empty(n + 1, np.int64)
    cdef int64_t[::1] starts = out
    with nogil:
        starts[0] = 0
        for i in range(n):
            row, starts[i + 1] = rows[i], starts[i]
            if row >= offsets.shape[0] - 1:
                raise IndexError("there is no such row")
            if row >= 0:
                if first < 0:
                    first = end = offsets[row]
                adjacent &= offsets[row] == end
                end = offsets[row + 1]
                starts[i + 1] += end - offsets[row]
    if adjacent:
        return out, slice(max(first, 0), max(end, 0))
    out_at = np.empty(starts[n] + 16, np.int64)
    cdef int64_t[::1] at = out_at
    with nogil:
        for i in range(n):
            first = offsets[max(rows[i], 0)]
            for j in range(16):  # some too many, to spare a branch that would be mispredicted
                at[starts[i] + j] = first + j
            for j in range(16, starts[i + 1] - starts[i]):
                at[starts[i] + j] = first + j
    return out, out_at[: starts[n]]
