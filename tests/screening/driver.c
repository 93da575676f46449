/* The screening kernels without Python, so that they can be built for another processor.

   Without an argument, it lists the instruction sets that it can use. Given one, it answers searches
   from stdin until that ends; test_other_processors.py has the format. */
#include <stdio.h>
#include <stdlib.h>

#ifdef EMULATED_X86
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>
#ifndef _mm512_cmpgt_epi16_mask /* before SIMDe 0.8 */
#define _mm512_cmpgt_epi16_mask(a, b) ((uint32_t)~_mm512_cmpge_epi16_mask(b, a))
#endif
#endif

#include "screen.h"

/* Each array has its exact size, so that the sanitizer sees any overrun. */
static void *blocks[32];
static int n_blocks;

static void *zeros(int64_t count, int64_t size) { return blocks[n_blocks++] = calloc(count, size); }

static void *input(int64_t count, int64_t size) {
    void *block = zeros(count, size);
    if (fread(block, size, count, stdin) != (size_t)count) exit(2);
    return block;
}

static void answer(Instructions with, const int64_t *head) {
    int64_t n_users = head[0], n_items = head[1], width = head[2], k = head[3], size = head[4];
    int64_t n_panels = (n_items + PANEL - 1) / PANEL, n_targets = head[5];
    Search s = {.width = width, .k = k, .is_double = size == 8, .last_user = -1, .last_item = -1};
    Screen z = {.with = with, .packing = packing_for(&with, width), .n_items = n_items};
    const double *numbers = input(3, 8), tightness = numbers[2];
    s.rounding = numbers[0], s.underflow = numbers[1];
    s.users = input(n_users * width, size), s.items = input(n_items * width, size);
    s.user_norms = input(n_users, 8), s.item_norms = input(n_items, 8), s.bars = input(n_users, 8);
    s.original = input(n_items, 8), s.priority = input(n_items, 8);
    if (n_targets) s.target_offsets = input(n_users + 1, 8), s.target_scores = input(n_targets, 8);
    z.hidden_offsets = input(n_panels + 1, 8);
    z.hidden_users = input(z.hidden_offsets[n_panels], 8);
    z.hidden_places = input(z.hidden_offsets[n_panels], 8);
    s.best = zeros(n_users * k, 8), s.best_priority = zeros(n_users * k, 8), s.sizes = zeros(n_users, 8);
    z.hidden = zeros(n_users, PANEL / 8), z.active = zeros(n_users, 8);

    int64_t padded = padded_width(&z.packing), words = words_per_user(&z.packing);
    float *work = zeros(2 * padded, 4);
    int32_t *users = zeros(n_users * words, 4);
    uint8_t *bytes = zeros(PANEL, padded), *panels = zeros(n_panels * PANEL, padded);
    Scaling *of_users = zeros(n_users, sizeof(Scaling)), *of_panels = zeros(n_panels, sizeof(Scaling));
    z.users = users, z.panels = panels, z.user_scalings = of_users, z.panel_scalings = of_panels;
    for (int64_t u = 0; u < n_users; u++) {
        pack_user(&z.packing, s.users, s.is_double, u, width, s.user_norms[u], work, bytes,
                  users + u * words, of_users + u);
        of_users[u].error *= tightness, z.active[z.n_active++] = u;
    }
    for (int64_t panel = 0, first = 0; panel < n_panels; panel++, first += PANEL) {
        pack_panel(&z.packing, s.items, s.is_double, first, n_items - first < PANEL ? n_items - first : PANEL,
                   width, s.item_norms[first], work, bytes, panels + first * padded, of_panels + panel);
        of_panels[panel].error *= tightness;
        screen_panel(&s, &z, panel);
    }

    int64_t *by_priority = zeros(n_items, 8), *columns = zeros(k, 8);
    double *scores = zeros(k, 8);
    for (int64_t i = 0; i < n_items; i++) by_priority[i] = i;
    for (int64_t u = 0; u < n_users; u++) {
        write_in_order(&s, u, by_priority, columns, scores);
        fwrite(columns, 8, k, stdout);
    }
    fwrite(&z.wasted, 8, 1, stdout);
    while (n_blocks) free(blocks[--n_blocks]);
}

int main(int argc, char **argv) {
    Instructions usable[MOST_INSTRUCTIONS];
    int64_t head[6];
    for (int i = 0, n = usable_instructions(usable); i < n; i++)
        if (argc == 1) puts(usable[i].name);
        else if (!strcmp(argv[1], usable[i].name))
            while (fread(head, sizeof head, 1, stdin)) answer(usable[i], head);
    return 0;
}
