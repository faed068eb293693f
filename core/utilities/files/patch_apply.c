#include "utilities/files/patch.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

enum { NOWHERE = -1 };

void patcher_begin(struct patcher *patcher, struct span text) {
    struct buffer lines = {0};
    for (; text.size > 0; patcher->count++) {
        struct span line = span_take_line(&text, '\n');
        buffer_append(&lines, &line, sizeof line);
    }
    patcher->lines = (void *)lines.block;
}

void patcher_free(struct patcher *patcher) {
    free(patcher->lines);
    buffer_free(&patcher->result);
    buffer_free(&patcher->rejects);
}

// The next byte, with a run of blanks as one space, and -1 for blanks at the end.
static int take_loosely(struct span line, size_t *at) {
    size_t start = *at;
    while (*at < line.size && (isblank((unsigned char)line.data[*at]) || line.data[*at] == '\n')) {
        ++*at;
    }
    return *at == line.size ? -1 : *at > start ? ' ' : (unsigned char)line.data[(*at)++];
}

static bool is_loosely_equal(struct span left, struct span right) {
    size_t at[2] = {0};
    for (int byte; (byte = take_loosely(left, &at[0])) == take_loosely(right, &at[1]);) {
        if (byte < 0) {
            return true;
        }
    }
    return false;
}

static int64_t context_size(const struct hunk *hunk, bool at_end) {
    size_t size = 0;
    while (size < hunk->size && hunk->lines[at_end ? hunk->size - 1 - size : size].mark == ' ') {
        size++;
    }
    return (int64_t)size;
}

// Compares the old lines from `first` up to `end`, were the hunk to start at `place`.
static bool fits(const struct patcher *patcher, const struct hunk *hunk, int64_t place,
                 int64_t first, int64_t end) {
    if (place < 0 || place + end > patcher->count ||
        place + context_size(hunk, false) < patcher->done) {
        return false;
    }
    const struct patch_line *line = hunk->lines;
    for (int64_t i = 0; i < end; i += line++->mark != '+') {
        if (line->mark != '+' && i >= first &&
            span_compare(line->text, patcher->lines[place + i]) != 0 &&
            !(patcher->loose && is_loosely_equal(line->text, patcher->lines[place + i]))) {
            return false;
        }
    }
    return true;
}

// Fuzz is the number of lines of context that need not match at each end. A hunk with less context
// at one end belongs at that end of the file, until the fuzz makes up for it.
static int64_t locate(const struct patcher *patcher, const struct hunk *hunk, int64_t fuzz) {
    int64_t size = hunk->counts[0];
    int64_t leading = context_size(hunk, false);
    int64_t trailing = context_size(hunk, true);
    int64_t needed = MAX(leading, trailing) - fuzz;
    int64_t first = leading > needed ? leading - needed : 0;
    int64_t end = size - (trailing > needed ? trailing - needed : 0);
    int64_t guess = MIN(MAX(hunk->starts[0] + patcher->offset, 0), patcher->count);
    if (needed < 0) {
        return NOWHERE;
    }
    if (size == 0) {
        return MAX(guess, patcher->done);
    }
    if (leading < needed && hunk->starts[0] == 0) {
        return fits(patcher, hunk, 0, 0, end) ? 0 : NOWHERE;
    }
    if (trailing < needed) {
        return fits(patcher, hunk, patcher->count - size, first, size) ? patcher->count - size
                                                                       : NOWHERE;
    }
    for (int64_t distance = 0; distance <= patcher->count; distance++) {
        if (fits(patcher, hunk, guess + distance, first, end)) {
            return guess + distance;
        }
        if (guess - distance >= patcher->done &&
            fits(patcher, hunk, guess - distance, first, end)) {
            return guess - distance;
        }
    }
    return NOWHERE;
}

