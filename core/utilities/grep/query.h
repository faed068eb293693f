// What grep and rg share: the search of one file, and the printing of its results.
#pragma once

#include "utilities/grep/patterns.h"

#include <sys/stat.h>

enum report {
    REPORT_LINES,
    REPORT_COUNT,
    REPORT_MATCH_COUNT,
    REPORT_FILES_WITH,
    REPORT_FILES_WITHOUT,
    REPORT_NOTHING
};

enum binary { BINARY_SUMMARISE, BINARY_SKIP, BINARY_AS_TEXT };

enum part { PART_NAME, PART_LINE_NUMBER, PART_OFFSET, PART_SEPARATOR, PART_MATCH, PARTS };

// The escape sequences that start each part, where it has any, and the one that ends it.
struct palette {
    const char *start[PARTS];
    const char *end;
};

// For rg --stats and --json.
struct tally {
    int64_t matches, lines, searches, searches_with_match, bytes;
    int64_t nanoseconds;
};

struct query {
    struct buffer pattern_list;
    struct patterns *patterns;
    int64_t most_lines;
    struct regex_options syntax;
    enum binary binary;
    bool is_ripgrep;   // the two differ in small things, above all for binary files
    bool has_patterns; // from options, so that the first operand is none
    bool inverts;
    char delimiter;

    enum report report;
    int64_t before, after; // lines of context, or -1 where none was asked for
    int64_t widest;        // longer lines are left out; 0 for no limit
    const char *group_separator;
    const char *replacement;
    struct palette palette;
    bool passes_all; // every other line is context
    bool only_matches;
    bool shows_names, shows_numbers, shows_offsets, shows_columns, shows_zero_counts;
    bool ends_names_with_nul;
    bool has_headings;
    bool repeats_for_matches;
    bool aligns;
    bool trims;
    bool flushes_lines;
    bool is_silent; // about files that cannot be read
    bool previews_long_lines;
    bool prints_json;
    bool shows_statistics;

    struct tally total;
    int64_t started_at;
    bool has_printed;
    bool has_matched;
    bool has_failed;
    struct stat output;
};

#define QUERY_DEFAULTS                                                                             \
    .most_lines = INT64_MAX, .delimiter = '\n', .before = -1, .after = -1, .group_separator = "--"

// Takes the options that mean the same to both: "A:B:abe:f:m:noqvwx". False for another.
bool query_take_option(struct query *query, int option, const char *argument);

// Takes the pattern from the operands unless options gave some, and returns the other operands.
char **query_take_pattern(struct query *query, char **operands);

void query_prepare(struct query *query);

// `name` is what the results call the file.
void query_search_file(struct query *query, const char *path, const char *name);

// Notes that `name` could not be read.
void query_complain(struct query *query, const char *name, int cause);

_Noreturn void query_finish(const struct query *query);
