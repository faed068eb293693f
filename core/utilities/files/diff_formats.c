// --line-format, --changed-group-format and their kin.
#include "base/ascii.h"
#include "base/escape.h"
#include "utilities/directive.h"
#include "utilities/files/diff.h"
#include "utilities/output.h"
#include "utilities/utility.h"

struct group {
    const struct diff_file *files;
    const struct diff_options *options;
    ptrdiff_t start[2];
    ptrdiff_t end[2];
};

// What both kinds of format have: text, %% and %c'C'. Returns what follows.
static const char *print_common(const char *at) {
    if (*at != '%' || at[1] == '%') {
        output_byte(*at);
        return at + 1 + (*at == '%');
    }
    if (has_prefix(at, "%c'") && at[3]) {
        const char *end = at + 4;
        int byte =
            at[3] == '\\' ? escape_digits(&end, strchr(end, '\0'), 8, 3) : (unsigned char)at[3];
        if (byte >= 0 && *end == '\'') {
            output_byte((char)byte);
            return end + 1;
        }
    }
    utility_fail("unsupported directive in a format: %s", at);
}

// Prints a directive such as %3dn, whose last letter picks one of `numbers`, or else as above.
static const char *print_other(const char *at, const char *letters, const ptrdiff_t *numbers) {
    struct directive directive;
    const char *end = *at == '%' ? directive_parse_plain(at + 1, &directive) : "";
    const char *letter = *end == 'd' && end[1] ? strchr(letters, end[1]) : NULL;
    if (!letter) {
        return print_common(at);
    }
    directive_print_number(&directive, (uintmax_t)numbers[letter - letters], 10);
    return end + 2;
}

static void print_lines(const struct group *group, enum diff_group kind) {
    int side = kind == DIFF_GROUP_NEW;
    const char *format = group->options->line_formats[kind];
    for (ptrdiff_t i = group->start[side]; i < group->end[side]; i++) {
        struct span line = diff_line(&group->files[side], i);
        for (const char *at = format ? format : "%l\n"; *at;) {
            if (*at == '%' && (at[1] == 'L' || at[1] == 'l')) {
                output_bytes(line.data,
                             line.size - (at[1] == 'l' && line.data[line.size - 1] == '\n'));
                at += 2;
            } else {
                at = print_other(at, "n", &(ptrdiff_t){i + 1});
            }
        }
    }
}

static void print_with(const struct group *group, const char *format) {
    static const char kinds[] = "<>="; // as in enum diff_group
    const ptrdiff_t *start = group->start;
    const ptrdiff_t *end = group->end;
    const ptrdiff_t numbers[] = {start[0], start[0] + 1, end[0], end[0] + 1, end[0] - start[0],
                                 start[1], start[1] + 1, end[1], end[1] + 1, end[1] - start[1]};
    for (const char *at = format; *at;) {
        const char *kind = *at == '%' && at[1] ? strchr(kinds, at[1]) : NULL;
        if (kind) {
            print_lines(group, (enum diff_group)(kind - kinds));
            at += 2;
        } else {
            at = print_other(at, "eflmnEFLMN", numbers);
        }
    }
}

// Old and new lines fall back on the format for changed ones, and that on both of theirs.
static void print_group(const struct group *group, enum diff_group kind) {
    static const char *const plain[] = {"%<", "%>", "%="};
    const char *const *formats = group->options->group_formats;
    const char *format =
        formats[kind] || kind == DIFF_GROUP_UNCHANGED ? formats[kind] : formats[DIFF_GROUP_CHANGED];
    if (format || kind != DIFF_GROUP_CHANGED) {
        print_with(group, format ? format : plain[kind]);
    } else {
        print_group(group, DIFF_GROUP_OLD);
        print_group(group, DIFF_GROUP_NEW);
    }
}

void diff_print_formatted(const struct diff_file files[2], const struct diff_options *options) {
    struct group group = {files, options, {0}, {0}};
    for (ptrdiff_t *end = group.end; end[0] < files[0].count || end[1] < files[1].count;) {
        memcpy(group.start, end, sizeof group.start);
        bool deletes = files[0].changed[end[0]];
        bool inserts = files[1].changed[end[1]];
        if (!deletes && !inserts) {
            for (;
                 end[0] < files[0].count && !files[0].changed[end[0]] && !files[1].changed[end[1]];
                 end[0]++) {
                end[1]++;
            }
            print_group(&group, DIFF_GROUP_UNCHANGED);
            continue;
        }
        for (int side = 0; side < 2; side++) {
            while (files[side].changed[end[side]]) {
                end[side]++;
            }
        }
        print_group(&group, !inserts  ? DIFF_GROUP_OLD
                            : deletes ? DIFF_GROUP_CHANGED
                                      : DIFF_GROUP_NEW);
    }
}
