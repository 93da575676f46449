# These have no NumPy twin. They do what `sift` does, and screen.h says how.

cdef extern from "screen.h" nogil:
    enum: PANEL, WIDEST, MOST_INSTRUCTIONS

    ctypedef struct Instructions:
        const char* name

    ctypedef struct Packing:
        pass

    ctypedef struct Scaling:
        pass

    ctypedef struct Screen:
        Instructions using "with"
        Packing packing
        const int32_t* users
        const uint8_t* panels
        const Scaling* user_scalings
        const Scaling* panel_scalings
        int64_t n_items
        const int64_t* hidden_offsets
        const int64_t* hidden_users
        const int64_t* hidden_places
        uint64_t* hidden
        int64_t* active
        int64_t n_active, cells, reached, wasted

    int usable_instructions(Instructions* out)
    Packing packing_for(const Instructions* using, int64_t width)
    int64_t padded_width(const Packing* p)
    int64_t words_per_user(const Packing* p)
    void pack_user(
        const Packing* p, const void* users, bint is_double, int64_t row, int64_t width,
        double norm, float* work, uint8_t* rounded, int32_t* words, Scaling* out,
    )
    void pack_panel(
        const Packing* p, const void* items, bint is_double, int64_t first, int64_t count,
        int64_t width, double norm, float* work, uint8_t* rounded, uint8_t* panel, Scaling* out,
    )
    void screen_panel(Search* s, Screen* z, int64_t panel)

cdef Instructions usable[MOST_INSTRUCTIONS]
INSTRUCTIONS = tuple([usable[number].name.decode() for number in range(usable_instructions(usable))])


@cython.final
cdef class Panels:
    """A model's items as bytes, for one instruction set, in panels that share a scale."""

    cdef Instructions using
    cdef Packing packing
    cdef uint8_t[:, ::1] packed
    cdef readonly object scalings  # each panel's scale, length and error
    cdef int64_t n_items

    def __init__(self, str instructions, int64_t n_items, int64_t width):
        assert 0 < width <= WIDEST
        self.using, self.n_items = usable[<int>INSTRUCTIONS.index(instructions)], n_items
        self.packing = packing_for(&self.using, width)
        cdef int64_t n = (n_items + PANEL - 1) // PANEL, size = PANEL * padded_width(&self.packing)
        space = np.empty(n * size + 64, np.uint8)  # a load across two cache lines counts twice
        self.packed = space[-space.ctypes.data % 64 :][: n * size].reshape(n, size)
        self.scalings = np.zeros((n, 3))

    def pack(self, vectors, int64_t start, int64_t stop):
        """Fill some panels, which must be done before they are screened."""
        cdef Search s = of_vectors(vectors)
        cdef int64_t panel, first
        cdef float[::1] work = np.empty(2 * padded_width(&self.packing), np.float32)
        cdef uint8_t[::1] rounded = np.empty(PANEL * padded_width(&self.packing), np.uint8)
        cdef double[:, ::1] scalings = self.scalings
        with nogil:
            for panel in range(start, stop):
                first = panel * PANEL
                pack_panel(
                    &self.packing, s.items, s.is_double, first, min(<int64_t>PANEL, self.n_items - first),
                    s.width, s.item_norms[first], &work[0], &rounded[0], &self.packed[panel, 0],
                    <Scaling*>&scalings[panel, 0],
                )

    def packed_users(self, vectors):
        """Return the users as bytes, and each one's scale, length and error."""
        cdef Search s = of_vectors(vectors)
        cdef int64_t row, n = len(vectors.users)
        cdef float[::1] work = np.empty(2 * padded_width(&self.packing), np.float32)
        cdef uint8_t[::1] rounded = np.empty(padded_width(&self.packing), np.uint8)
        out = np.empty((n, words_per_user(&self.packing)), np.int32), np.empty((n, 3))
        cdef int32_t[:, ::1] words = out[0]
        cdef double[:, ::1] scalings = out[1]
        with nogil:
            for row in range(n):
                pack_user(
                    &self.packing, s.users, s.is_double, row, s.width, s.user_norms[row], &work[0],
                    &rounded[0], &words[row, 0], <Scaling*>&scalings[row, 0],
                )
        return out

    def screen(
        self, search, users, hidden, int64_t[::1] active, int64_t panel, int64_t stop, double most,
    ):
        """Take the `active` users through the panels up to `stop`, and drop those who are done.

        It ends early once the waste is above `most`. That is the share of cells which were scored
        in vain, beyond one for each that reached its bar. Return the next panel, the number of
        users who are still active, and the waste.
        """
        cdef Search s = of_search(search)
        cdef const int32_t[:, ::1] words = users[0]
        cdef const double[:, ::1] user_scalings = users[1], panel_scalings = self.scalings
        cdef const int64_t[::1] offsets = hidden.offsets, rows = hidden.users, places = hidden.places
        cdef uint64_t[:, ::1] bits = np.zeros((words.shape[0], PANEL // 64), np.uint64)
        cdef double waste = 0
        cdef Screen z
        z.using, z.packing, z.n_items = self.using, self.packing, self.n_items
        z.users, z.user_scalings = &words[0, 0], <const Scaling*>&user_scalings[0, 0]
        z.panels, z.panel_scalings = &self.packed[0, 0], <const Scaling*>&panel_scalings[0, 0]
        z.hidden_offsets, z.hidden_users, z.hidden_places = &offsets[0], &rows[0], &places[0]
        z.hidden, z.active, z.n_active = &bits[0, 0], &active[0], active.shape[0]
        z.cells = z.reached = z.wasted = 0
        with nogil:
            while panel < stop and z.n_active and waste <= most:
                screen_panel(&s, &z, panel)
                panel, waste = panel + 1, (z.wasted - z.reached) / (z.cells + 1.0)
        return panel, z.n_active, waste
