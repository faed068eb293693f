#include "base/ascii.h"
#include "base/escape.h"
#include "base/memory.h"
#include "utilities/files/patch.h"
#include "utilities/time/moment.h"

#include <stdlib.h>

static struct span take_line(struct patch_reader *reader) {
    reader->line_number++;
    return span_take_line(&reader->rest, '\n');
}

static bool take_text(struct span *text, const char *start) {
    bool found = span_starts_with(*text, start);
    *text = span_after(*text, found ? strlen(start) : 0);
    return found;
}

static bool take_number(struct span *text, int base, int64_t *number) {
    size_t size = 0;
    for (*number = 0; size < text->size && is_digit(text->data[size]) && *number < INT32_MAX;
         size++) {
        *number = *number * base + text->data[size] - '0';
    }
    *text = span_after(*text, size);
    return size > 0;
}

static bool ends_in_return(struct span line) {
    return line.size >= 2 && memcmp(line.data + line.size - 2, "\r\n", 2) == 0;
}

// A name is in C's quotes, or ends at a tab or, on a line that has none, at a space.
static char *take_name(struct span *text) {
    char *name = memory_zeroed(text->size + 1);
    const char *at = text->data;
    const char *end = at + text->size;
    bool is_quoted = at < end && *at == '"';
    const char *stops = is_quoted ? "\"" : memchr(at, '\t', text->size) ? "\t" : " \r\n";
    at += is_quoted;
    for (char *out = name; at < end && !strchr(stops, *at); out++) {
        *out = *at++;
        if (is_quoted && *out == '\\' && at < end) {
            int byte = escape_take(&at, end);
            *out = (char)(byte < 0 ? *at++ : byte);
        }
    }
    *text = span_after(*text, (size_t)(at - text->data) + (is_quoted && at < end));
    return name;
}

// diff -N gives a file that is absent the time 0.
static bool is_epoch(struct span stamp) {
    char text[64] = "";
    memcpy(text, stamp.data, stamp.size < sizeof text ? stamp.size : sizeof text - 1);
    struct timespec time = {0};
    return (strstr(text, "1970") || strstr(text, "1969")) && moment_parse(text, &time) &&
           time.tv_sec == 0;
}

static void read_name(struct file_patch *patch, int side, struct span text) {
    char *name = take_name(&text);
    patch->stamps[side] =
        (struct span){text.data, span_starts_with(text, "\t") ? text.size - 1 : 0};
    bool is_null = strcmp(name, "/dev/null") == 0;
    patch->is_absent[side] = is_null || is_epoch(text);
    free(is_null ? name : patch->names[side]);
    patch->names[side] = is_null ? patch->names[side] : name;
}

static bool take_range(struct span *text, struct hunk *hunk, int side) {
    hunk->counts[side] = 1;
    if (!take_text(text, side ? " +" : "@@ -") || !take_number(text, 10, &hunk->starts[side]) ||
        (take_text(text, ",") && !take_number(text, 10, &hunk->counts[side]))) {
        return false;
    }
    hunk->starts[side] -= hunk->counts[side] > 0 && hunk->starts[side] > 0;
    return true;
}

// Keeps the first fault, and drops the rest of the text.
static void refuse_line(struct patch_reader *reader, struct span line) {
    if (!reader->faulty_line_number) {
        reader->faulty_line_number = reader->line_number;
        reader->faulty_line = line;
    }
    reader->rest.size = 0;
}

static struct patch_line read_body_line(struct patch_reader *reader, bool strips_return) {
    struct span line = take_line(reader);
    if (line.size == 0 || line.data[line.size - 1] != '\n') {
        refuse_line(reader, line);
        return (struct patch_line){0};
    }
    if (strips_return && ends_in_return(line)) {
        line.data[--line.size - 1] = '\n';
    }
    // Editors drop the space before an empty line, or one that starts with a tab.
    bool has_mark = *line.data != '\n' && *line.data != '\t';
    struct patch_line result = {has_mark ? *line.data : ' ', span_after(line, has_mark)};
    if (result.mark != ' ' && result.mark != '-' && result.mark != '+') {
        refuse_line(reader, line);
    }
    if (span_starts_with(reader->rest, "\\")) {
        take_line(reader);
        result.text.size--;
    }
    return result;
}

static struct hunk read_unified_hunk(struct patch_reader *reader, bool strips_returns) {
    struct span header = take_line(reader);
    struct hunk hunk = {.heading = header};
    if (!take_range(&hunk.heading, &hunk, 0) || !take_range(&hunk.heading, &hunk, 1) ||
        !take_text(&hunk.heading, " @@")) {
        refuse_line(reader, header);
    }
    struct buffer lines = {0};
    for (int64_t old = hunk.counts[0], new = hunk.counts[1];
         (old > 0 || new > 0) && !reader->faulty_line_number; hunk.size++) {
        struct patch_line line = read_body_line(reader, strips_returns);
        old -= line.mark != '+';
        new -= line.mark != '-';
        if (old < 0 || new < 0) {
            refuse_line(reader, line.text);
        }
        buffer_append(&lines, &line, sizeof line);
    }
    // Lines beyond the count would be dropped without a word. "-- " starts a mail's signature.
    struct span next = reader->rest;
    if (span_starts_with(next, "+") ||
        (span_starts_with(next, "-") && !span_starts_with(next, "--"))) {
        refuse_line(reader, take_line(reader));
    }
    hunk.lines = (void *)lines.block;
    return hunk;
}

