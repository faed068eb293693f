// The matches within one line, from left to right.
#pragma once

#include "utilities/grep/query.h"

struct matches {
    const struct query *query;
    struct span text;
    size_t next;
    struct regex_group groups[PATTERNS_MOST_GROUPS];
};

struct matches matches_in(const struct query *query, struct span line);

// Fills `groups`. Only rg counts an empty match, and not one that touches the match before it.
bool matches_next(struct matches *matches);

// The text of the current match, or what the query replaces it with, which `scratch` then holds.
struct span matches_text(const struct matches *matches, struct buffer *scratch);
