#include "base/memory.h"
#include "regex/escape.h"
#include "utilities/files/patch.h"
#include "utilities/system/moment.h"
#include "utilities/utility.h"

#include <ctype.h>
#include <stdlib.h>

static struct span peek(const struct patch_reader *reader) {
    const char *end = reader->rest.size ? memchr(reader->rest.data, '\n', reader->rest.size) : NULL;
    return (struct span){reader->rest.data,
                         end ? (size_t)(end + 1 - reader->rest.data) : reader->rest.size};
}

static struct span after(struct span text, size_t size) {
    return (struct span){text.data + size, text.size - size};
}

static struct span take_line(struct patch_reader *reader) {
    struct span line = peek(reader);
    reader->rest = after(reader->rest, line.size);
    reader->line_number++;
    return line;
}

static bool starts_with(struct span text, const char *start) {
    return text.size >= strlen(start) && memcmp(text.data, start, strlen(start)) == 0;
}

static bool take_text(struct span *text, const char *start) {
    bool found = starts_with(*text, start);
    *text = after(*text, found ? strlen(start) : 0);
    return found;
}

static bool take_number(struct span *text, int base, int64_t *number) {
    size_t size = 0;
    for (*number = 0;
         size < text->size && isdigit((unsigned char)text->data[size]) && *number < INT32_MAX;
         size++) {
        *number = *number * base + text->data[size] - '0';
    }
    *text = after(*text, size);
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
    *text = after(*text, (size_t)(at - text->data) + (is_quoted && at < end));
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
    patch->stamps[side] = (struct span){text.data, starts_with(text, "\t") ? text.size - 1 : 0};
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

static _Noreturn void refuse_line(const struct patch_reader *reader, struct span line) {
    utility_refuse(PATCH_TROUBLE, "**** malformed patch at line %zu: %.*s", reader->line_number,
                   (int)line.size, line.data);
}

static struct patch_line read_body_line(struct patch_reader *reader, bool strips_return) {
    struct span line = take_line(reader);
    if (line.size == 0 || line.data[line.size - 1] != '\n') {
        utility_refuse(PATCH_TROUBLE, "**** unexpected end of file in patch");
    }
    if (strips_return && ends_in_return(line)) {
        line.data[--line.size - 1] = '\n';
    }
    // Editors drop the space before an empty line, or one that starts with a tab.
    bool has_mark = *line.data != '\n' && *line.data != '\t';
    struct patch_line result = {has_mark ? *line.data : ' ', after(line, has_mark)};
    if (result.mark != ' ' && result.mark != '-' && result.mark != '+') {
        refuse_line(reader, line);
    }
    if (starts_with(reader->rest, "\\")) {
        take_line(reader);
        result.text.size--;
    }
    return result;
}

static struct hunk read_hunk(struct patch_reader *reader, bool strips_returns) {
    struct span header = take_line(reader);
    struct hunk hunk = {.heading = header};
    if (!take_range(&hunk.heading, &hunk, 0) || !take_range(&hunk.heading, &hunk, 1) ||
        !take_text(&hunk.heading, " @@")) {
        refuse_line(reader, header);
    }
    struct buffer lines = {0};
    for (int64_t old = hunk.counts[0], new = hunk.counts[1]; old > 0 || new > 0; hunk.size++) {
        struct patch_line line = read_body_line(reader, strips_returns);
        old -= line.mark != '+';
        new -= line.mark != '-';
        if (old < 0 || new < 0) {
            refuse_line(reader, line.text);
        }
        buffer_append(&lines, &line, sizeof line);
    }
    // Lines beyond the count would be dropped without a word. "-- " starts a mail's signature.
    struct span next = peek(reader);
    if (starts_with(next, "+") || (starts_with(next, "-") && !starts_with(next, "--"))) {
        refuse_line(reader, take_line(reader));
    }
    hunk.lines = (void *)lines.block;
    return hunk;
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
    patch->renames |= starts_with(line, "rename from ");
    patch->copies |= starts_with(line, "copy from ");
    patch->is_binary |= starts_with(line, "GIT binary patch") || starts_with(line, "Binary files ");
}

bool patch_read(struct patch_reader *reader, struct file_patch *patch) {
    *patch = (struct file_patch){0};
    while (reader->rest.size > 0 && !starts_with(reader->rest, "@@ -") &&
           !(patch->from_git && starts_with(reader->rest, "diff --git "))) {
        struct span line = take_line(reader);
        if (take_text(&line, "diff --git ")) {
            patch->from_git = true;
            read_name(patch, 0, line);
            free(take_name(&line));
            take_text(&line, " ");
            read_name(patch, 1, line);
        } else if (starts_with(reader->rest, "+++ ") && take_text(&line, "--- ")) {
            read_name(patch, 0, line);
            patch->had_returns = ends_in_return(line) && !reader->keeps_returns;
            read_name(patch, 1, after(take_line(reader), strlen("+++ ")));
        } else if (starts_with(line, "***************") && starts_with(reader->rest, "*** ")) {
            utility_refuse(PATCH_TROUBLE, "**** only unified differences are supported");
        } else if (patch->from_git) {
            read_git_header(patch, line);
        }
    }
    struct buffer hunks = {0};
    for (; starts_with(reader->rest, "@@ -"); patch->count++) {
        struct hunk hunk = read_hunk(reader, patch->had_returns);
        buffer_append(&hunks, &hunk, sizeof hunk);
        while (starts_with(reader->rest, "\n")) {
            take_line(reader);
        }
    }
    patch->hunks = (void *)hunks.block;
    return patch->count > 0 || patch->from_git;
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
    for (size_t i = 0; i < patch->count; i++) {
        free(patch->hunks[i].lines);
    }
    free(patch->hunks);
    free(patch->names[0]);
    free(patch->names[1]);
}