// "FIRST" or "FIRST,LAST", as the normal and the context format have it.
static bool take_line_numbers(struct span *text, struct hunk *hunk, int side) {
    int64_t first;
    if (!take_number(text, 10, &first)) {
        return false;
    }
    int64_t last = first;
    if (take_text(text, ",") && (!take_number(text, 10, &last) || last < first)) {
        return false;
    }
    hunk->starts[side] = first - (first > 0);
    hunk->counts[side] = last - hunk->starts[side];
    return true;
}

// The line after two bytes of marks, of which the first is one of `marks`.
static struct patch_line read_marked_line(struct patch_reader *reader, const char *marks) {
    struct span line = take_line(reader);
    if (!line.data || line.size < 2 || !is_one_of(*line.data, marks) ||
        line.data[line.size - 1] != '\n') {
        refuse_line(reader, line);
        return (struct patch_line){' ', line};
    }
    struct patch_line result = {*line.data, span_after(line, line.data[1] == ' ' ? 2 : 1)};
    if (span_starts_with(reader->rest, "\\")) {
        take_line(reader);
        result.text.size--;
    }
    return result;
}

// A command such as "3,4c3" that a changed line follows.
static bool is_normal_hunk(struct span text, struct hunk *hunk) {
    if (!take_line_numbers(&text, hunk, 0)) {
        return false;
    }
    bool adds = take_text(&text, "a");
    bool deletes = !adds && take_text(&text, "d");
    if ((!adds && !deletes && !take_text(&text, "c")) || !take_line_numbers(&text, hunk, 1)) {
        return false;
    }
    if (adds || deletes) {
        hunk->starts[deletes] += hunk->counts[deletes];
        hunk->counts[deletes] = 0;
    }
    return span_starts_with(text, adds ? "\n>" : "\n<");
}

static struct hunk read_normal_hunk(struct patch_reader *reader) {
    struct hunk hunk = {.heading = {"\n", 1}};
    is_normal_hunk(reader->rest, &hunk);
    take_line(reader);
    struct buffer lines = {0};
    for (int side = 0; side < 2; side++) {
        if (side && hunk.counts[0] && hunk.counts[1]) {
            read_marked_line(reader, "-");
        }
        for (int64_t i = 0; i < hunk.counts[side] && !reader->faulty_line_number;
             i++, hunk.size++) {
            struct patch_line line = {"-+"[side], read_marked_line(reader, side ? ">" : "<").text};
            buffer_append(&lines, &line, sizeof line);
        }
    }
    hunk.lines = (void *)lines.block;
    return hunk;
}

// A side that has no changes of its own is left out.
static void read_context_side(struct patch_reader *reader, struct hunk *hunk, int side,
                              struct buffer *lines) {
    struct span header = take_line(reader);
    struct span rest = header;
    if (!take_text(&rest, side ? "--- " : "*** ") || !take_line_numbers(&rest, hunk, side)) {
        refuse_line(reader, header);
    }
    const char *marks = side ? " !+" : " !-";
    bool is_given =
        reader->rest.size > 1 && strchr(marks, *reader->rest.data) && reader->rest.data[1] == ' ';
    for (int64_t i = 0; is_given && i < hunk->counts[side] && !reader->faulty_line_number; i++) {
        struct patch_line line = read_marked_line(reader, marks);
        line.mark = line.mark == '!' ? "-+"[side] : line.mark;
        buffer_append(lines, &line, sizeof line);
    }
}

static struct hunk read_context_hunk(struct patch_reader *reader) {
    struct hunk hunk = {.heading = {"\n", 1}};
    struct buffer sides[2] = {0};
    take_line(reader);
    read_context_side(reader, &hunk, 0, &sides[0]);
    read_context_side(reader, &hunk, 1, &sides[1]);
    struct buffer lines = {0};
    int64_t counts[2] = {0};
    for (;; hunk.size++) {
        const struct patch_line *old =
            buffer_size(&sides[0]) ? (void *)buffer_data(&sides[0]) : NULL;
        const struct patch_line *new =
            buffer_size(&sides[1]) ? (void *)buffer_data(&sides[1]) : NULL;
        const struct patch_line *next =
            !new || (old && (old->mark == '-' || new->mark == ' ')) ? old : new;
        if (!next) {
            break;
        }
        struct patch_line line = *next;
        buffer_append(&lines, &line, sizeof line);
        for (int side = 0; side < 2; side++) {
            bool has_it = line.mark != "+-"[side];
            counts[side] += has_it;
            buffer_consume(&sides[side], has_it && buffer_size(&sides[side]) ? sizeof line : 0);
        }
    }
    for (int side = 0; side < 2; side++) { // an empty side names the line before it
        hunk.starts[side] += counts[side] == 0 ? hunk.counts[side] : 0;
        hunk.counts[side] = counts[side];
        buffer_free(&sides[side]);
    }
    hunk.lines = (void *)lines.block;
    return hunk;
}

