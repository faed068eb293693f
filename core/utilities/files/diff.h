// The parts of diff: finding which lines changed, and printing them.
#pragma once

#include "regex/regex.h"
#include "utilities/files/globs.h"
#include "utilities/input.h"

#include <sys/stat.h>

enum { DIFF_SAME, DIFF_DIFFERENT, DIFF_TROUBLE };

enum diff_spacing { SPACING_COUNTS, SPACING_NOT_AT_END, SPACING_NOT_AMOUNT, SPACING_NEVER };

// The first three are also the kinds of line.
enum diff_group {
    DIFF_GROUP_OLD,
    DIFF_GROUP_NEW,
    DIFF_GROUP_UNCHANGED,
    DIFF_GROUP_CHANGED,
    DIFF_GROUP_KINDS
};

struct diff_options {
    char format; // u c y, f for the user's own, or none for the normal one
    ptrdiff_t context;
    enum diff_spacing spacing;
    bool ignore_case;
    bool ignore_blank_lines;
    struct regex *ignored_lines;
    struct regex *headings;
    bool minimal;
    bool colours;
    bool hides_common;
    ptrdiff_t width;
    const char *labels[2];
    const char *line_formats[DIFF_GROUP_CHANGED];
    const char *group_formats[DIFF_GROUP_KINDS];
};

struct diff_file {
    const char *name;
    struct stat status;
    struct buffer text;
    char **lines; // one more than `count`, for the end
    ptrdiff_t count;
    bool *changed; // also at -1 and at `count`, where it is false
};

static inline struct span diff_line(const struct diff_file *file, ptrdiff_t index) {
    return (struct span){file->lines[index], (size_t)(file->lines[index + 1] - file->lines[index])};
}

// Splits the texts into lines, and marks those that are not in both.
void diff_compare_lines(struct diff_file files[2], const struct diff_options *options);
void diff_free_lines(struct diff_file *file);

// Lines as numbers, which are equal for lines that count as equal.
struct diff_sequence {
    uint32_t *items;
    ptrdiff_t count;
    bool *changed;
};

// Marks what lies outside a longest common subsequence. Unless `minimal` it settles for a nearly
// longest one where that would take long.
void diff_align(const struct diff_sequence sides[2], bool minimal);

// Whether any change counts under the options.
bool diff_has_changes(const struct diff_file files[2], const struct diff_options *options);

void diff_print(const struct diff_file files[2], const struct diff_options *options);
void diff_print_formatted(const struct diff_file files[2], const struct diff_options *options);
void diff_print_side_by_side(const struct diff_file files[2], const struct diff_options *options);

// A name as patch can read it back.
const char *diff_quote(const char *name);

// Everything that the command line says.
struct diff_command {
    struct diff_options lines;
    struct globs excluded;
    struct buffer switches; // the options as they were typed
    bool brief, recursive, absent_is_empty, reports_same, as_text, strips_returns, no_follow;
};

void diff_parse_command(struct diff_command *command, int argc, char **argv);
