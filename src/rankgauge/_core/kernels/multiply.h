/* The integer scores of a squad of users for one panel, ROWS users at a time in registers. The
   number of users is rounded up to that, and so must be their arrays.

   instructions.h includes this once for each instruction set, and defines:

   NAME, TARGET     the function's name and attribute
   SUM              a vector of sums, one for each item
   VECTORS          how many of those each user has at once
   SPREAD(word)     a SUM with these 32 bits all over
   ADD(sum, i, u)   the sum plus the products of the items' bytes with the user's
   ABOVE(sums, bar) a bit for each sum, of a user's next 64 or fewer, that is above the bar */

TARGET static void NAME(const Packing *packing, const int32_t *const *users, int n_users,
                        const uint8_t *panel, const int32_t *bars, Products *out) {
    enum { LANES = sizeof(SUM) / sizeof(((SUM){0})[0]), STRIP = LANES * VECTORS };
    enum { MARKED = STRIP < 64 ? STRIP : 64, IS_NARROW = LANES * 2 == sizeof(SUM) };
    const int64_t steps = packing->steps, chunks = IS_NARROW ? packing->chunks : 1;
    const int shift = IS_NARROW ? packing->shift : 0;
    /* One chunk of one strip stays in the first cache while all users pass. */
    for (int first = 0; first < PANEL; first += STRIP)
        for (int64_t chunk = 0; chunk < chunks; chunk++, panel += steps * VECTORS * sizeof(SUM))
            for (int row = 0; row < n_users; row += ROWS) {
                SUM sums[ROWS][VECTORS], items[VECTORS];
                int64_t word = chunk * (steps + 1), end = word + 1 + steps;
                const uint8_t *bytes = panel;
                EACH(r, ROWS) EACH(v, VECTORS) sums[r][v] = SPREAD(users[row + r][word]);
                word++;
                do {
                    EACH(v, VECTORS) memcpy(&items[v], bytes + v * sizeof(SUM), sizeof(SUM));
                    EACH(r, ROWS) {
                        SUM user = SPREAD(users[row + r][word]);
                        EACH(v, VECTORS) sums[r][v] = ADD(sums[r][v], items[v], user);
                    }
                    bytes += sizeof items;
                } while (++word < end);
                if (shift) EACH(r, ROWS) EACH(v, VECTORS) sums[r][v] >>= shift;
                SUM *totals = (SUM *)out->scores + (row * PANEL + first) / LANES;
                if (chunk) EACH(r, ROWS) EACH(v, VECTORS) sums[r][v] += totals[r * PANEL / LANES + v];
                EACH(r, ROWS) EACH(v, VECTORS) totals[r * PANEL / LANES + v] = sums[r][v];
                if (chunk + 1 < chunks) continue;
                EACH(r, ROWS) EACH(part, STRIP / MARKED) {
                    int at = first + part * MARKED;
                    uint64_t *marks = &out->marks[row + r][at / 64];
                    uint64_t above = ABOVE(&sums[r][part * MARKED / LANES], bars[row + r]);
                    *marks = at % 64 ? *marks | above << at % 64 : above;
                }
            }
}

#undef NAME
#undef TARGET
#undef SUM
#undef VECTORS
#undef SPREAD
#undef ADD
#undef ABOVE
