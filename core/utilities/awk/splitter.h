// Cuts a text into fields, one at a time.
#pragma once

#include "regex/regex.h"
#include "utilities/awk/value.h"

enum split_rule {
    SPLIT_AT_BLANKS,
    SPLIT_AT_BYTE,
    SPLIT_AT_REGEX,
    SPLIT_CHARACTERS,
    SPLIT_BY_PATTERN, // the regex matches the fields themselves
    SPLIT_BY_WIDTHS,
};

struct splitter {
    enum split_rule rule;
    char byte;
    struct regex *regex;
    const char *widths; // as in FIELDWIDTHS
    bool utf8;
};

struct split {
    const struct splitter *splitter;
    const char *text;
    size_t size;
    size_t at;
    const char *widths; // those that are left
    bool has_begun;
    bool is_done;
    bool was_too_hard;
};

struct piece {
    const char *data;
    size_t size;
};

static inline void split_begin(struct split *split, const struct splitter *splitter,
                               const char *text, size_t size) {
    split->splitter = splitter;
    split->text = text;
    split->size = size;
    split->at = 0;
    split->widths = splitter->widths;
    split->has_begun = split->was_too_hard = false;
    split->is_done = size == 0;
}

// Fills in up to `most` more fields, and returns how many. Fewer means that there are no more.
size_t awk_split_next(struct split *split, struct piece *fields, size_t most);

bool awk_widths_are_valid(const char *widths);

// The first match from `start` on that is not empty.
enum regex_result awk_search_separator(struct regex *regex, struct piece text, size_t start,
                                       struct regex_group *match);