enum format { NO_HUNK, UNIFIED, CONTEXT, NORMAL };

static enum format format_at(struct span text) {
    if (span_starts_with(text, "@@ -")) {
        return UNIFIED;
    }
    if (span_starts_with(text, "***************")) {
        span_take_line(&text, '\n');
        return take_text(&text, "*** ") && take_number(&text, 10, &(int64_t){0}) ? CONTEXT
                                                                                 : NO_HUNK;
    }
    return is_normal_hunk(text, &(struct hunk){0}) ? NORMAL : NO_HUNK;
}

static void read_git_header(struct file_patch *patch, struct span line) {
    static const char *const mode_lines[] = {"old mode ", "new mode ", "deleted file mode ",
                                             "new file mode "};
    for (size_t i = 0; i < COUNT_OF(mode_lines); i++) {
        int64_t mode;
        if (take_text(&line, mode_lines[i]) && take_number(&line, 8, &mode)) {
            patch->modes[i % 2] = (mode_t)mode;
            patch->is_absent[!(i % 2)] = i >= 2;
        }
    }
    patch->renames |= span_starts_with(line, "rename from ");
    patch->copies |= span_starts_with(line, "copy from ");
    patch->is_binary |=
        span_starts_with(line, "GIT binary patch") || span_starts_with(line, "Binary files ");
}

bool patch_read(struct patch_reader *reader, struct file_patch *patch) {
    *patch = (struct file_patch){0};
    while (reader->rest.size > 0 && !format_at(reader->rest) &&
           !(patch->from_git && span_starts_with(reader->rest, "diff --git "))) {
        struct span line = take_line(reader);
        if (take_text(&line, "diff --git ")) {
            patch->from_git = true;
            read_name(patch, 0, line);
            free(take_name(&line));
            take_text(&line, " ");
            read_name(patch, 1, line);
        } else if (span_starts_with(reader->rest, "+++ ") && take_text(&line, "--- ")) {
            read_name(patch, 0, line);
            patch->had_returns = ends_in_return(line) && !reader->keeps_returns;
            read_name(patch, 1, span_after(take_line(reader), strlen("+++ ")));
        } else if (span_starts_with(reader->rest, "--- ") && take_text(&line, "*** ")) {
            read_name(patch, 0, line);
            read_name(patch, 1, span_after(take_line(reader), strlen("--- ")));
        } else if (patch->from_git) {
            read_git_header(patch, line);
        }
    }
    struct buffer hunks = {0};
    for (enum format format = format_at(reader->rest); format && format_at(reader->rest) == format;
         patch->count++) {
        struct hunk hunk = format == UNIFIED   ? read_unified_hunk(reader, patch->had_returns)
                           : format == CONTEXT ? read_context_hunk(reader)
                                               : read_normal_hunk(reader);
        buffer_append(&hunks, &hunk, sizeof hunk);
        while (span_starts_with(reader->rest, "\n")) {
            take_line(reader);
        }
    }
    patch->hunks = (void *)hunks.block;
    if (reader->faulty_line_number || (patch->count == 0 && !patch->from_git)) {
        patch_free(patch);
        return false;
    }
    return true;
}

#define SWAP_SIDES(type, pair)                                                                     \
    do {                                                                                           \
        type first = (pair)[0];                                                                    \
        (pair)[0] = (pair)[1];                                                                     \
        (pair)[1] = first;                                                                         \
    } while (0)

void patch_reverse(struct file_patch *patch) {
    SWAP_SIDES(char *, patch->names);
    SWAP_SIDES(struct span, patch->stamps);
    SWAP_SIDES(bool, patch->is_absent);
    SWAP_SIDES(mode_t, patch->modes);
    for (size_t i = 0; i < patch->count; i++) {
        struct hunk *hunk = &patch->hunks[i];
        SWAP_SIDES(int64_t, hunk->starts);
        SWAP_SIDES(int64_t, hunk->counts);
        for (size_t j = 0; j < hunk->size; j++) {
            char *mark = &hunk->lines[j].mark;
            *mark = *mark == '+' ? '-' : *mark == '-' ? '+' : ' ';
        }
    }
}

void patch_free(struct file_patch *patch) {
    for (size_t i = 0; patch->hunks && i < patch->count; i++) {
        free(patch->hunks[i].lines);
    }
    free(patch->hunks);
    free(patch->names[0]);
    free(patch->names[1]);
}
