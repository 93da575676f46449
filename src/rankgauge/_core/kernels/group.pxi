cdef extern from "loops.h" nogil:
    void widen(const int32_t* narrow, int64_t n, int64_t* wide)
    bint narrow_integers(const int64_t* wide, int64_t n, int32_t* narrow)
    bint narrow_floats(const double* wide, int64_t n, float* narrow)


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


cdef int64_t number_small(const Column* ids, int64_t* numbers, int64_t* firsts) except -1:
    """Number integers from 0 that are small enough to be their own slots, or else return 0."""
    cdef const int64_t* keys = ids.keys
    cdef int64_t i, n = 0, size = ids.n
    cdef uint64_t top = 0
    if ids.spans or not size or <uint64_t>keys[0] >= <uint64_t>size:
        return 0
    with nogil:
        for i in range(size):
            top |= <uint64_t>keys[i]
    if top >= <uint64_t>size:
        return 0
    cdef uint32_t[::1] slots = new_table(bit_length(top), size)
    cdef uint32_t* table = &slots[0]
    with nogil:
        for i in range(size):
            if not table[keys[i]]:
                firsts[n], table[keys[i]] = i, n + 1
                n += 1
            numbers[i] = table[keys[i]] - 1
    return n


def factorize(ids):
    cdef Column held = column(ids)
    cdef int64_t i = 0, j, n = 0, size = held.n
    cdef uint64_t slot
    cdef uint32_t[::1] table
    out_numbers, out_firsts = np.empty(size, np.int64), np.empty(size, np.int64)
    cdef int64_t[::1] numbers = out_numbers, firsts = out_firsts, keys = np.empty(size, np.int64)
    n = number_small(&held, &numbers[0], &firsts[0])
    if n:
        return out_numbers, out_firsts[:n].copy()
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
    const Place* source, Place* target, const int64_t* places, int64_t n, int64_t lead
) noexcept nogil:
    """With few buckets the coming places are in the cache already, so `lead` looks past them."""
    cdef int64_t i
    for i in range(n):
        prefetch(<char*>(target + places[i + 2 * AHEAD]) + lead)
        target[places[i]] = source[i]


cdef struct Moving:  # a column
    const uint8_t* source
    uint8_t* target
    bint narrow_source, narrow_target, is_float


cdef inline void move_tile(
    Moving column, int64_t start, const int64_t* places, int64_t n, int64_t lead
) noexcept nogil:
    cdef int64_t wide[TILE]
    cdef double real
    cdef int64_t i
    if column.narrow_target:
        move(<const int*>column.source + start, <int*>column.target, places, n, lead)
    elif not column.narrow_source:
        move(<const int64_t*>column.source + start, <int64_t*>column.target, places, n, lead)
    else:
        if column.is_float:
            for i in range(n):
                real = (<const float*>column.source)[start + i]
                memcpy(&wide[i], &real, 8)
        else:
            widen(<const int32_t*>column.source + start, n, wide)
        move(<const int64_t*>wide, <int64_t*>column.target, places, n, lead)


cdef object sort_by_counting(const int64_t[::1] numbers, int64_t n, int bits, pieces, targets):
    cdef int64_t i, j, at, size = 0, tile, start, width = len(targets)
    cdef int64_t lead = 256 if n <= 256 else 0
    cdef const int64_t* number = &numbers[0]
    cdef const uint8_t[::1] cells
    cdef Moving columns[8]
    sizes = [{len(one) for one in piece} for piece in pieces if len(piece) == width <= 8]
    if [len(one) for one in sizes] != [1] * len(pieces) or sum(map(max, sizes)) != len(numbers):
        raise ValueError("the pieces do not make one table")
    out = np.zeros(n + 2, np.int64)
    cdef int64_t[::1] offsets = out, places = np.zeros(TILE + 2 * AHEAD, np.int64)
    cdef int64_t* free = &offsets[1]  # each bucket's next place, which ends as the next one's offset
    with nogil:
        for i in range(numbers.shape[0]):
            free[bucket_of(number[i], bits) + 1] += 1
        for i in range(n):
            free[i + 1] += free[i]
    for j in range(width):
        cells = targets[j].view(np.uint8)
        columns[j].target, columns[j].narrow_target = <uint8_t*>&cells[0], targets[j].itemsize == 4
    for piece in pieces:
        for j in range(width):
            kind, cells, size = piece[j].dtype, piece[j].view(np.uint8), len(piece[j])
            if kind.itemsize not in (4, 8):
                raise ValueError("a column has neither 32 nor 64 bits")
            columns[j].source, columns[j].narrow_source = &cells[0], kind.itemsize == 4
            columns[j].is_float = kind.kind == "f"
        with nogil:
            for tile in range((size + TILE - 1) // TILE):
                start = tile * TILE
                for i in range(min(size - start, TILE)):
                    at = bucket_of(number[start + i], bits)
                    places[i] = free[at]
                    free[at] += 1
                for j in range(width):
                    move_tile(columns[j], start, &places[0], min(size - start, TILE), lead)
        number += size
    return out[: n + 1]


def bucket(numbers, int64_t n, pieces):
    block = np.empty((len(pieces[0]), len(numbers)), np.int64)
    return sort_by_counting(numbers, n, 0, pieces, block), block


def deal(keys, int bits, columns):
    cdef int64_t n = len(keys), room = n + n % 2  # so that each column is aligned
    block, moved = np.empty(room * sum([one.itemsize for one in columns]), np.uint8), []
    for one in columns:
        moved.append(block[: n * one.itemsize].view(one.dtype))
        block = block[room * one.itemsize :]
    return sort_by_counting(keys, 1 << bits, bits, [columns], moved), moved


def narrowed(column):
    cdef const int64_t[::1] cells = column.view(np.int64)
    cdef bint is_float = column.dtype.kind == "f", exact = True
    cdef int64_t start = 0, n = cells.shape[0]
    out = np.empty(n, np.float32 if is_float else np.int32)
    cdef int32_t[::1] halves = out.view(np.int32)
    with nogil:
        while exact and start < n:
            if is_float:
                exact = narrow_floats(
                    <const double*>&cells[start], min(n - start, TILE), <float*>&halves[start]
                )
            else:
                exact = narrow_integers(&cells[start], min(n - start, TILE), &halves[start])
            start += TILE
    return out if exact else column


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
