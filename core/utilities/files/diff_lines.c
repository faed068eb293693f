// Turns lines into numbers for diff_align, and tidies its result. Many scripts are equally short;
// the thresholds and the order of steps here choose the one that GNU diff would print.
#include "base/bytes.h"
#include "base/cleanup.h"
#include "base/memory.h"
#include "utilities/files/diff.h"

#include <ctype.h>

// Lines that count as equal.
struct class {
    struct span line;
    uint32_t hash;
    uint32_t occurrences[2];
};

struct classifier {
    const struct diff_options *options;
    struct class *classes; // from 1
    uint32_t count;
    uint32_t *slots;
    size_t mask;
    struct buffer scratch[2];
};

enum rarity { SHARED, UNMATCHED, COMMONPLACE };

static void split_lines(struct diff_file *file) {
    struct buffer starts = {0};
    char *end = buffer_reserve(&file->text, 1);
    char *at = end - buffer_size(&file->text);
    for (;; file->count++) {
        buffer_append(&starts, &at, sizeof at);
        if (at == end) {
            break;
        }
        char *newline = memchr(at, '\n', (size_t)(end - at));
        at = newline ? newline + 1 : end;
    }
    file->lines = (void *)starts.block;
    file->changed = (bool *)memory_zeroed((size_t)file->count + 2) + 1;
}

void diff_free_lines(struct diff_file *file) {
    free(file->lines);
    free(file->changed - 1);
}

// A line without what the options ignore.
static struct span essence(struct classifier *classifier, struct span line, int scratch) {
    const struct diff_options *options = classifier->options;
    if (!options->spacing && !options->ignore_case) {
        return line;
    }
    while (options->spacing && line.size > 0 && isspace((unsigned char)line.data[line.size - 1])) {
        line.size--;
    }
    struct span result = {buffer_reserve(&classifier->scratch[scratch], line.size + 1), 0};
    for (size_t i = 0; i < line.size; i++) {
        unsigned char byte = (unsigned char)line.data[i];
        if (options->spacing < SPACING_NOT_AMOUNT || !isspace(byte)) {
            result.data[result.size++] = (char)(options->ignore_case ? tolower(byte) : byte);
        } else if (options->spacing == SPACING_NOT_AMOUNT &&
                   !isspace((unsigned char)line.data[i + 1])) {
            result.data[result.size++] = ' ';
        }
    }
    return result;
}

static uint32_t classify(struct classifier *classifier, struct span line) {
    struct span key = essence(classifier, line, 0);
    uint32_t hash = (uint32_t)bytes_mix(bytes_hash(key.data, key.size));
    size_t slot = hash & classifier->mask;
    for (uint32_t id; (id = classifier->slots[slot]); slot = (slot + 1) & classifier->mask) {
        const struct class *class = &classifier->classes[id];
        if (class->hash == hash && span_compare(key, essence(classifier, class->line, 1)) == 0) {
            return id;
        }
    }
    classifier->classes[++classifier->count] = (struct class){.line = line, .hash = hash};
    return classifier->slots[slot] = classifier->count;
}

// The largest power of two that is at most the square root, and at least 1.
static ptrdiff_t rough_root(ptrdiff_t number) {
    ptrdiff_t root = 1;
    while (4 * root * root <= number) {
        root *= 2;
    }
    return root;
}

static void spare_edge(char *edge, ptrdiff_t step, ptrdiff_t size) {
    enum { SOLID = 3, EDGE_WIDTH = 8 };
    for (ptrdiff_t i = 0, streak = 0; i < size && streak < SOLID; i++, edge += step) {
        if (*edge == UNMATCHED && i >= EDGE_WIDTH) {
            return;
        }
        streak = *edge == UNMATCHED ? streak + 1 : 0;
        *edge = *edge == UNMATCHED ? UNMATCHED : SHARED;
    }
}

// A few blank lines or braces deep within new text are better shown as new than matched with
// distant ones. The others of a run that starts and ends with UNMATCHED become SHARED.
static void spare_commonplace(char *run, ptrdiff_t size) {
    ptrdiff_t commonplace = 0;
    for (ptrdiff_t i = 0; i < size; i++) {
        commonplace += run[i] == COMMONPLACE;
    }
    ptrdiff_t longest = 4 * commonplace > size ? 0 : rough_root(size / 4);
    for (ptrdiff_t i = 0, streak = 0; i < size; i++) {
        if (run[i] != COMMONPLACE && streak > longest) {
            memset(run + i - streak, SHARED, (size_t)streak);
        }
        streak = run[i] == COMMONPLACE ? streak + 1 : 0;
    }
    spare_edge(run, 1, size);
    spare_edge(run + size - 1, -1, size);
}