bool patcher_seems_reversed(const struct patcher *patcher, struct file_patch *patch) {
    for (int64_t fuzz = 0; patch->count > 0 && fuzz <= patcher->most_fuzz &&
                           locate(patcher, patch->hunks, fuzz) == NOWHERE;
         fuzz++) {
        patch_reverse(patch);
        bool is_found = locate(patcher, patch->hunks, fuzz) != NOWHERE;
        patch_reverse(patch);
        if (is_found) {
            return true;
        }
    }
    return false;
}

static void add_line(struct buffer *text, struct span line) {
    if (buffer_size(text) > 0 && buffer_data(text)[buffer_size(text) - 1] != '\n') {
        buffer_append(text, "\n", 1);
    }
    buffer_append(text, line.data, line.size);
}

static void copy_until(struct patcher *patcher, int64_t end) {
    while (patcher->done < end && patcher->done < patcher->count) {
        add_line(&patcher->result, patcher->lines[patcher->done++]);
    }
}

static void apply_at(struct patcher *patcher, const struct hunk *hunk, int64_t place) {
    for (size_t i = 0; i < hunk->size; place += hunk->lines[i++].mark != '+') {
        if (hunk->lines[i].mark != ' ') {
            copy_until(patcher, place);
        }
        if (hunk->lines[i].mark == '+') {
            add_line(&patcher->result, hunk->lines[i].text);
        }
        patcher->done += hunk->lines[i].mark == '-';
    }
    patcher->growth += hunk->counts[1] - hunk->counts[0];
}

static void reject(struct patcher *patcher, const struct hunk *hunk) {
    struct buffer *out = &patcher->rejects;
    for (int side = 0; side < 2; side++) {
        char text[64];
        int64_t count = hunk->counts[side];
        int size = snprintf(text, sizeof text, "%s%" PRId64 ",%" PRId64, side ? " +" : "@@ -",
                            hunk->starts[side] + patcher->growth + (count > 0), count);
        buffer_append(out, text, (size_t)size - (count == 1 ? strlen(",1") : 0));
    }
    buffer_append(out, " @@", 3);
    buffer_append(out, hunk->heading.data, hunk->heading.size);
    for (size_t i = 0; i < hunk->size; i++) {
        add_line(out, (struct span){&hunk->lines[i].mark, 1});
        buffer_append(out, hunk->lines[i].text.data, hunk->lines[i].text.size);
    }
    patcher->failures++;
}

static void report_inexact(const struct patcher *patcher, size_t number, int64_t place,
                           int64_t fuzz) {
    printf("Hunk #%zu succeeded at %" PRId64, number, place + patcher->growth + 1);
    if (fuzz > 0) {
        printf(" with fuzz %" PRId64, fuzz);
    }
    if (patcher->offset != 0) {
        printf(" (offset %" PRId64 " line%s)", patcher->offset, patcher->offset == 1 ? "" : "s");
    }
    puts(".");
}

static void apply_hunk(struct patcher *patcher, const struct hunk *hunk, size_t number) {
    int64_t fuzz = 0;
    int64_t place;
    while ((place = locate(patcher, hunk, fuzz)) == NOWHERE && fuzz < patcher->most_fuzz) {
        fuzz++;
    }
    if (place == NOWHERE) {
        if (!patcher->silent) {
            printf("Hunk #%zu FAILED at %" PRId64 ".\n", number,
                   hunk->starts[0] + patcher->growth + 1);
        }
        patcher->was_inexact = true;
        reject(patcher, hunk);
        return;
    }
    patcher->offset = place - hunk->starts[0];
    if (fuzz > 0 || patcher->offset != 0) {
        patcher->was_inexact = true;
        if (!patcher->silent) {
            report_inexact(patcher, number, place, fuzz);
        }
    }
    apply_at(patcher, hunk, place);
}

void patcher_apply(struct patcher *patcher, const struct file_patch *patch, bool rejects_all) {
    for (size_t i = 0; i < patch->count; i++) {
        if (rejects_all) {
            reject(patcher, &patch->hunks[i]);
        } else {
            apply_hunk(patcher, &patch->hunks[i], i + 1);
        }
    }
    copy_until(patcher, patcher->count);
}