// Marks as changed the lines that need no search, and returns the rest.
static struct diff_sequence set_aside(const struct diff_sequence *side, const struct class *classes,
                                      int other, bool minimal) {
    AUTO_FREE char *rarity = memory_zeroed((size_t)side->count + 1);
    ptrdiff_t many = 5 * rough_root(side->count / 64);
    for (ptrdiff_t i = 0; i < side->count && !minimal; i++) {
        uint32_t matches = classes[side->items[i]].occurrences[other];
        rarity[i] = matches == 0 ? UNMATCHED : matches > many ? COMMONPLACE : SHARED;
    }
    for (ptrdiff_t i = 0, end; i < side->count; i = end) {
        end = i + 1;
        if (rarity[i] != UNMATCHED) {
            rarity[i] = SHARED;
            continue;
        }
        for (ptrdiff_t j = end; rarity[j] != SHARED; j++) {
            end = rarity[j] == UNMATCHED ? j + 1 : end;
        }
        spare_commonplace(rarity + i, end - i);
    }
    struct diff_sequence rest = {memory_zeroed((side->count + 1) * sizeof *rest.items), 0,
                                 memory_zeroed((size_t)side->count + 1)};
    for (ptrdiff_t i = 0; i < side->count; i++) {
        side->changed[i] = rarity[i] != SHARED;
        rest.items[rest.count] = side->items[i];
        rest.count += rarity[i] == SHARED;
    }
    return rest;
}

// A run of changed lines, and the unchanged line of the other side that matches the one after it.
struct run {
    ptrdiff_t start, end, partner;
};

static void slide_up(bool *changed, const bool *other, struct run *run) {
    changed[--run->start] = true;
    changed[--run->end] = false;
    while (changed[run->start - 1]) {
        run->start--;
    }
    while (other[--run->partner]) {
    }
}

static void slide_down(bool *changed, const bool *other, struct run *run) {
    changed[run->start++] = false;
    changed[run->end] = true;
    while (changed[run->end]) {
        run->end++;
    }
    while (other[++run->partner]) {
    }
}

// A run can move where its first line equals the one after it. It absorbs the runs that it can
// reach, and rests at the last place that faces a change on the other side, or else at the last.
static void settle_run(const struct diff_sequence *side, const bool *other, struct run *run) {
    ptrdiff_t rest;
    ptrdiff_t size;
    do {
        size = run->end - run->start;
        while (run->start > 0 && side->items[run->start - 1] == side->items[run->end - 1]) {
            slide_up(side->changed, other, run);
        }
        rest = other[run->partner - 1] ? run->end : side->count;
        while (run->end < side->count && side->items[run->start] == side->items[run->end]) {
            slide_down(side->changed, other, run);
            rest = other[run->partner - 1] ? run->end : rest;
        }
    } while (size != run->end - run->start);
    while (rest < run->end) {
        slide_up(side->changed, other, run);
    }
}

static void settle_runs(const struct diff_sequence *side, const bool *other) {
    for (struct run run = {0}; run.end < side->count; run.end++, run.partner++) {
        while (other[run.partner]) {
            run.partner++;
        }
        for (run.start = run.end; side->changed[run.end];) {
            run.end++;
        }
        if (run.end > run.start) {
            settle_run(side, other, &run);
        }
    }
}

static void compare_sequences(const struct diff_sequence sides[2], const struct class *classes,
                              bool minimal) {
    struct diff_sequence rests[2] = {set_aside(&sides[0], classes, 1, minimal),
                                     set_aside(&sides[1], classes, 0, minimal)};
    diff_align(rests, minimal);
    for (int side = 0; side < 2; side++) {
        for (ptrdiff_t i = 0, next = 0; i < sides[side].count; i++) {
            sides[side].changed[i] = sides[side].changed[i] || rests[side].changed[next++];
        }
        free(rests[side].items);
        free(rests[side].changed);
    }
    settle_runs(&sides[0], sides[1].changed);
    settle_runs(&sides[1], sides[0].changed);
}

// The number of equal lines at one end, less those that the context will show.
static ptrdiff_t count_untouched(const struct diff_file files[2], bool at_end, ptrdiff_t most,
                                 ptrdiff_t context) {
    ptrdiff_t count = 0;
    while (count < most &&
           span_compare(diff_line(&files[0], at_end ? files[0].count - 1 - count : count),
                        diff_line(&files[1], at_end ? files[1].count - 1 - count : count)) == 0) {
        count++;
    }
    return count > context ? count - context : 0;
}

void diff_compare_lines(struct diff_file files[2], const struct diff_options *options) {
    split_lines(&files[0]);
    split_lines(&files[1]);
    ptrdiff_t shorter = files[files[1].count < files[0].count].count;
    ptrdiff_t head = count_untouched(files, false, shorter, options->context);
    ptrdiff_t tail = count_untouched(files, true, shorter - head, options->context);
    size_t total = (size_t)(files[0].count + files[1].count - 2 * (head + tail));
    size_t slots = 2;
    while (slots < total + total / 2) {
        slots *= 2;
    }
    AUTO_FREE uint32_t *items = memory_zeroed((total + 1) * sizeof *items);
    struct classifier classifier = {
        .options = options,
        .classes = memory_zeroed((total + 1) * sizeof(struct class)),
        .slots = memory_zeroed(slots * sizeof(uint32_t)),
        .mask = slots - 1,
    };
    struct diff_sequence sides[2];
    for (int side = 0; side < 2; side++) {
        sides[side] =
            (struct diff_sequence){items + (side ? sides[0].count : 0),
                                   files[side].count - head - tail, files[side].changed + head};
        for (ptrdiff_t i = 0; i < sides[side].count; i++) {
            sides[side].items[i] = classify(&classifier, diff_line(&files[side], head + i));
            classifier.classes[sides[side].items[i]].occurrences[side]++;
        }
    }
    compare_sequences(sides, classifier.classes, options->minimal);
    free(classifier.classes);
    free(classifier.slots);
    buffer_free(&classifier.scratch[0]);
    buffer_free(&classifier.scratch[1]);
}
